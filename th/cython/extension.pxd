# What `pyth.extension` offers to cimport.

cimport pyth.th  # whose import checks the version of pyth


# The element types that C can compute with.
ctypedef fused real:
    unsigned char
    signed char
    short
    int
    long
    float
    double


cdef extern from "pyth/capi.h":
    int declare_write "pyth_declare_write"(object target) except -1 nogil
