#pragma once
#include <stdbool.h>

typedef float scalar;
typedef enum { FIRST, SECOND } which;
typedef struct {
    int low, high;
} range;
typedef long vector __attribute__((vector_size(16)));
typedef div_t unknown_to_cffi;

static inline scalar twice(scalar x)
{
    return x > 0 ? (2 * x) : x + x;
}
