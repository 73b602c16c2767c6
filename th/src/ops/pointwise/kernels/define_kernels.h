/* Generates the kernels of a list of operations. Each is one line:
 *
 *     X(name, SIGNATURE, TYPES, result)
 *
 * `result` is an expression of the inputs a, b and c and the parameters p and q, in the type T.
 * With one or two inputs, two more expressions may follow: which elements are special cases that it
 * cannot take, and the slow path for those. A GPU compiles the last expression as C++, so that must
 * hold for any input. A file defines OPS and TABLE, and HOST_ONLY if its expressions are not for a
 * GPU, and ends by including kernel_table.h. */
#pragma once

#include <math.h>
#include <string.h>

#include "ops/pointwise/kernels/pointwise.h"
#include "simd/cache_line.h"

/* One expression serves signed and unsigned types. */
#pragma GCC diagnostic ignored "-Wtype-limits"

/* The signatures: the types of the result and of `a`, then the fields of th_op_traits. Gathering
 * strided elements takes longer than a cheap operation does, so those also get a strided loop. */
#define CHEAP .cost = 1, .has_strided_loop = true
#define UNARY(Y) Y(T, T, .inputs = 1, CHEAP)
#define BINARY(Y) Y(T, T, .inputs = 2, CHEAP)
#define TERNARY(Y) Y(T, T, .inputs = 3, CHEAP)
#define SLOW_UNARY(Y) Y(T, T, .inputs = 1, .cost = 4)
#define SLOW_BINARY(Y) Y(T, T, .inputs = 2, .cost = 4)
#define SLOW_TERNARY(Y) Y(T, T, .inputs = 3, .cost = 4)
#define DIVISION(Y) Y(T, T, .inputs = 2, .divides = true, .cost = 4)
#define TERNARY_DIVISION(Y) Y(T, T, .inputs = 3, .divides = true, .cost = 4)
#define UNARY_PREDICATE(Y) Y(uint8_t, T, .inputs = 1, .returns_bool = true, CHEAP)
#define BINARY_PREDICATE(Y) Y(uint8_t, T, .inputs = 2, .returns_bool = true, CHEAP)
#define SLOW_PREDICATE(Y) Y(uint8_t, T, .inputs = 2, .returns_bool = true, .cost = 2)
#define TO_REAL(Y) Y(PART(T), T, .inputs = 1, .returns_real = true, .cost = 4)
#define TO_COMPLEX(Y) Y(COMPLEX_OF(T), T, .inputs = 2, .returns_complex = true, CHEAP)
#define SLOW_TO_COMPLEX(Y) Y(COMPLEX_OF(T), T, .inputs = 2, .returns_complex = true, .cost = 4)
#define SELECTION(Y) Y(T, uint8_t, .inputs = 3, .has_condition = true, .cost = 1)

/* Half precision goes through Float. Any other dtype that is not listed is a TypeError. */
#define BOOLEAN(Y, ...) Y(Bool, uint8_t, __VA_ARGS__)
/* Also serves the signed integers, for a result whose bits do not depend on the sign. */
#define BITS(Y, ...)                                                                               \
    Y(Byte, uint8_t, __VA_ARGS__)                                                                  \
    Y(UInt16, uint16_t, __VA_ARGS__) Y(UInt32, uint32_t, __VA_ARGS__) UINT64(Y, __VA_ARGS__)
#define UINT64(Y, ...) Y(UInt64, uint64_t, __VA_ARGS__)
#define SIGNED(Y, ...)                                                                             \
    Y(Char, int8_t, __VA_ARGS__)                                                                   \
    Y(Short, int16_t, __VA_ARGS__) Y(Int, int32_t, __VA_ARGS__) Y(Long, int64_t, __VA_ARGS__)
#define FLOATS(Y, ...) Y(Float, float, __VA_ARGS__) Y(Double, double, __VA_ARGS__)
#define COMPLEX(Y, ...)                                                                            \
    Y(ComplexFloat, float _Complex, __VA_ARGS__) Y(ComplexDouble, double _Complex, __VA_ARGS__)
#define INTEGERS(Y, ...) BITS(Y, __VA_ARGS__) SIGNED(Y, __VA_ARGS__)
#define INTEGRAL(Y, ...) BOOLEAN(Y, __VA_ARGS__) INTEGERS(Y, __VA_ARGS__)
#define NUMBERS(Y, ...) INTEGERS(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)
#define ALL(Y, ...) INTEGRAL(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)
#define INTEGRAL_BITS(Y, ...) BOOLEAN(Y, __VA_ARGS__) BITS(Y, __VA_ARGS__)
#define NUMBER_BITS(Y, ...) BITS(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)
#define ALL_BITS(Y, ...) INTEGRAL_BITS(Y, __VA_ARGS__) FLOATS(Y, __VA_ARGS__)
#define ONE(...) +1
_Static_assert(ALL(ONE, ) COMPLEX(ONE, ) + 2 == TH_DTYPE_COUNT,
               "list each dtype but the two 16-bit floats above");

/* The type of a complex type's parts. Any other is its own. */
#define PART(Type) __typeof__(__real__(Type) 0)
#define COMPLEX_OF(Type) __typeof__(__builtin_complex((Type)0, (Type)0))
/* An integer as unsigned, so that its arithmetic wraps. */
#define WRAP(x) ((__typeof__(_Generic(+(T)0, int: 0U, long: 0UL, default: (T)0)))(x))
/* The function of this name for T, or for its parts: float or double. */
#define REAL(name) _Generic((PART(T))0, float: name##f, double: name)
/* Statements as an expression. The last one starts with YIELD. */
#define STEPS(...) ({ __VA_ARGS__; })
#define YIELD

#define RESULT_TYPE(result, ...) result
#define FIRST_TYPE(result, first, ...) first
#define FIELDS(result, first, ...) {__VA_ARGS__}
#define FOURTH(a, b, c, chosen, ...) chosen

/* A Bool is read as whether it is not 0, and written as 0 or 1. */
#define NORMALIZE(Type, value) (TH_##Type == TH_Bool ? (value) != 0 : (value))

#define READ_INPUTS(Type, i)                                                                       \
    __attribute__((unused)) const A a = NORMALIZE(Type, ((A *)at.first)[i]);                       \
    __attribute__((unused)) const T b = NORMALIZE(Type, ((T *)at.second)[i]),                      \
                                    c = NORMALIZE(Type, ((T *)at.third)[i])

/* Runs `statement` for each element `i` of the line that is `at`. The limit on unrolling keeps the
 * loop whole until it has been vectorised. */
#define FOR_EACH_LANE(Type, statement)                                                             \
    TH_IVDEP _Pragma("GCC unroll 4") for (int i = 0; i < LINE; i++)                                \
    {                                                                                              \
        READ_INPUTS(Type, i);                                                                      \
        statement;                                                                                 \
    }

typedef struct {
    char *out;
    const char *first, *second, *third;
} pointers;

typedef struct {
    long out, first, second, third;
} strides;

TH_INLINE strides strides_of(const long *steps, int inputs)
{
    return (strides){steps[0], steps[1], inputs > 1 ? steps[2] : 0, inputs > 2 ? steps[3] : 0};
}

TH_INLINE pointers advance(pointers at, strides by)
{
    return (pointers){at.out + by.out, at.first + by.first, at.second + by.second,
                      at.third + by.third};
}

TH_INLINE void prefetch(pointers at, strides by, const th_cache_hints *how)
{
    if (!how->src_ahead)
        return;
    th_prefetch_span(at.first, by.first, how->src_ahead);
    th_prefetch_span(at.second, by.second, how->src_ahead);
    th_prefetch_span(at.third, by.third, how->src_ahead);
    th_prefetch_span(at.out, how->dst_ahead ? by.out : 0, how->dst_ahead);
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

/* Only a cheap kernel is memory-bound, so only that prefetches and streams. */
#define MAP_ROW(Type, value)                                                                       \
    if (traits.has_strided_loop && TH_UNLIKELY(block->strided))                                    \
        _Pragma("GCC unroll 2") for (long left = lines; left > 0;                                  \
                                     left--, at = advance(at, line_step))                          \
        {                                                                                          \
            READ_INPUTS(Type, 0);                                                                  \
            *(Result *)at.out = NORMALIZE(Type, (Result)(value));                                  \
            th_keep_loads_in_order(); /* and the loop from being vectorised */                     \
        }                                                                                          \
    else                                                                                           \
        for (long left = lines; left > 0; left--, at = advance(at, line_step)) {                   \
            Result line[LINE];                                                                     \
            bool stream = false;                                                                   \
            if (TH_UNLIKELY(hints)) {                                                              \
                prefetch(at, sizes, hints);                                                        \
                stream = hints->stream;                                                            \
            }                                                                                      \
            FOR_EACH_LANE(Type, line[i] = NORMALIZE(Type, (Result)(value)))                        \
            write_line(at.out, (char *)line, sizeof line, stream);                                 \
        }

/* The slow path needs the inputs again, so an in-place result goes to a buffer first. */
#define MAP_ROW_WITH_SLOW_PATH(Type, value, is_special, slow_value)                                \
    for (long left = lines; left > 0; left -= BATCH) {                                             \
        Result buffer[BATCH * LINE];                                                               \
        Result *results = at.out == at.first || at.out == at.second ? buffer : (Result *)at.out;   \
        __typeof__(__builtin_choose_expr(sizeof(PART(T)) == 8, 0L, 0)) special[LINE] = {0},        \
                                                                       any = 0;                    \
        const long count = th_min(left, BATCH) * LINE;                                             \
        const pointers start = at;                                                                 \
        for (long done = 0; done < count; done += LINE, at = advance(at, line_step))               \
            FOR_EACH_LANE(Type, results[done + i] = (value); special[i] |= (is_special))           \
        _Pragma("GCC unroll 4") for (int i = 0; i < LINE; i++) any |= special[i];                  \
        if (any) {                                                                                 \
            at = start;                                                                            \
            for (long done = 0; done < count; done += LINE, at = advance(at, line_step))           \
                FOR_EACH_LANE(Type, Result fast = results[done + i];                               \
                              results[done + i] = (is_special) ? (Result)(slow_value) : fast)      \
        }                                                                                          \
        if (results == buffer)                                                                     \
            memcpy(start.out, buffer, count * sizeof *buffer);                                     \
    }

#define DEFINE_KERNEL(Type, Element, name, SIGNATURE, ...)                                         \
    static void name##_##Type(const th_map_block *block)                                           \
    {                                                                                              \
        typedef Element T;                                                                         \
        typedef SIGNATURE(RESULT_TYPE) Result;                                                     \
        typedef SIGNATURE(FIRST_TYPE) A;                                                           \
        enum { BATCH = 64 };                                                                       \
        enum { FIRST = sizeof(PART(A)), RESULT = sizeof(PART(Result)) };                           \
        enum { LINE = TH_CACHE_LINE / (FIRST < RESULT ? FIRST : RESULT) };                         \
        const th_op_traits traits = SIGNATURE(FIELDS);                                             \
        const long lines = block->lines;                                                           \
        __attribute__((unused)) const th_cache_hints *hints =                                      \
            traits.cost > 1 ? NULL : block->hints;                                                 \
        __attribute__((unused)) const T p = *(T *)&block->parameters[0],                           \
                                        q = *(T *)&block->parameters[1];                           \
        __attribute__((unused)) const strides sizes = strides_of(                                  \
            (long[]){LINE * sizeof(Result), LINE * sizeof(A), LINE * sizeof(T), LINE * sizeof(T)}, \
            traits.inputs);                                                                        \
        const strides line_step = strides_of(block->line_step, traits.inputs);                     \
        char *const *data = block->data;                                                           \
        pointers row = {data[0], data[1], data[th_min(traits.inputs, 2)], data[traits.inputs]};    \
        for (long rows = block->rows; rows > 0; rows--) {                                          \
            pointers at = row;                                                                     \
            FOURTH(__VA_ARGS__, MAP_ROW_WITH_SLOW_PATH, , MAP_ROW, )(Type, __VA_ARGS__) row =      \
                advance(row, strides_of(block->row_step, traits.inputs));                          \
        }                                                                                          \
    }
#define DEFINE_KERNELS(name, SIGNATURE, TYPES, ...)                                                \
    TYPES(DEFINE_KERNEL, name, SIGNATURE, __VA_ARGS__)
