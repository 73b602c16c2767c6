"""Source as the first release documented it. It must always compile, so never edit it."""

from pyth cimport FloatStorage, FloatTensor, Generator, Storage, Tensor
from pyth.th cimport THGenerator_new, THRandom_manualSeed
from pyth.th.Float cimport THFloatStorage_newWithSize1, THFloatTensor, THFloatTensor_newNarrow

ctypedef float real


def rows(FloatTensor t, long first, long count):
    cdef THFloatTensor *src = t.native()
    cdef THFloatTensor *out
    with nogil:
        out = THFloatTensor_newNarrow(src, 0, first, count)
    return FloatTensor.adopt(out)


def as_base_classes(FloatTensor t, real value):
    cdef Tensor tensor = t
    cdef Storage storage = FloatStorage.adopt(THFloatStorage_newWithSize1(value))
    return t.native().size[0], tensor.tolist(), storage.tolist()


def seeded(unsigned long seed):
    cdef Generator made = Generator.adopt(THGenerator_new())
    THRandom_manualSeed(made.native(), seed)
    return made
