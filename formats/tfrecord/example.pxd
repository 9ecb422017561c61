cimport cython
from libc.stdint cimport int64_t

cdef class Parser:
    cdef bytes source
    cdef const unsigned char *data
    cdef Py_ssize_t varint_end, feature_start, feature_end

    cdef int on_name(self, Py_ssize_t start, Py_ssize_t end, bint is_list) except -1
    cdef int on_step(self) except -1
    cdef int on_kind(self, int kind) except -1
    cdef int on_bytes(self, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int on_integer(self, long long number) except -1

    @cython.final
    cdef read_from(self, bytes source)
    @cython.final
    cdef bint parse_example(self, Py_ssize_t at, Py_ssize_t end) except -1
    @cython.final
    cdef int parse_feature(self, Py_ssize_t at, Py_ssize_t end) except -1
    @cython.final
    cdef inline int _parse_map_entry(self, Py_ssize_t at, Py_ssize_t end, bint is_list) except -1
    @cython.final
    cdef int64_t _varint(self, Py_ssize_t at, Py_ssize_t end) except? -1
    @cython.final
    cdef inline Py_ssize_t _field_end(self, Py_ssize_t tag, Py_ssize_t end) except -1
    @cython.final
    cdef inline Py_ssize_t _body(self, Py_ssize_t tag) noexcept
