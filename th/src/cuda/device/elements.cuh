// The element types, and conversions between them that agree with core/element.h.
#pragma once

#include "jobs.h"

using Byte = unsigned char;
using Char = signed char;
using Short = short;
using Int = int;
using Long = long;
using Float = float;
using Double = double;
struct Half {
    unsigned short bits;
};
struct BFloat16 {
    unsigned short bits;
};
struct Bool {
    unsigned char bits;
};

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_real = is_same<T, float> || is_same<T, double>;

template <bool FIRST, class A, class B> struct Choice {
    using Type = A;
};
template <class A, class B> struct Choice<false, A, B> {
    using Type = B;
};
template <bool FIRST, class A, class B> using Conditional = typename Choice<FIRST, A, B>::Type;

// The type whose arithmetic wraps.
template <class T>
using Wrapping = Conditional<is_real<T>, T, Conditional<sizeof(T) == 8, unsigned long, unsigned>>;

// An element as a number that C++ can compute with.
template <class T> __forceinline__ T number(T element)
{
    return element;
}

__forceinline__ float number(Half element)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(element.bits));
    return value;
}

__forceinline__ float number(BFloat16 element)
{
    return __uint_as_float((unsigned)element.bits << 16);
}

__forceinline__ Byte number(Bool element)
{
    return element.bits != 0;
}

__forceinline__ Half half_of(float value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return {bits};
}

__forceinline__ BFloat16 bfloat16_of(float value)
{
    unsigned bits = __float_as_uint(value);
    bits = value != value ? bits | 0x00400000 : bits + 0x7FFF + (bits >> 16 & 1);
    return {(unsigned short)(bits >> 16)};
}

template <class To, class From> __forceinline__ To convert(From element)
{
    [[maybe_unused]] auto value = number(element);
    using Value = decltype(value);
    if constexpr (is_same<To, Bool>)
        return {value != 0};
    else if constexpr (is_same<To, From>)
        return element;
    else if constexpr (is_same<To, Half>)
        return half_of((float)value);
    else if constexpr (is_same<To, BFloat16>)
        return bfloat16_of((float)value);
    else if constexpr (is_real<To> || !is_real<Value>)
        return (To)value;
    // The hardware saturates, but NaN and anything out of range must give the minimum.
    else if constexpr (is_same<To, Long>)
        return (long)(fabs(value) < (Value)0x1p63 ? value : (Value)-0x1p63);
    else
        return (To)(int)(fabs(value) < (Value)0x1p31 ? value : (Value)-0x1p31);
}

template <class T> __forceinline__ T unpack(th_cuda_element element)
{
    T value;
    memcpy(&value, &element.bits, sizeof value);
    return value;
}
