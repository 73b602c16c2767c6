from pyth cimport FloatTensor
from pyth.th.Float cimport THFloatTensor, THFloatTensor_nElement

ctypedef ptrdiff_t (*Counter)(const THFloatTensor *) noexcept nogil


def checked(FloatTensor t, long calls):
    cdef THFloatTensor *src = t.native()
    with nogil:
        for _ in range(calls):
            THFloatTensor_nElement(src)


def bare(FloatTensor t, long calls, size_t address):
    cdef THFloatTensor *src = t.native()
    with nogil:
        for _ in range(calls):
            (<Counter>address)(src)
