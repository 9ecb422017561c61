cimport cython
from libc.stdint cimport int64_t

from fixdata.formats.pickles.arguments cimport ArgumentReader

@cython.final
cdef class ArrayOpcodes:
    cdef long long class_slot, code_slot, dtype_slot
    cdef long long zero_start, state_start, shape_end, bytes_start, data_start, data_end, end
    cdef int dimensions
    cdef bint fortran
    cdef const unsigned char *_data
    cdef long long _window_start, _at

    cdef bint match(self, ArgumentReader reader, long long start) noexcept
    cdef tuple shape(self)
    cdef inline bint _match_shape(self) noexcept
    cdef inline bint _skip(self, const unsigned char *expected, int count) noexcept
    cdef inline int64_t _number(self, int short_code, int long_code, int width) noexcept
