cimport cython
from libc.stdint cimport int64_t

@cython.final
cdef class ArgumentReader:
    cdef readonly object source
    cdef bytes window
    cdef const unsigned char *data
    cdef long long start, end

    cdef load(self, long long start, Py_ssize_t size)
    cdef move_to(self, long long at)
    cpdef bytes read(self, long long start, long long end)
    cdef int64_t line_end(self, long long start) except -2
    cpdef tuple span(self, long long at)
    cdef int64_t check_lines(self, int code, long long start, long long limit) except -1
    cdef int64_t slot_number(self, long long start, long long end) except -1
    cdef int check_text(self, long long start, long long end) except -1
