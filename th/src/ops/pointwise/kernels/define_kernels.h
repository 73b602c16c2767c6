/* Turns a list of lines into kernels and their rows. A line is
 *
 *     X(name, FORM, TYPES, result)
 *
 * where `result` is an expression of the inputs a, b and c and the parameters p and q, in the type
 * T. With one or two inputs, two more expressions may follow: which elements are too hard for
 * it, and their result. A GPU compiles the last expression as C++, so it must hold for any input.
 * A family defines LINES and FAMILY, and ends by including ops/pointwise/kernels/kernel_table.h. */
#pragma once

#include <math.h>
#include <string.h>

#include "ops/pointwise/kernels/pointwise.h"
#include "simd/shuffle.h"

/* One expression serves signed and unsigned types. */
#pragma GCC diagnostic ignored "-Wtype-limits"

/* The types of the result and of `a`, then the fields of th_map_form. */
#define UNARY(Y) Y(T, T, .inputs = 1, .effort = 1)
#define BINARY(Y) Y(T, T, .inputs = 2, .effort = 1)
#define TERNARY(Y) Y(T, T, .inputs = 3, .effort = 1)
#define SLOW_UNARY(Y) Y(T, T, .inputs = 1, .effort = 4)
#define SLOW_BINARY(Y) Y(T, T, .inputs = 2, .effort = 4)
#define DIVISION(Y) Y(T, T, .inputs = 2, .divides = true, .effort = 4)
#define TERNARY_DIVISION(Y) Y(T, T, .inputs = 3, .divides = true, .effort = 4)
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
/* Statements as an expression. The last one starts with YIELD. */
#define STEPS(...) ({ __VA_ARGS__; })
#define YIELD

#define RESULT_TYPE(result, ...) result
#define FIRST_TYPE(result, first, ...) first
#define FIELDS(result, first, ...) {__VA_ARGS__}
#define THIRD_OR_LATER(a, b, c, chosen, ...) chosen

/* A Bool is read as whether it is not 0, and written as 0 or 1. */
#define CELL(Type, value) (TH_##Type == TH_Bool ? (value) != 0 : (value))

#define READ_INPUTS(Type, i)                                                                       \
    __attribute__((unused)) const A a = CELL(Type, ((A *)at.first)[i]);                            \
    __attribute__((unused)) const T b = CELL(Type, ((T *)at.second)[i]),                           \
                                    c = CELL(Type, ((T *)at.third)[i])

/* Runs `statement` for each element `i` of the line that is `at`. The limit on unrolling keeps the
 * loop whole until it has been vectorised. */
#define EACH(Type, statement)                                                                      \
    TH_INDEPENDENT _Pragma("GCC unroll 4") for (int i = 0; i < LINE; i++)                          \
    {                                                                                              \
        READ_INPUTS(Type, i);                                                                      \
        statement;                                                                                 \
    }

typedef struct {
    char *out;
    const char *first, *second, *third;
} place;

typedef struct {
    long out, first, second, third;
} stride;

TH_INLINE stride stride_of(const long *steps, int inputs)
{
    return (stride){steps[0], steps[1], inputs > 1 ? steps[2] : 0, inputs > 2 ? steps[3] : 0};
}

TH_INLINE place after(place at, stride by)
{
    return (place){at.out + by.out, at.first + by.first, at.second + by.second,
                   at.third + by.third};
}

TH_INLINE void fetch_ahead(place at, stride by, const th_traffic *how)
{
    if (!how->src_ahead)
        return;
    th_prefetch_run(at.first, by.first, how->src_ahead);
    th_prefetch_run(at.second, by.second, how->src_ahead);
    th_prefetch_run(at.third, by.third, how->src_ahead);
    th_prefetch_run(at.out, how->dst_ahead ? by.out : 0, how->dst_ahead);
}

TH_INLINE void write_line(char *dst, const char *src, long bytes, bool stream)
{
#pragma GCC unroll 8
    for (long at = 0; at < bytes; at += TH_CACHE_LINE) {
#ifdef __AVX512F__
        if (stream)
            _mm512_stream_si512((void *)(dst + at), _mm512_loadu_si512(src + at));
        else
            _mm512_storeu_si512(dst + at, _mm512_loadu_si512(src + at));
#else
        if (stream)
            stream_line(dst + at, src + at);
        else
            copy_line(dst + at, src + at);
#endif
    }
}

/* Only a light kernel waits for memory, so only that heeds the traffic. */
#define PLAIN_ROW(Type, value)                                                                     \
    if (th_can_map_singly(form) && TH_UNLIKELY(block->singly))                                     \
        _Pragma("GCC unroll 2") for (long left = lines; left > 0; left--, at = after(at, along))   \
        {                                                                                          \
            READ_INPUTS(Type, 0);                                                                  \
            *(Result *)at.out = CELL(Type, (Result)(value));                                       \
            th_keep_loads_in_order(); /* and the loop from being vectorised */                     \
        }                                                                                          \
    else                                                                                           \
        for (long left = lines; left > 0; left--, at = after(at, along)) {                         \
            Result line[LINE];                                                                     \
            bool stream = false;                                                                   \
            if (TH_UNLIKELY(traffic)) {                                                            \
                fetch_ahead(at, sizes, traffic);                                                   \
                stream = traffic->stream;                                                          \
            }                                                                                      \
            EACH(Type, line[i] = CELL(Type, (Result)(value)))                                      \
            write_line(at.out, (char *)line, sizeof line, stream);                                 \
        }

/* Mending needs the inputs again, so work in place is done aside first. */
#define MENDED_ROW(Type, value, is_hard, hard_value)                                               \
    for (long left = lines; left > 0; left -= BATCH) {                                             \
        Result aside[BATCH * LINE];                                                                \
        Result *results = at.out == at.first || at.out == at.second ? aside : (Result *)at.out;    \
        __typeof__(_Generic((T)0, double: 0L, int64_t: 0L, default: 0)) hard[LINE] = {0}, any = 0; \
        const long count = th_min(left, BATCH) * LINE;                                             \
        const place start = at;                                                                    \
        for (long done = 0; done < count; done += LINE, at = after(at, along))                     \
            EACH(Type, results[done + i] = (value); hard[i] |= (is_hard))                          \
        _Pragma("GCC unroll 4") for (int i = 0; i < LINE; i++) any |= hard[i];                     \
        if (any) {                                                                                 \
            at = start;                                                                            \
            for (long done = 0; done < count; done += LINE, at = after(at, along))                 \
                EACH(Type, Result easy = results[done + i];                                        \
                     results[done + i] = (is_hard) ? (Result)(hard_value) : easy)                  \
        }                                                                                          \
        if (results == aside)                                                                      \
            memcpy(start.out, aside, count * sizeof *aside);                                       \
    }

#define DEFINE_KERNEL(Type, Element, name, FORM, ...)                                              \
    static void name##_##Type(const th_map_block *block)                                           \
    {                                                                                              \
        typedef Element T;                                                                         \
        typedef FORM(RESULT_TYPE) Result;                                                          \
        typedef FORM(FIRST_TYPE) A;                                                                \
        enum { BATCH = 64 };                                                                       \
        enum { LINE = TH_CACHE_LINE / (sizeof(A) < sizeof(Result) ? sizeof(A) : sizeof(Result)) }; \
        const th_map_form form = FORM(FIELDS);                                                     \
        const long lines = block->lines;                                                           \
        __attribute__((unused)) const th_traffic *traffic =                                        \
            form.effort > 1 ? NULL : block->traffic;                                               \
        __attribute__((unused)) const T p = *(T *)&block->parameters[0],                           \
                                        q = *(T *)&block->parameters[1];                           \
        __attribute__((unused)) const stride sizes = stride_of(                                    \
            (long[]){LINE * sizeof(Result), LINE * sizeof(A), LINE * sizeof(T), LINE * sizeof(T)}, \
            form.inputs);                                                                          \
        const stride along = stride_of(block->line_step, form.inputs);                             \
        char *const *data = block->data;                                                           \
        place row = {data[0], data[1], data[th_min(form.inputs, 2)], data[form.inputs]};           \
        for (long rows = block->rows; rows > 0; rows--) {                                          \
            place at = row;                                                                        \
            THIRD_OR_LATER(__VA_ARGS__, MENDED_ROW, , PLAIN_ROW, )(Type, __VA_ARGS__) row =        \
                after(row, stride_of(block->row_step, form.inputs));                               \
        }                                                                                          \
    }
#define DEFINE_KERNELS(name, FORM, TYPES, ...) TYPES(DEFINE_KERNEL, name, FORM, __VA_ARGS__)
