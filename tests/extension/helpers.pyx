# cython: boundscheck=False
"""Kernels and C helpers, written as the docs say."""

cdef extern from * nogil:
    """
    #include <pyth/helper.h>

    void add_into(THFloatTensor *sum, THFloatTensor *x, int times);
    long count_lines(THFloatTensor *t, int dim);
    void fill_with_largest_on_a_thread(THFloatTensor *t);

    static THFloatStorage *pair(void)
    {
        return THFloatStorage_newWithAllocator(2, &THDefaultAllocator, NULL);
    }

    static int call(int (*f)(int), const int x)
    {
        return f(x);
    }

    static double weigh(char a, short b, int c, long d, float e, double f, int g, int h, int i,
                        int j, int k, int l, int m, int n, int o, const char *p)
    {
        return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j +
               11 * k + 12 * l + 13 * m + 14 * n + 15 * o + 16 * atoi(p);
    }

    PYTH_GUARD_VOID(add_into, THFloatTensor *, THFloatTensor *, int)
    PYTH_GUARD(long, count_lines, THFloatTensor *, int)
    PYTH_GUARD_VOID(fill_with_largest_on_a_thread, THFloatTensor *)
    PYTH_GUARD(THFloatStorage *, pair)
    PYTH_GUARD(int, call, int (*)(int), const int)
    PYTH_GUARD(double, weigh, char, short, int, long, float, double, int, int, int, int, int, int,
               int, int, int, const char *)
    """
    int guarded_add_into(void *sum, void *x, int times) except -1
    long guarded_count_lines(void *t, int dim) except? 0
    int guarded_fill_with_largest_on_a_thread(void *t) except -1
    void *guarded_pair() except NULL
    double guarded_weigh(...) except? 0
    int guarded_call(int (*f)(int), int x) except? 0
    int c_abs "abs"(int x)

from pyth cimport FloatStorage, FloatTensor
from pyth.extension cimport declare_write, real
from pyth.th.Float cimport THFloatStorage, THFloatTensor_free, THFloatTensor_new

from pyth.extension import elementwise


def add_into(FloatTensor sum, FloatTensor x, int times, bint release_gil):
    if release_gil:
        with nogil:
            declare_write(sum)
            guarded_add_into(sum.native(), x.native(), times)
    else:
        declare_write(sum)
        guarded_add_into(sum.native(), x.native(), times)


def count_lines(FloatTensor t, int dim):
    THFloatTensor_free(THFloatTensor_new())  # the checked wrappers work beside the helpers
    return guarded_count_lines(t.native(), dim)


def fill_with_largest_on_a_thread(FloatTensor t):
    guarded_fill_with_largest_on_a_thread(t.native())


def pair():
    return FloatStorage.adopt(<THFloatStorage *>guarded_pair())


def weigh():
    return guarded_weigh(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, b"16")


def absolute(int x):
    return guarded_call(c_abs, x)


def declare(target):
    declare_write(target)


@elementwise
def running_maximum(real[::1] out, const real[::1] x, double least=-1e300):
    """The largest so far."""
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        out[i] = out[i - 1] if i and out[i - 1] > x[i] else x[i]
        if out[i] < least:
            out[i] = <real>least
