/* The dtypes. TH's structs do not record theirs, so one is passed beside each pointer. */
#pragma once

#include "base/compiler.h"

/* In promotion order. */
typedef enum { TH_BOOLEAN, TH_UNSIGNED, TH_SIGNED, TH_FLOATING, TH_COMPLEX } th_kind;

/* Torch7's name, PyTorch's name and type code, size in bytes, binary digits (as in
 * std::numeric_limits), kind, and Python's buffer format if there is one. */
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
    X(BFloat16, "bfloat16", 15, 2, 8, TH_FLOATING, NULL)                                           \
    X(UInt16, "uint16", 27, 2, 16, TH_UNSIGNED, "H")                                               \
    X(UInt32, "uint32", 28, 4, 32, TH_UNSIGNED, "I")                                               \
    X(UInt64, "uint64", 29, 8, 64, TH_UNSIGNED, "L")                                               \
    X(ComplexFloat, "complex64", 9, 8, 24, TH_COMPLEX, "Zf")                                       \
    X(ComplexDouble, "complex128", 10, 16, 53, TH_COMPLEX, "Zd")

#define TH_DTYPE_ENUMERATOR(Name, ...) TH_##Name,
typedef enum { TH_FOR_EACH_DTYPE(TH_DTYPE_ENUMERATOR) TH_DTYPE_COUNT } th_dtype;

typedef struct {
    const char *legacy_name;
    const char *name;
    int code;
    int size;
    int digits;
    th_kind kind;
    const char *format;
} th_dtype_traits;

/* In the header, so that a constant dtype has constant traits. */
#define TH_DTYPE_ROW(Name, ...) {#Name, __VA_ARGS__},
static const th_dtype_traits th_dtypes[TH_DTYPE_COUNT] = {TH_FOR_EACH_DTYPE(TH_DTYPE_ROW)};

/* Summaries of the table, for static assertions. Code that goes by kind and size suits any new
 * integer. Code that names each other dtype asserts their count. */
#define TH_DTYPE_BYTES_(Name, name, code, size, ...) char Name[size];
#define TH_NON_INTEGER_(Name, name, code, size, digits, kind, ...)                                 \
    +(kind != TH_UNSIGNED && kind != TH_SIGNED)
enum {
    TH_MAX_ITEM_SIZE = sizeof(union {TH_FOR_EACH_DTYPE(TH_DTYPE_BYTES_)}),
    TH_NON_INTEGER_COUNT = TH_FOR_EACH_DTYPE(TH_NON_INTEGER_),
};

TH_INLINE long th_item_size(th_dtype dtype)
{
    return th_dtypes[dtype].size;
}

TH_INLINE bool th_is_floating(th_dtype dtype)
{
    return th_dtypes[dtype].kind == TH_FLOATING;
}

TH_INLINE bool th_is_complex(th_dtype dtype)
{
    return dtype == TH_ComplexFloat || dtype == TH_ComplexDouble;
}

/* Floating-point or complex: what can have a gradient. */
TH_INLINE bool th_is_inexact(th_dtype dtype)
{
    return th_dtypes[dtype].kind >= TH_FLOATING;
}

/* The dtype of a complex number's parts. Any other dtype is its own. */
TH_INLINE th_dtype th_to_real(th_dtype dtype)
{
    return dtype == TH_ComplexFloat ? TH_Float : dtype == TH_ComplexDouble ? TH_Double : dtype;
}

/* The narrowest complex dtype whose parts hold an inexact one. */
TH_INLINE th_dtype th_to_complex(th_dtype dtype)
{
    return th_to_real(dtype) == TH_Double ? TH_ComplexDouble : TH_ComplexFloat;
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

/* Holds one element of any dtype. */
typedef union {
    int64_t integer;
    double floating;
    double parts[2]; /* of a ComplexDouble */
    char bytes[TH_MAX_ITEM_SIZE];
} th_element;

/* PyTorch's type promotion. Where no integer is wide enough it gives Double, as NumPy does. */
static inline th_dtype th_promote(th_dtype a, th_dtype b)
{
    _Static_assert(TH_NON_INTEGER_COUNT == 7, "th_promote needs a rule for the new dtype");
    if (th_is_complex(a) || th_is_complex(b))
        return th_to_complex(th_to_real(a) == TH_Double ? a : b);
    th_kind a_kind = th_dtypes[a].kind, b_kind = th_dtypes[b].kind;
    long a_size = th_item_size(a), b_size = th_item_size(b);
    if (a_kind != b_kind && !(th_is_integer(a) && th_is_integer(b)))
        return a_kind > b_kind ? a : b;
    if (a == b || (a_size > b_size && a_kind >= b_kind))
        return a;
    if (b_size > a_size && b_kind >= a_kind)
        return b;
    /* Neither holds the other, so it takes twice the larger size. */
    long size = th_max(a_size, b_size);
    if (th_is_floating(a))
        return TH_Float;
    return size == 1 ? TH_Short : size == 2 ? TH_Int : size == 4 ? TH_Long : TH_Double;
}

/* PyTorch's rule for outputs: never into an earlier kind, but for unsigned integers. */
static inline bool th_can_cast(th_dtype from, th_dtype to)
{
    return th_dtypes[from].kind <= th_dtypes[to].kind || (th_is_integer(from) && th_is_integer(to));
}
