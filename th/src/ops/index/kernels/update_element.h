/* What adding to one element, or multiplying it, means. */
#pragma once

#include "ops/index/kernels/update.h"

/* A factor in each type that arithmetic is done in. Unlike a union, it stays in a register. */
typedef struct {
    double wide;
    float narrow;
    uint64_t whole;
} scale;

TH_INLINE scale scale_of(th_dtype type, const th_element *factor)
{
    if (!th_is_floating(type))
        return (scale){.whole = th_load_whole(type, factor)};
    return (scale){.wide = th_load_double(type, factor), .narrow = th_load_float(type, factor)};
}

TH_INLINE void combine(th_dtype type, bool adding, scale factor, char *dst, const char *src)
{
    if (type == TH_Double) {
        double old = th_load_double(type, dst), value = th_load_double(type, src);
        *(th_double_cell *)dst = adding ? old + factor.wide * value : old * value;
    } else if (th_is_floating(type)) {
        float old = th_load_float(type, dst), value = th_load_float(type, src);
        float result = adding ? old + factor.narrow * value : old * value;
        th_convert_element(type, dst, TH_Float, &result);
    } else {
        uint64_t old = th_load_whole(type, dst), value = th_load_whole(type, src);
        uint64_t result = adding ? old + factor.whole * value : old * value;
        th_store_bits(th_item_size(type), dst, type == TH_Bool ? result != 0 : result);
    }
}
