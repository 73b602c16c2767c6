# cython: boundscheck=False
from pyth cimport FloatTensor
from pyth.extension cimport declare_write, real
from pyth.th cimport THFloatTensor

from pyth.extension import elementwise


cdef extern from "blend.h" nogil:
    int blend "guarded_blend"(THFloatTensor *mean, THFloatTensor *sample, float rate) except -1


@elementwise
def dead_zone(real[::1] out, const real[::1] x, double width):
    """Return `x`, of any dtype and shape, with 0 for each element that is within `width` of 0."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            out[i] = 0 if -width <= x[i] <= width else x[i]


def blend_(FloatTensor mean, FloatTensor sample, float rate):
    """Move `mean` towards `sample`, in place."""
    declare_write(mean)  # the macro writes through a raw pointer
    blend(mean.native(), sample.native(), rate)
    return mean
