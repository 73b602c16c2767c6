/* The C types for kernels that only add, subtract and multiply. Integers are unsigned so that they
 * wrap, which also lets the signed and unsigned dtypes of one size share their code. */
#pragma once

#include "simd/dispatch.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7, "the new dtype needs a C type here");

#define TH_FOR_EACH_WRAPPING_TYPE(X)                                                               \
    X(uint8_t) X(uint16_t) X(uint32_t) X(uint64_t) X(float) X(double)

/* The one of `name_uint8_t` and the rest that serves `dtype`, which is neither complex nor a
 * 16-bit float. */
#define TH_WRAPPING_KERNEL(name, dtype)                                                            \
    (dtype == TH_Float          ? name##_float                                                     \
     : dtype == TH_Double       ? name##_double                                                    \
     : th_item_size(dtype) == 8 ? name##_uint64_t                                                  \
     : th_item_size(dtype) == 4 ? name##_uint32_t                                                  \
     : th_item_size(dtype) == 2 ? name##_uint16_t                                                  \
                                : name##_uint8_t)

/* Narrow operands would multiply as int, and overflow. */
#define TH_WRAPPING_MUL(a, b) ((__typeof__((a) + 0u))(a) * (b))
