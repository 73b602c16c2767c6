#include "legacy/kernels/small.h"

/* One expression serves signed and unsigned types. */
#pragma GCC diagnostic ignored "-Wtype-limits"

/* The type's name, its C type, and the type that its arithmetic wraps in. */
#define FOR_EACH_TYPE(X)                                                                           \
    X(Byte, uint8_t, uint32_t)                                                                     \
    X(Char, int8_t, uint32_t)                                                                      \
    X(Short, int16_t, uint32_t)                                                                    \
    X(Int, int32_t, uint32_t)                                                                      \
    X(Long, int64_t, uint64_t)                                                                     \
    X(Float, float, float)                                                                         \
    X(Double, double, double)

#define SCALED_SUM(a, p, b)                                                                        \
    _Generic((T)0, float: fmaf(p, b, a), double: fma(p, b, a), default: (W)a + (W)p * (W)b)

/* Integers divide as floats, which vectorises and is exact unless they are huge. No divisor traps,
 * even one that changed after it was checked. */
TH_INLINE int32_t narrow_quotient(int32_t a, int32_t b)
{
    return (int32_t)((float)a / (float)(b + (b == 0)));
}

TH_INLINE int32_t int_quotient(int32_t a, int32_t b)
{
    double quotient = (double)a / (b + (b == 0));
    return (int32_t)(quotient < 0x1p31 ? quotient : -0x1p31);
}

#define IS_HUGE(x) (((uint64_t)(x) + (1UL << 51)) >> 52)

TH_INLINE int64_t long_quotient(int64_t a, int64_t b, bool huge)
{
    if (!huge)
        return (int64_t)((double)a / (double)(b + (b == 0)));
    return (uint64_t)b + 1 > 1 ? a / b : (int64_t)((uint64_t)a * b);
}

#define QUOTIENT(a, b)                                                                             \
    _Generic((T)0,                                                                                 \
        float: (float)a / (float)b,                                                                \
        double: (double)a / (double)b,                                                             \
        int64_t: long_quotient(a, b, huge),                                                        \
        int32_t: int_quotient(a, b),                                                               \
        default: narrow_quotient(a, b))

/* Each operation, its loop for contiguous spans, its number of inputs, and its result. */
// clang-format off
#define FOR_EACH_OP(X, ...)                                                                        \
    X(__VA_ARGS__, FILL, SIMPLE, 0, p)                                                              \
    X(__VA_ARGS__, COPY, SIMPLE, 1, a)                                                              \
    X(__VA_ARGS__, ADD_SCALAR, SIMPLE, 1, (W)a + (W)p)                                              \
    X(__VA_ARGS__, SUB_SCALAR, SIMPLE, 1, (W)a - (W)p)                                              \
    X(__VA_ARGS__, MUL_SCALAR, SIMPLE, 1, (W)a * (W)p)                                              \
    X(__VA_ARGS__, DIV_SCALAR, DIVIDING, 1, QUOTIENT(a, p))                                        \
    X(__VA_ARGS__, ADD_SCALED, SIMPLE, 2, SCALED_SUM(a, p, b))                                      \
    X(__VA_ARGS__, MUL, SIMPLE, 2, (W)a * (W)b)                                                     \
    X(__VA_ARGS__, DIV, DIVIDING, 2, QUOTIENT(a, b))
// clang-format on

#define TYPES(Element, Wrapping)                                                                   \
    typedef Element T;                                                                             \
    __attribute__((unused)) typedef Wrapping W;                                                    \
    typedef T TH_UNALIGNED unaligned

/* Covers `count` elements with whole cache lines and then one chunk of each smaller power of two. A
 * masked store would be shorter, but stalls a following load of the next elements. `CHUNK` takes a
 * constant length, and works from element `i`. */
// clang-format off
#define IN_CHUNKS(CHUNK, ...)                                                                      \
    enum { LINE = TH_CACHE_LINE / sizeof(T) };                                                     \
    long i = 0;                                                                                    \
    if (count == 1) {                                                                              \
        CHUNK(1, __VA_ARGS__)                                                                      \
        return;                                                                                    \
    }                                                                                              \
    _Pragma("GCC unroll 1") for (; i + LINE <= count; i += LINE)                                   \
        CHUNK(LINE, __VA_ARGS__)                                                                   \
    PART(32, CHUNK, __VA_ARGS__) PART(16, CHUNK, __VA_ARGS__) PART(8, CHUNK, __VA_ARGS__)          \
    PART(4, CHUNK, __VA_ARGS__) PART(2, CHUNK, __VA_ARGS__) PART(1, CHUNK, __VA_ARGS__)
// clang-format on
#define PART(length, CHUNK, ...)                                                                   \
    if (length < LINE && count & length) {                                                         \
        CHUNK(length, __VA_ARGS__)                                                                 \
        i += length;                                                                               \
    }

#define READ(inputs, first_at, second_at)                                                          \
    __attribute__((unused)) const T a = inputs > 0 ? ((unaligned *)first)[first_at] : 0,           \
                                    b = inputs > 1 ? ((unaligned *)second)[second_at] : 0

/* Covers `count` elements with chunks of one length, the last of which overlaps its neighbour. */
#define WITH_OVERLAP(COVER, ...)                                                                   \
    if (sizeof(T) < 8 && count > 16)                                                               \
        COVER(16, __VA_ARGS__)                                                                     \
    else if (count > 8)                                                                            \
        COVER(8, __VA_ARGS__)                                                                      \
    else if (count > 4)                                                                            \
        COVER(4, __VA_ARGS__)                                                                      \
    else                                                                                           \
        COVER(1, __VA_ARGS__)

/* Computes the elements from `at` on into `to`. Unrolled first, the loop would not vectorise. */
#define COMPUTE(length, to, at, inputs, result)                                                    \
    TH_IVDEP _Pragma("GCC unroll 1") for (int j = 0; j < length; j++)                              \
    {                                                                                              \
        READ(inputs, at + j, at + j);                                                              \
        (to)[j] = (T)(result);                                                                     \
    }

#define MAP_CHUNK(length, ...) COMPUTE(length, (unaligned *)out + i, i, __VA_ARGS__)
#define SIMPLE(...) IN_CHUNKS(MAP_CHUNK, __VA_ARGS__)

/* The last chunk is computed first, into a buffer, in case the output is an input. */
#define MAP_COVER(length, ...)                                                                     \
    {                                                                                              \
        T last[length];                                                                            \
        COMPUTE(length, last, count - length, __VA_ARGS__)                                         \
        _Pragma("GCC unroll 1") for (long i = 0; i < count - length; i += length)                  \
        {                                                                                          \
            MAP_CHUNK(length, __VA_ARGS__)                                                         \
            __asm__("" : "+r"(i)); /* keeps the compiler from vectorising across chunks */         \
        }                                                                                          \
        memcpy((unaligned *)out + count - length, last, sizeof last);                              \
    }

/* Sets `found` if `test` is anywhere not 0. */
#define SEARCH_COVER(length, inputs, test)                                                         \
    {                                                                                              \
        T hits[length];                                                                            \
        uint64_t words[(sizeof hits + 7) / 8] = {0};                                               \
        COMPUTE(length, hits, count - length, inputs, test)                                        \
        _Pragma("GCC unroll 1") for (long i = 0; i < count - length; i += length)                  \
        {                                                                                          \
            COMPUTE(length, hits, i, inputs, (int64_t)hits[j] | (int64_t)(test))                   \
            __asm__("" : "+r"(i));                                                                 \
        }                                                                                          \
        memcpy(words, hits, sizeof hits);                                                          \
        for (size_t w = 0; w < sizeof words / 8; w++)                                              \
            found |= words[w];                                                                     \
    }

/* A short division takes as long as a wide one, so there are as few as can be. */
#define DIVIDING(inputs, result)                                                                   \
    uint64_t found = 0;                                                                            \
    if (_Generic((T)0, int64_t: true, default: false)) {                                           \
        WITH_OVERLAP(SEARCH_COVER, inputs, IS_HUGE(a) | IS_HUGE(inputs > 1 ? b : p))               \
    }                                                                                              \
    if (found) {                                                                                   \
        const bool huge = true;                                                                    \
        MAP_COVER(1, inputs, result)                                                               \
    } else {                                                                                       \
        const bool huge = false;                                                                   \
        WITH_OVERLAP(MAP_COVER, inputs, result)                                                    \
    }

#define SCALAR __attribute__((unused)) const T p = *(unaligned *)&bits

#define DEFINE_MAP(Name, Element, Wrapping, OP, DENSE, inputs, result)                             \
    static void dense_##OP##_##Name(void *out, const void *first, const void *second, long count,  \
                                    int64_t bits)                                                  \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        SCALAR;                                                                                    \
        DENSE(inputs, result)                                                                      \
    }                                                                                              \
    static void strided_##OP##_##Name(void *out, const void *first, const void *second,            \
                                      long count, int64_t bits, const long *steps)                 \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        SCALAR;                                                                                    \
        __attribute__((unused)) const bool huge = true;                                            \
        const long out_step = steps[0], first_step = steps[1], second_step = steps[2];             \
        _Pragma("GCC unroll 4") for (long i = 0; i < count; i++)                                   \
        {                                                                                          \
            READ(inputs, i * first_step, i * second_step);                                         \
            ((unaligned *)out)[i * out_step] = (T)(result);                                        \
            th_keep_loads_in_order(); /* and the loop from being vectorised */                     \
        }                                                                                          \
    }

#define SWAP_CHUNK(length, unused)                                                                 \
    {                                                                                              \
        T saved[2][length];                                                                        \
        memcpy(saved[0], (unaligned *)a + i, sizeof saved[0]);                                     \
        memcpy(saved[1], (unaligned *)b + i, sizeof saved[1]);                                     \
        memcpy((unaligned *)a + i, saved[1], sizeof saved[1]);                                     \
        memcpy((unaligned *)b + i, saved[0], sizeof saved[0]);                                     \
    }

#define DEFINE_TYPE(Name, Element, Wrapping)                                                       \
    FOR_EACH_OP(DEFINE_MAP, Name, Element, Wrapping)                                               \
                                                                                                   \
    static void swap_##Name(void *a, long a_step, void *b, long b_step, long count)                \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        if (a_step == 1 && b_step == 1) {                                                          \
            IN_CHUNKS(SWAP_CHUNK, )                                                                \
            return;                                                                                \
        }                                                                                          \
        _Pragma("GCC unroll 4") for (long i = 0; i < count; i++)                                   \
        {                                                                                          \
            T saved = ((unaligned *)a)[i * a_step];                                                \
            ((unaligned *)a)[i * a_step] = ((unaligned *)b)[i * b_step];                           \
            ((unaligned *)b)[i * b_step] = saved;                                                  \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static bool has_zero_##Name(const void *first, long step, long count)                          \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        const void *second = first;                                                                \
        uint64_t found = 0;                                                                        \
        if (step == 1) {                                                                           \
            WITH_OVERLAP(SEARCH_COVER, 1, a == 0)                                                  \
        }                                                                                          \
        for (long i = 0; i < count && step != 1 && !found; i++)                                    \
            found = ((unaligned *)first)[i * step] == 0;                                           \
        return found;                                                                              \
    }                                                                                              \
                                                                                                   \
    static int64_t dot_##Name(const void *a, long a_step, const void *b, long b_step, long count)  \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        typedef __typeof__(_Generic((T)0, float: 0.0f, double: 0.0, default: 0UL)) Sum;            \
        Sum sum = (Sum) * (unaligned *)a * (Sum) * (unaligned *)b;                                 \
        _Pragma("GCC unroll 4") for (long i = 1; i < count; i++)                                   \
        {                                                                                          \
            sum += (Sum)((unaligned *)a)[i * a_step] * (Sum)((unaligned *)b)[i * b_step];          \
            th_keep_loads_in_order();                                                              \
        }                                                                                          \
        return th_load_bits(sizeof sum, &sum);                                                     \
    }                                                                                              \
                                                                                                   \
    static int64_t sum_##Name(const void *a, long step, long count)                                \
    {                                                                                              \
        TYPES(Element, Wrapping);                                                                  \
        uint64_t sum = 0;                                                                          \
        for (long i = 0; i < count && !th_is_floating(TH_##Name); i++)                             \
            sum += (int64_t)((unaligned *)a)[i * step];                                            \
        return sum;                                                                                \
    }
FOR_EACH_TYPE(DEFINE_TYPE)

#define LIST(kind, Name, OP, ...) [TH_SMALL_##OP] = kind##_##OP##_##Name,
#define LIST_TYPE(Name, ...)                                                                       \
    [TH_##Name] = {{FOR_EACH_OP(LIST, dense, Name)},                                               \
                   {FOR_EACH_OP(LIST, strided, Name)},                                             \
                   swap_##Name,                                                                    \
                   has_zero_##Name,                                                                \
                   dot_##Name,                                                                     \
                   sum_##Name},
const th_small_kernels TH_OWN(th_small)[] = {FOR_EACH_TYPE(LIST_TYPE)};
