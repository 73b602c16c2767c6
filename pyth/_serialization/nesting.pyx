"""Limits how deep a file may nest wherever reading it recurses in C, which Python cannot count."""

from pyth._serialization.objects import FormatError


cdef extern from "<pthread.h>":
    """
    static _Thread_local size_t stack_size;
    """
    size_t stack_size  # 0 until it is first needed

    ctypedef struct pthread_attr_t:
        pass

    unsigned long pthread_self()
    int pthread_getattr_np(unsigned long thread, pthread_attr_t *attributes)
    int pthread_attr_getstacksize(const pthread_attr_t *attributes, size_t *size)
    int pthread_attr_destroy(pthread_attr_t *attributes)


def check_nesting(str what, size_t depth, size_t levels_per_128_kb, error=FormatError):
    """On a stack of the usual 8 MB, Python's own limit on recursion comes first."""
    cdef pthread_attr_t attributes
    if depth <= levels_per_128_kb:
        return
    if not stack_size and pthread_getattr_np(pthread_self(), &attributes) == 0:
        pthread_attr_getstacksize(&attributes, &stack_size)
        pthread_attr_destroy(&attributes)
    cdef size_t limit = levels_per_128_kb * max(stack_size >> 17, 1)
    if depth > limit:
        raise error(f"{what} nest more than {limit} deep, the limit for this thread's stack")
