/* What adding to one element, or multiplying it, means. */
#pragma once

#include "kernels/update.h"

TH_INLINE void combine(th_dtype type, bool adding, th_element factor, char *dst, const char *src)
{
    if (type == TH_Double) {
        double old = th_load_double(type, dst), value = th_load_double(type, src);
        *(th_double_cell *)dst = adding ? old + factor.floating * value : old * value;
    } else if (th_is_floating(type)) {
        float old = th_load_float(type, dst), value = th_load_float(type, src);
        float result = adding ? old + th_load_float(type, &factor) * value : old * value;
        th_convert_element(type, dst, TH_Float, &result);
    } else {
        uint64_t old = th_load_whole(type, dst), value = th_load_whole(type, src);
        uint64_t result = adding ? old + th_load_whole(type, &factor) * value : old * value;
        th_store_bits(th_item_size(type), dst, type == TH_Bool ? result != 0 : result);
    }
}
