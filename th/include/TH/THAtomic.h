/* Sequentially consistent operations on plain integers. Add gives the old value; CompareAndSwap
 * gives 1 if it stored. */
#ifndef TH_ATOMIC_H
#define TH_ATOMIC_H

#include "THGeneral.h"

#define TH_DECLARE_ATOMICS_(Suffix, type)                                                          \
    TH_API type THAtomicGet##Suffix(type volatile *a);                                             \
    TH_API void THAtomicSet##Suffix(type volatile *a, type new_value);                             \
    TH_API type THAtomicAdd##Suffix(type volatile *a, type value);                                 \
    TH_API type THAtomicCompareAndSwap##Suffix(type volatile *a, type expected, type new_value)

TH_DECLARE_ATOMICS_(, int);
TH_DECLARE_ATOMICS_(Long, long);
TH_DECLARE_ATOMICS_(Ptrdiff, ptrdiff_t);

TH_API void THAtomicIncrementRef(int volatile *a);
/* Gives 1 to the one caller that brings the count to zero. */
TH_API int THAtomicDecrementRef(int volatile *a);

#endif
