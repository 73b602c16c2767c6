/* The types for kernels that only add, subtract and multiply. Integers are unsigned so that they
 * wrap, which also lets Byte and Char share their code. */
#pragma once

#include "core/dtype.h"

#define TH_FOR_EACH_RING(X) X(uint8_t) X(uint16_t) X(uint32_t) X(uint64_t) X(float) X(double)

/* The one of `name_uint8_t` and the rest that serves `dtype`. */
#define TH_FOR_RING(name, dtype)                                                                   \
    (dtype == TH_Float    ? name##_float                                                           \
     : dtype == TH_Double ? name##_double                                                          \
     : dtype == TH_Long   ? name##_uint64_t                                                        \
     : dtype == TH_Int    ? name##_uint32_t                                                        \
     : dtype == TH_Short  ? name##_uint16_t                                                        \
                          : name##_uint8_t)

/* Narrow operands would multiply as int, and overflow. */
#define TH_RING_PRODUCT(a, b) ((__typeof__((a) + 0u))(a) * (b))
