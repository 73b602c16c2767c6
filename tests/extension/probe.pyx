"""An extension that uses each kind of thing that pyth declares."""

from pyth cimport FloatStorage, FloatTensor, Generator, HalfTensor, Tensor
from pyth.th cimport (
    TH_STORAGE_RESIZABLE,
    THAllocator,
    THDefaultAllocator,
    THFile,
    THFile_free,
    THFile_readDoubleScalar,
    THFile_seek,
    THFile_writeDoubleScalar,
    THGenerator_new,
    THLogAdd,
    THLogZero,
    THMemoryFile_new,
    THRandom_manualSeed,
    THRandom_random,
    TH_half2float,
    _THArgCheck,
    _THError,
)
from pyth.th.Float cimport (
    THFloatStorage_newWithAllocator,
    THFloatStorage_newWithData,
    THFloatStorage_resize,
    THFloatTensor,
    THFloatTensor_addmm,
    THFloatTensor_get1d,
    THFloatTensor_newNarrow,
    THFloatTensor_newWithSize1d,
    THFloatTensor_sizeDesc,
)
from pyth.th.Half cimport THHalfTensor_get1d


def rows(FloatTensor t, long first, long count):
    cdef THFloatTensor *src = t.native()
    cdef THFloatTensor *out
    with nogil:
        out = THFloatTensor_newNarrow(src, 0, first, count)
    return FloatTensor.adopt(out)


def element(FloatTensor t, long index):
    return THFloatTensor_get1d(t.native(), index)


def half_element(HalfTensor t, long index):
    cdef float value
    with nogil:
        value = TH_half2float(THHalfTensor_get1d(t.native(), index))
    return value


def fields(FloatTensor t):
    cdef THFloatTensor *src = t.native()
    sizes = [src.size[d] for d in range(src.nDimension)]
    strides = [src.stride[d] for d in range(src.nDimension)]
    return sizes, strides, src.storageOffset


def references(FloatTensor t):
    return t.native().refcount, t.native().storage.refcount


def size_text(FloatTensor t):
    return THFloatTensor_sizeDesc(t.native()).str.decode()


def allocate(long size):
    return FloatTensor.adopt(THFloatTensor_newWithSize1d(size))


def adopt_null():
    return FloatTensor.adopt(NULL)


def resize(FloatStorage storage, long size):
    THFloatStorage_resize(storage.native(), size)


def is_resizable(FloatStorage storage):
    return storage.native().flag & TH_STORAGE_RESIZABLE != 0


def from_default_allocator(long size):
    return FloatStorage.adopt(THFloatStorage_newWithAllocator(size, &THDefaultAllocator, NULL))


cdef void *no_memory(void *context, ptrdiff_t size) noexcept nogil:
    return NULL


cdef THAllocator empty_handed = THAllocator(no_memory, NULL, NULL)


def from_failing_allocator():
    return FloatStorage.adopt(THFloatStorage_newWithAllocator(4, &empty_handed, NULL))


def storage_at(size_t address, long size):
    """A storage over memory that the caller keeps alive."""
    storage = FloatStorage.adopt(THFloatStorage_newWithData(<float *>address, size))
    storage.native().flag = 1
    return storage


def seeded(unsigned long seed):
    generator = Generator.adopt(THGenerator_new())
    THRandom_manualSeed(generator.native(), seed)
    return generator


def draw(Generator generator):
    return THRandom_random(generator.native())


def add_square(FloatTensor out, FloatTensor t):
    cdef THFloatTensor *dst = out.native()
    cdef THFloatTensor *src = t.native()
    with nogil:
        THFloatTensor_addmm(dst, 1, src, 1, src, src)


def log_sum(values):
    cdef double total = THLogZero
    for value in values:
        total = THLogAdd(total, value)
    return total


def through_a_file(double value, size_t position):
    cdef THFile *file = THMemoryFile_new(b"rw")
    try:
        THFile_writeDoubleScalar(file, value)
        THFile_seek(file, position)
        return THFile_readDoubleScalar(file)
    finally:
        THFile_free(file)


def complain(int number):
    _THArgCheck(b"file", 1, number >= 0, 1, b"%d%% is negative", number)
    _THError(b"file", 2, b"%d%% is %s", number, b"too much")


def is_tensor(value):
    return isinstance(value, Tensor)


def double_in_place(float[:, :] values):
    cdef Py_ssize_t i, j
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            values[i, j] *= 2


cdef extern from "pthread.h" nogil:
    ctypedef unsigned long pthread_t
    int pthread_create(pthread_t *, void *, void *(*)(void *) noexcept nogil, void *)
    int pthread_join(pthread_t, void **)


cdef int read_past_the_end(THFloatTensor *src) except -1 nogil:
    THFloatTensor_get1d(src, src.size[0])
    return 0


cdef void *on_new_thread(void *src) noexcept nogil:
    read_past_the_end(<THFloatTensor *>src)
    return src


def carries_on_after_an_error_on_a_foreign_thread(FloatTensor t):
    cdef pthread_t thread
    cdef void *result
    with nogil:
        pthread_create(&thread, NULL, on_new_thread, t.native())
        pthread_join(thread, &result)
    return result != NULL


cdef class Overlaid(Tensor):
    cdef public long first, second
