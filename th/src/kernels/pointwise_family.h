/* Turns a list of lines into kernels and their rows. A line is
 *
 *     X(name, FORM, TYPES, result)
 *
 * where `result` is an expression of the inputs a, b and c and the parameters p and q, in the type
 * T. With one or two inputs, two more expressions may follow: which elements are too hard for
 * it, and their result. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/pointwise.h"

/* One expression serves signed and unsigned types. */
#pragma GCC diagnostic ignored "-Wtype-limits"

/* The types of the result and of `a`, then the fields of th_map_form. */
#define UNARY(Y) Y(T, T, .inputs = 1, .effort = 1)
#define BINARY(Y) Y(T, T, .inputs = 2, .effort = 1)
#define TERNARY(Y) Y(T, T, .inputs = 3, .effort = 1)
#define SLOW_UNARY(Y) Y(T, T, .inputs = 1, .effort = 4)
#define SLOW_BINARY(Y) Y(T, T, .inputs = 2, .effort = 4)
#define DIVISION(Y) Y(T, T, .inputs = 2, .divides = true, .effort = 4)
#define UNARY_TEST(Y) Y(uint8_t, T, .inputs = 1, .tests = true, .effort = 1)
#define BINARY_TEST(Y) Y(uint8_t, T, .inputs = 2, .tests = true, .effort = 1)
#define SELECTION(Y) Y(T, uint8_t, .inputs = 3, .selects = true, .effort = 1)

#define BOOLEAN(Y, ...) Y(Bool, uint8_t, __VA_ARGS__)
#define INTEGERS(Y, ...)                                                                           \
    Y(Byte, uint8_t, __VA_ARGS__)                                                                  \
    Y(Char, int8_t, __VA_ARGS__)                                                                   \
    Y(Short, int16_t, __VA_ARGS__) Y(Int, int32_t, __VA_ARGS__) Y(Long, int64_t, __VA_ARGS__)
#define FLOATS(Y, ...) Y(Float, float, __VA_ARGS__) Y(Double, double, __VA_ARGS__)
#define WHOLE(Y, ...) BOOLEAN(Y, __VA_ARGS__) INTEGERS(Y, __VA_ARGS__)
#define NUMBERS(Y, ...) INTEGERS(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)
#define ALL(Y, ...) WHOLE(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)

/* An integer as unsigned, so that its arithmetic wraps. */
#define WRAP(x)                                                                                    \
    _Generic((T)0, float: (x), double: (x), int64_t: (uint64_t)(x), default: (uint32_t)(x))
/* The function of this name for T, which is float or double. */
#define REAL(name) _Generic((T)0, float: name##f, default: name)

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define RESULT_TYPE(result, ...) result
#define FIRST_TYPE(result, first, ...) first
#define FIELDS(result, first, ...) {__VA_ARGS__}
#define THIRD_OR_LATER(a, b, c, chosen, ...) chosen

/* A Bool is read as whether it is not 0, and written as 0 or 1. */
#define CELL(Type, value) (TH_##Type == TH_Bool ? (value) != 0 : (value))

/* Runs `statement` for each element `i`. */
#define EACH(Type, length, statement)                                                              \
    for (long i = 0; i < length; i++) {                                                            \
        __attribute__((unused)) const A a = CELL(Type, first[i]);                                  \
        __attribute__((unused)) const T b = CELL(Type, second[i]), c = CELL(Type, third[i]);       \
        statement;                                                                                 \
    }

#define PLAIN_LOOP(Type, value)                                                                    \
    INDEPENDENT EACH(Type, (count & -LINE), out[i] = CELL(Type, (Result)(value)))

/* Mending needs the inputs again, so work in place is done aside first. */
#define MENDED_LOOP(Type, value, is_hard, hard_value)                                              \
    for (Result aside[BATCH]; count > 0;                                                           \
         count -= BATCH, out += BATCH, first += BATCH, second += BATCH) {                          \
        long length = th_min(count, BATCH) & -LINE;                                                \
        Result *results = out == first || out == second ? aside : out;                             \
        __typeof__(_Generic((T)0, double: 0L, int64_t: 0L, default: 0)) any_hard = 0;              \
        INDEPENDENT EACH(Type, length, results[i] = (value); any_hard |= (is_hard)) if (any_hard)  \
        {                                                                                          \
            INDEPENDENT EACH(Type, length, Result easy = results[i];                               \
                             out[i] = (is_hard) ? (Result)(hard_value) : easy)                     \
        }                                                                                          \
        else if (results == aside)                                                                 \
        {                                                                                          \
            memcpy(out, aside, length * sizeof *out);                                              \
        }                                                                                          \
    }

#define DEFINE_KERNEL(Type, Element, name, FORM, ...)                                              \
    static void name##_##Type(char *const *data, long count, const th_element *parameters)         \
    {                                                                                              \
        typedef Element T;                                                                         \
        typedef FORM(RESULT_TYPE) Result;                                                          \
        typedef FORM(FIRST_TYPE) A;                                                                \
        enum { BATCH = 4096 / sizeof(T) };                                                         \
        enum { LINE = TH_CACHE_LINE / (sizeof(A) < sizeof(Result) ? sizeof(A) : sizeof(Result)) }; \
        const th_map_form form = FORM(FIELDS);                                                     \
        Result *out = (Result *)data[0];                                                           \
        const A *first = (A *)data[1];                                                             \
        const T *second = (T *)data[th_min(form.inputs, 2)], *third = (T *)data[form.inputs];      \
        __attribute__((unused)) const T p = *(T *)&parameters[0], q = *(T *)&parameters[1];        \
        THIRD_OR_LATER(__VA_ARGS__, MENDED_LOOP, , PLAIN_LOOP, )(Type, __VA_ARGS__)                \
    }
#define DEFINE_KERNELS(name, FORM, TYPES, ...) TYPES(DEFINE_KERNEL, name, FORM, __VA_ARGS__)

#define LIST_KERNEL(Type, Element, name) [TH_##Type] = name##_##Type,
#define LIST_ROW(name, FORM, TYPES, ...) {#name, FORM(FIELDS), {TYPES(LIST_KERNEL, name)}},

#define DEFINE_FAMILY(function, LINES)                                                             \
    LINES(DEFINE_KERNELS)                                                                          \
    const th_map_row *TH_OWN(function)(void)                                                       \
    {                                                                                              \
        static const th_map_row rows[] = {LINES(LIST_ROW){0}};                                     \
        return rows;                                                                               \
    }
