#include "ops/copy/kernels/blocks.h"

#include "ops/copy/kernels/move_block.h"
#include "simd/cache_line.h"
#include "simd/shuffle.h"

enum { TINY_BLOCKS_AHEAD = 128, SMALL_BLOCKS_AHEAD = 32, BYTES_AHEAD = 4096, MEDIUM_BLOCK = 512 };

typedef enum { STRIDED, OFFSETS, INDEXED } addressing;

typedef struct {
    addressing addressing;
    th_block_array blocks;
    long size, wrap;
    bool *in_bounds;
} operand;

TH_INLINE char *address(operand of, long i)
{
    if (of.addressing != INDEXED)
        return of.blocks.data +
               (of.addressing == OFFSETS ? of.blocks.offsets[i] : i * of.blocks.step);
    /* Read exactly once, since another thread may be writing it. */
    unsigned long index = __atomic_load_n(of.blocks.offsets + i, __ATOMIC_RELAXED), size = of.size;
    if (TH_UNLIKELY(index >= size)) {
        index += of.wrap;
        if (index >= size) {
            *of.in_bounds = false;
            index = 0;
        }
    }
    return of.blocks.data + index * of.blocks.step;
}

/* Each cache line of a block prefetches the same line of a later one. */
TH_INLINE long move_uncached_large(long bytes, operand to, operand from, long count)
{
    long ahead = bytes > 4 * BYTES_AHEAD ? 0 : th_ceil_div(BYTES_AHEAD, bytes);
    for (long i = 0; i < count; i++) {
        char *dst = address(to, i), *src = address(from, i);
        long dst_ahead = BYTES_AHEAD, src_ahead = BYTES_AHEAD;
        if (ahead) {
            dst_ahead = to.addressing == STRIDED ? ahead * to.blocks.step
                                                 : address(to, th_min(i + ahead, count - 1)) - dst;
            src_ahead = from.addressing == STRIDED
                            ? ahead * from.blocks.step
                            : address(from, th_min(i + ahead, count - 1)) - src;
        }
        for (long at = 0; at < bytes - TH_CACHE_LINE; at += TH_CACHE_LINE) {
            th_prefetch(dst + at, dst_ahead);
            th_prefetch(src + at, src_ahead);
            copy_line(dst + at, src + at);
        }
        th_prefetch(dst + bytes - 1, dst_ahead);
        th_prefetch(src + bytes - 1, src_ahead);
        copy_line(dst + bytes - TH_CACHE_LINE, src + bytes - TH_CACHE_LINE);
    }
    return count;
}

TH_INLINE long move_uncached_small(block_kind kind, long bytes, operand to, operand from,
                                   long count)
{
    long i = 0, ahead = kind.part < 32 ? TINY_BLOCKS_AHEAD : SMALL_BLOCKS_AHEAD;
    for (; i + ahead < count; i++) {
        const char *later = address(to.addressing == STRIDED ? from : to, i + ahead);
        th_prefetch(later, 0);
        if (kind.part == TH_CACHE_LINE)
            th_prefetch(later, TH_CACHE_LINE);
        if (kind.twice && kind.part > 4)
            th_prefetch(later, bytes - 1);
        move_block(kind, bytes, address(to, i), address(from, i));
    }
    return i;
}

/* For blocks so short that a call to the C library would cost as much as the copy. */
TH_INLINE long move_cached_medium(long bytes, operand to, operand from, long count)
{
    for (long i = 0; i < count; i++) {
        char *dst = address(to, i), *src = address(from, i);
        for (long at = 0; at < bytes - TH_CACHE_LINE; at += TH_CACHE_LINE)
            copy_line(dst + at, src + at);
        copy_line(dst + bytes - TH_CACHE_LINE, src + bytes - TH_CACHE_LINE);
    }
    return count;
}

TH_INLINE void move_series(block_kind kind, long bytes, operand to, operand from, long count,
                           bool uncached)
{
    long i = 0;
    if (uncached && kind.part == 0)
        i = move_uncached_large(bytes, to, from, count);
    else if (kind.part == 0 && bytes <= MEDIUM_BLOCK)
        i = move_cached_medium(bytes, to, from, count);
    else if (uncached &&
             (to.addressing != STRIDED || from.addressing != STRIDED || from.blocks.step < 0))
        i = move_uncached_small(kind, bytes, to, from, count);
#pragma GCC unroll 4
    for (; i < count; i++)
        move_block(kind, bytes, address(to, i), address(from, i));
}

/* Reverses the order of neighbouring blocks a segment at a time, and gives how many it has done. */
static long reverse_tiny_blocks(long bytes, char *dst, const char *src, long count)
{
    long done = 0;
#ifdef __AVX2__
    long each = SEGMENT_BYTES / bytes;
    char order[SEGMENT_BYTES] = {0};
    for (long block = 0, at = 0; block < each; block++)
        for (long byte = 0; byte < bytes; byte++)
            order[at++] = SEGMENT_BYTES - (block + 1) * bytes + byte;
    __m128i shuffle = _mm_loadu_si128((const __m128i_u *)order);
    /* A segment extends into one more block on each side, which a later step covers. */
    for (; done + each < count; done += each) {
        const char *end = src + bytes - done * bytes;
        th_prefetch(end, -BYTES_AHEAD / 4);
        __m128i segment = _mm_loadu_si128((const __m128i_u *)(end - SEGMENT_BYTES));
        _mm_storeu_si128((__m128i_u *)(dst + done * bytes), _mm_shuffle_epi8(segment, shuffle));
    }
#else
    (void)bytes, (void)dst, (void)src, (void)count;
#endif
    return done;
}

long TH_OWN(th_shuffle_rows)(char *dst, const char *src, long rows, const th_shuffle *shuffle)
{
    long done = 0;
#ifdef __AVX2__
    long width = shuffle->dst_pitch, pitch = shuffle->src_pitch;
    long each = SEGMENT_BYTES / th_max(width, pitch);
    char order[SEGMENT_BYTES] = {0};
    for (long at = 0; at < each * width; at++)
        order[at] = at / width * pitch + shuffle->order[at % width];
    __m128i control = _mm_loadu_si128((const __m128i_u *)order);
    /* A segment extends into later rows, but never into the last, which may end early. */
    for (; done + SEGMENT_BYTES < rows; done += each, src += each * pitch, dst += each * width) {
        th_prefetch(src, BYTES_AHEAD);
        __m128i segment = _mm_loadu_si128((const __m128i_u *)src);
        _mm_storeu_si128((__m128i_u *)dst, _mm_shuffle_epi8(segment, control));
    }
#else
    (void)dst, (void)src, (void)rows, (void)shuffle;
#endif
    return done;
}

TH_INLINE void move_blocks(block_kind kind, long bytes, th_block_array to, th_block_array from,
                           long count, bool uncached)
{
    operand to_offsets = {.addressing = OFFSETS, .blocks = to},
            from_offsets = {.addressing = OFFSETS, .blocks = from};
    operand to_strided = {.addressing = STRIDED, .blocks = to},
            from_strided = {.addressing = STRIDED, .blocks = from};
    if (to.offsets && from.offsets)
        move_series(kind, bytes, to_offsets, from_offsets, count, uncached);
    else if (to.offsets)
        move_series(kind, bytes, to_offsets, from_strided, count, uncached);
    else if (from.offsets)
        move_series(kind, bytes, to_strided, from_offsets, count, uncached);
    else
        move_series(kind, bytes, to_strided, from_strided, count, uncached);
}

void TH_OWN(th_move_blocks)(long bytes, const th_block_array *to, const th_block_array *from,
                            long count, bool uncached)
{
    th_block_array dst = *to, src = *from;
    if (src.step == -bytes && dst.step == bytes && bytes <= 8 && count >= 32 && !dst.offsets &&
        !src.offsets) {
        long done = reverse_tiny_blocks(bytes, dst.data, src.data, count);
        dst.data += done * bytes;
        src.data -= done * bytes;
        count -= done;
    }
    WITH_BLOCK_KIND(bytes, move_blocks(KIND, bytes, dst, src, count, uncached));
}

bool TH_OWN(th_move_indexed_blocks)(long bytes, const th_indexed_blocks *indexed,
                                    const th_block_array *strided, long count, bool scatter,
                                    bool uncached)
{
    bool in_bounds = true;
    operand by_index = {INDEXED,
                        {indexed->data, indexed->step, indexed->indices},
                        indexed->size,
                        indexed->wrap,
                        &in_bounds};
    operand by_step = {.addressing = STRIDED, .blocks = *strided};
    if (scatter)
        WITH_BLOCK_KIND(bytes, move_series(KIND, bytes, by_index, by_step, count, uncached));
    else
        WITH_BLOCK_KIND(bytes, move_series(KIND, bytes, by_step, by_index, count, uncached));
    return in_bounds;
}
