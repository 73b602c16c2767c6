/* Combining one element with another. */
#pragma once

#include "ops/index/kernels/update.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7, "the new dtype needs indexed updates");

/* A factor in each type that arithmetic is done in. Unlike a union, it stays in a register. */
typedef struct {
    double as_double, imaginary;
    float as_float;
    uint64_t as_integer;
} scale;

TH_INLINE double imaginary_part(th_dtype type, const void *element)
{
    return th_load_double(th_to_real(type), (const char *)element + th_item_size(type) / 2);
}

TH_INLINE scale scale_of(th_dtype type, const th_element *factor)
{
    if (!th_is_inexact(type))
        return (scale){.as_integer = th_load_integer(type, factor)};
    return (scale){.as_double = th_load_double(th_to_real(type), factor),
                   .imaginary = th_is_complex(type) ? imaginary_part(type, factor) : 0,
                   .as_float = th_load_float(th_to_real(type), factor)};
}

#define COMBINED(operation, old, factor, value)                                                    \
    (operation == TH_UPDATE_ADD        ? old + factor * value                                      \
     : operation == TH_UPDATE_MULTIPLY ? old * value                                               \
     : operation == TH_UPDATE_MAXIMUM  ? (old > value ? old : value)                               \
                                       : (old < value ? old : value))

TH_INLINE void combine_real(th_dtype type, th_update_kind operation, scale factor, char *dst,
                            const char *src)
{
    bool compares = operation == TH_UPDATE_MAXIMUM || operation == TH_UPDATE_MINIMUM;
    if (type == TH_Double) {
        double old = th_load_double(type, dst), value = th_load_double(type, src);
        value = compares && old != old ? old : value;
        double result = COMBINED(operation, old, factor.as_double, value);
        th_convert_element(type, dst, TH_Double, &result);
    } else if (th_is_floating(type)) {
        float old = th_load_float(type, dst), value = th_load_float(type, src);
        value = compares && old != old ? old : value;
        float result = COMBINED(operation, old, factor.as_float, value);
        th_convert_element(type, dst, TH_Float, &result);
    } else if (compares && !th_exceeds_int64(type)) {
        int64_t old = th_load_integer(type, dst), value = th_load_integer(type, src);
        th_store_bits(th_item_size(type), dst, COMBINED(operation, old, 1, value));
    } else {
        uint64_t old = th_load_integer(type, dst), value = th_load_integer(type, src);
        uint64_t result = COMBINED(operation, old, factor.as_integer, value);
        th_store_bits(th_item_size(type), dst, type == TH_Bool ? result != 0 : result);
    }
}

/* Sets `dst` to `a * b`, or adds that to it. There is one build, since the compiler would fuse this
 * arithmetic where the instruction set allows, and so change its bits. */
void th_complex_product(th_dtype type, char *dst, double _Complex a, const char *b, bool adding);

TH_INLINE void combine_complex(th_dtype type, bool adding, scale factor, char *dst, const char *src)
{
    th_dtype part = th_to_real(type);
    if (!adding) {
        double _Complex old =
            __builtin_complex(th_load_double(part, dst), imaginary_part(type, dst));
        th_complex_product(type, dst, old, src, false);
    } else if (factor.imaginary != 0) {
        th_complex_product(type, dst, __builtin_complex(factor.as_double, factor.imaginary), src,
                           true);
    } else { /* a real factor scales each part, so that an infinite one leaves the other alone */
        long size = th_item_size(part);
        combine_real(part, TH_UPDATE_ADD, factor, dst, src);
        combine_real(part, TH_UPDATE_ADD, factor, dst + size, src + size);
    }
}

TH_INLINE void combine(th_dtype type, th_update_kind operation, scale factor, char *dst,
                       const char *src)
{
    if (!th_is_complex(type))
        combine_real(type, operation, factor, dst, src);
    else if (operation == TH_UPDATE_ADD || operation == TH_UPDATE_MULTIPLY)
        combine_complex(type, operation == TH_UPDATE_ADD, factor, dst, src);
}

/* Runs `statement` with the constant OPERATION, which does not replace. */
#define WITH_OPERATION(operation, statement)                                                       \
    switch (operation) {                                                                           \
        OPERATION_CASE_(TH_UPDATE_ADD, statement)                                                  \
        OPERATION_CASE_(TH_UPDATE_MULTIPLY, statement)                                             \
        OPERATION_CASE_(TH_UPDATE_MAXIMUM, statement)                                              \
        OPERATION_CASE_(TH_UPDATE_MINIMUM, statement)                                              \
    case TH_UPDATE_REPLACE: __builtin_unreachable();                                               \
    }
#define OPERATION_CASE_(operation, statement)                                                      \
    case operation: {                                                                              \
        const th_update_kind OPERATION = operation;                                                \
        statement;                                                                                 \
        break;                                                                                     \
    }
