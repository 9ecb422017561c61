cdef extern from "crc_instruction.h":
    bint has_crc_instruction()
    unsigned int crc_by_instruction(const unsigned char *data, size_t count)
