#include "ops/copy/kernels/convert.h"

#include "core/element.h"
#include "ops/copy/kernels/move.h"

#ifdef __AVX2__
#include "ops/copy/kernels/convert_avx2.h"
#include "ops/copy/kernels/convert_avx512.h"
#endif

/* Fills one cache line of the destination. */
TH_INLINE void convert_line(th_dtype to, char *restrict dst, th_dtype from,
                            const char *restrict src, bool stream)
{
#ifdef __AVX2__
    if (!th_is_complex(from)) {
        __m256i pair[2];
        convert_pair(pair, to, from, src);
        if (stream) {
            _mm256_stream_si256((__m256i *)dst, pair[0]);
            _mm256_stream_si256((__m256i *)dst + 1, pair[1]);
        } else {
            _mm256_storeu_si256((__m256i_u *)dst, pair[0]);
            _mm256_storeu_si256((__m256i_u *)dst + 1, pair[1]);
        }
        return;
    }
#endif
    (void)stream;
    long count = TH_CACHE_LINE / th_item_size(to);
    /* Kept as a loop, for the compiler to vectorise. */
#pragma GCC unroll 1
    for (long i = 0; i < count; i++)
        th_convert_element(to, dst + i * th_item_size(to), from, src + i * th_item_size(from));
}

TH_INLINE void convert_lines(th_dtype to, char *dst, th_dtype from, const char *src, long lines,
                             const th_cache_hints *hints)
{
    long consumed = TH_CACHE_LINE / th_item_size(to) * th_item_size(from);
    const char *end = dst + lines * TH_CACHE_LINE;
    if (!hints) {
        for (; dst < end; dst += TH_CACHE_LINE, src += consumed) {
            th_prefetch_for_store(dst);
            convert_line(to, dst, from, src, false);
        }
        return;
    }
    for (const th_cache_hints how = *hints; dst < end; dst += TH_CACHE_LINE, src += consumed) {
        if (how.dst_ahead)
            th_prefetch(dst, how.dst_ahead);
        if (how.src_ahead)
            th_prefetch_span(src, consumed, how.src_ahead);
        convert_line(to, dst, from, src, how.stream);
    }
}

#define FROM_CASE(Name, ...)                                                                       \
    case TH_##Name: convert_lines(to, dst, TH_##Name, src, lines, hints); break;

TH_INLINE void lines_to(th_dtype to, char *dst, th_dtype from, const char *src, long lines,
                        const th_cache_hints *hints)
{
    TH_SWITCH_DTYPE(from, FROM_CASE);
}

/* Converts enough elements to fill `lines` cache lines of the destination. */
typedef void line_function(char *dst, th_dtype from, const char *src, long lines,
                           const th_cache_hints *hints);

#define DEFINE_LINES(Name, ...)                                                                    \
    static void lines_to_##Name(char *dst, th_dtype from, const char *src, long lines,             \
                                const th_cache_hints *hints)                                       \
    {                                                                                              \
        lines_to(TH_##Name, dst, from, src, lines, hints);                                         \
    }
TH_FOR_EACH_DTYPE(DEFINE_LINES)

#define LIST_LINES(Name, ...) lines_to_##Name,
static line_function *const line_functions[] = {TH_FOR_EACH_DTYPE(LIST_LINES)};

static line_function *choose_lines(th_dtype to, th_dtype from, bool in_cache)
{
#ifdef __AVX2__
    if (in_cache && th_cpu.isa == TH_ISA_AVX512) {
        if (to == TH_Float && (from == TH_Half || from == TH_BFloat16))
            return wide_lines_to_floats;
        if (to == TH_ComplexFloat && from == TH_UInt32)
            return wide_lines_to_complex;
        if (from == TH_Float && (to == TH_Half || to == TH_BFloat16))
            return to == TH_Half ? wide_lines_to_Half : wide_lines_to_BFloat16;
    }
#endif
    (void)from, (void)in_cache;
    return line_functions[to];
}

/* Below this, aligning the stores to cache lines costs more than it saves. */
enum { MIN_ALIGNED_LINES = 8 };

void TH_OWN(th_convert)(th_dtype to, char *dst, th_dtype from, const char *src, long count,
                        const th_cache_hints *hints)
{
    long size = th_item_size(to), from_size = th_item_size(from), bytes = count * size;
    if (th_same_bits(to, from) && !hints) {
        th_copy_bytes(dst, src, bytes);
        return;
    }
    if (th_is_complex(to) && th_is_complex(from)) {
        TH_OWN(th_convert)(th_to_real(to), dst, th_to_real(from), src, 2 * count, hints);
        return;
    }
    if (bytes < TH_CACHE_LINE) {
        TH_OWN(th_convert_strided)(to, dst, size, from, src, from_size, count);
        return;
    }

    int shift = __builtin_ctz(size);
    bool stream = hints && hints->stream, alignable = !((uintptr_t)dst & (size - 1));
    bool align = alignable && (stream || bytes >= MIN_ALIGNED_LINES * TH_CACHE_LINE);
    long head = align ? -(uintptr_t)dst % TH_CACHE_LINE : 0;
    long lines = (bytes - head) / TH_CACHE_LINE, tail = (bytes - head) % TH_CACHE_LINE;
    line_function *convert = choose_lines(to, from, !hints);
    convert(dst + head, from, src + (head >> shift) * from_size, lines,
            stream && !align ? NULL : hints);

    /* A partial line at either end is converted whole into a buffer: touching a line that was just
     * streamed would fetch it back from memory. */
    char line[TH_CACHE_LINE];
    if (head) {
        convert(line, from, src, 1, NULL);
        memcpy(dst, line, head);
    }
    if (tail) {
        convert(line, from, src + (count - (TH_CACHE_LINE >> shift)) * from_size, 1, NULL);
        memcpy(dst + bytes - tail, line + TH_CACHE_LINE - tail, tail);
    }
}
