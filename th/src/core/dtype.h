/* The element types. TH's structs do not record theirs, so a tag travels beside each pointer. */
#pragma once

#include "base/compiler.h"

/* Ordered, so that mixing two kinds gives the later one. */
typedef enum { TH_BOOLEAN, TH_UNSIGNED, TH_SIGNED, TH_FLOATING } th_kind;

/* Torch7's name, PyTorch's name and type code, bytes, the bits of whole numbers that it holds
 * exactly, kind, and Python's buffer format if there is one. */
#define TH_FOR_EACH_DTYPE(X)                                                                       \
    X(Byte, "uint8", 0, 1, 8, TH_UNSIGNED, "B")                                                    \
    X(Char, "int8", 1, 1, 7, TH_SIGNED, "b")                                                       \
    X(Short, "int16", 2, 2, 15, TH_SIGNED, "h")                                                    \
    X(Int, "int32", 3, 4, 31, TH_SIGNED, "i")                                                      \
    X(Long, "int64", 4, 8, 63, TH_SIGNED, "l")                                                     \
    X(Half, "float16", 5, 2, 11, TH_FLOATING, "e")                                                 \
    X(Float, "float32", 6, 4, 24, TH_FLOATING, "f")                                                \
    X(Double, "float64", 7, 8, 53, TH_FLOATING, "d")                                               \
    X(Bool, "bool", 11, 1, 1, TH_BOOLEAN, "?")                                                     \
    X(BFloat16, "bfloat16", 15, 2, 8, TH_FLOATING, NULL)

#define TH_DTYPE_TAG(Name, ...) TH_##Name,
typedef enum { TH_FOR_EACH_DTYPE(TH_DTYPE_TAG) TH_DTYPE_COUNT } th_dtype;

typedef struct {
    const char *legacy_name;
    const char *name;
    int code;
    int size;
    int digits;
    th_kind kind;
    const char *format;
} th_dtype_traits;

/* In the header, so that kernels fold these at compile time. */
#define TH_DTYPE_ROW(Name, ...) {#Name, __VA_ARGS__},
static const th_dtype_traits th_dtypes[TH_DTYPE_COUNT] = {TH_FOR_EACH_DTYPE(TH_DTYPE_ROW)};

TH_INLINE long th_item_size(th_dtype dtype)
{
    return th_dtypes[dtype].size;
}

TH_INLINE bool th_is_floating(th_dtype dtype)
{
    return th_dtypes[dtype].kind == TH_FLOATING;
}

TH_INLINE bool th_is_integer(th_dtype dtype)
{
    return th_dtypes[dtype].kind == TH_UNSIGNED || th_dtypes[dtype].kind == TH_SIGNED;
}

/* Whether converting leaves every bit as it is. Bool never does: it is written as 0 or 1. */
TH_INLINE bool th_same_bits(th_dtype a, th_dtype b)
{
    if (th_is_integer(a) && th_is_integer(b))
        return th_item_size(a) == th_item_size(b);
    return a == b && a != TH_Bool;
}

/* Room for one element of any type. */
typedef union {
    int64_t integer;
    double floating;
    char bytes[8];
} th_element;

/* The type that values of both `a` and `b` are held in, by PyTorch's rule. */
static inline th_dtype th_promote(th_dtype a, th_dtype b)
{
    if (!th_is_integer(a) || !th_is_integer(b))
        if (th_dtypes[a].kind != th_dtypes[b].kind)
            return th_dtypes[a].kind > th_dtypes[b].kind ? a : b;
    if (a != b && th_item_size(a) == th_item_size(b))
        return th_is_integer(a) ? TH_Short : TH_Float; /* neither holds the other */
    return th_item_size(a) > th_item_size(b) ? a : b;
}

/* PyTorch's rule for outputs: no floats into integers, and no numbers into Bool. */
static inline bool th_can_cast(th_dtype from, th_dtype to)
{
    return th_is_floating(to) || from == TH_Bool || (th_is_integer(from) && to != TH_Bool);
}
