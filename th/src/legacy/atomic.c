#include <TH/THAtomic.h>

#define DEFINE_ATOMICS(Suffix, type)                                                               \
    type THAtomicGet##Suffix(type volatile *a)                                                     \
    {                                                                                              \
        return __atomic_load_n(a, __ATOMIC_SEQ_CST);                                               \
    }                                                                                              \
    void THAtomicSet##Suffix(type volatile *a, type new_value)                                     \
    {                                                                                              \
        __atomic_store_n(a, new_value, __ATOMIC_SEQ_CST);                                          \
    }                                                                                              \
    type THAtomicAdd##Suffix(type volatile *a, type value)                                         \
    {                                                                                              \
        return __atomic_fetch_add(a, value, __ATOMIC_SEQ_CST);                                     \
    }                                                                                              \
    type THAtomicCompareAndSwap##Suffix(type volatile *a, type expected, type new_value)           \
    {                                                                                              \
        return __atomic_compare_exchange_n(a, &expected, new_value, 0, __ATOMIC_SEQ_CST,           \
                                           __ATOMIC_SEQ_CST);                                      \
    }

DEFINE_ATOMICS(, int)
DEFINE_ATOMICS(Long, long)
DEFINE_ATOMICS(Ptrdiff, ptrdiff_t)

void THAtomicIncrementRef(int volatile *a)
{
    THAtomicAdd(a, 1);
}

int THAtomicDecrementRef(int volatile *a)
{
    return THAtomicAdd(a, -1) == 1;
}
