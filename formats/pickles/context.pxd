cimport cython

from fixdata.formats.pickles.arguments cimport ArgumentReader

@cython.final
cdef class Name:
    cdef readonly str module, name
    cdef readonly long long calls, uses, zone_lookups
    cdef readonly int filled_as
    cdef readonly bint gets_state, has_inline_data, makes_arrays, is_getattr, is_zone_class

@cython.final
cdef class Context:
    cdef readonly ArgumentReader reader
    cdef readonly list names
    cdef object skip_inline
    cdef dict _indexes

    cdef Py_ssize_t index_of(self, str module, str name) except -1
    cdef public bint has_numbered_slots
