/* Adding to one element, or multiplying it. */
#pragma once

#include "ops/index/kernels/update.h"

/* A factor in each type that arithmetic is done in. Unlike a union, it stays in a register. */
typedef struct {
    double as_double;
    float as_float;
    uint64_t as_integer;
} scale;

TH_INLINE scale scale_of(th_dtype type, const th_element *factor)
{
    if (!th_is_floating(type))
        return (scale){.as_integer = th_load_integer(type, factor)};
    return (scale){.as_double = th_load_double(type, factor),
                   .as_float = th_load_float(type, factor)};
}

TH_INLINE void combine(th_dtype type, bool adding, scale factor, char *dst, const char *src)
{
    switch (th_dtypes[type].kind) {
    case TH_COMPLEX: break;
    case TH_FLOATING:
        if (th_item_size(type) > 4) {
            double old = th_load_double(type, dst), value = th_load_double(type, src);
            double result = adding ? old + factor.as_double * value : old * value;
            th_convert_element(type, dst, TH_Double, &result);
        } else {
            float old = th_load_float(type, dst), value = th_load_float(type, src);
            float result = adding ? old + factor.as_float * value : old * value;
            th_convert_element(type, dst, TH_Float, &result);
        }
        break;
    case TH_BOOLEAN:
    case TH_UNSIGNED:
    case TH_SIGNED: {
        uint64_t old = th_load_integer(type, dst), value = th_load_integer(type, src);
        uint64_t result = adding ? old + factor.as_integer * value : old * value;
        th_store_bits(th_item_size(type), dst, type == TH_Bool ? result != 0 : result);
    }
    }
}
