cimport cython
from libc.stdint cimport int64_t

@cython.final
cdef class Memo:
    cdef readonly long long size
    cdef public bint frozen
    cdef object _array, _spill
    cdef long long[::1] _cells, _pages
    cdef long long _capacity, _most_in_memory
    cdef dict _sparse

    cdef int kind(self, long long slot) except -1
    cdef int64_t place(self, long long slot) except -1
    cdef int store(self, long long slot, int kind, long long place, long long length) except -1
    cdef int copy(self, long long slot, long long new_slot) except -1
    cdef inline int64_t _get(self, long long slot) except -1
    cdef inline int _put(self, long long slot, long long cell) except -1
    cdef inline Py_ssize_t _index(self, long long slot) except -1
    cdef Py_ssize_t _fetch(self, long long slot) except -1
    cdef _grow(self)
