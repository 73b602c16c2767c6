#include "ops/copy/kernels/blocks.h"

#include "ops/copy/kernels/block_kinds.h"
#include "simd/shuffle.h"

enum {
    TINY_BLOCKS_AHEAD = 128,
    SMALL_BLOCKS_AHEAD = 32,
    BYTES_AHEAD = 4096,
    FEW_LINES_BYTES = 512
};

typedef enum { STEPPED, LISTED, POSITIONED } spacing;

typedef struct {
    spacing spacing;
    th_places places;
    long size, wrap;
    bool *fit;
} side;

TH_INLINE char *place(side of, long i)
{
    if (of.spacing != POSITIONED)
        return of.places.data + (of.spacing == LISTED ? of.places.offsets[i] : i * of.places.step);
    /* Read exactly once, since another thread may be writing it. */
    unsigned long position = __atomic_load_n(of.places.offsets + i, __ATOMIC_RELAXED),
                  size = of.size;
    if (TH_UNLIKELY(position >= size)) {
        position += of.wrap;
        if (position >= size) {
            *of.fit = false;
            position = 0;
        }
    }
    return of.places.data + position * of.places.step;
}

/* Each line of a block prefetches the same line of a later one. */
TH_INLINE long move_distant_large(long bytes, side to, side from, long count)
{
    long ahead = bytes > 4 * BYTES_AHEAD ? 0 : th_ceil_div(BYTES_AHEAD, bytes);
    for (long i = 0; i < count; i++) {
        char *dst = place(to, i), *src = place(from, i);
        long dst_ahead = BYTES_AHEAD, src_ahead = BYTES_AHEAD;
        if (ahead) {
            dst_ahead = to.spacing == STEPPED ? ahead * to.places.step
                                              : place(to, th_min(i + ahead, count - 1)) - dst;
            src_ahead = from.spacing == STEPPED ? ahead * from.places.step
                                                : place(from, th_min(i + ahead, count - 1)) - src;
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

TH_INLINE long move_distant_small(block_kind kind, long bytes, side to, side from, long count)
{
    long i = 0, ahead = kind.part < 32 ? TINY_BLOCKS_AHEAD : SMALL_BLOCKS_AHEAD;
    for (; i + ahead < count; i++) {
        const char *later = place(to.spacing == STEPPED ? from : to, i + ahead);
        th_prefetch(later, 0);
        if (kind.part == TH_CACHE_LINE)
            th_prefetch(later, TH_CACHE_LINE);
        if (kind.twice && kind.part > 4)
            th_prefetch(later, bytes - 1);
        move_block(kind, bytes, place(to, i), place(from, i));
    }
    return i;
}

/* For blocks so short that a call to the C library would cost as much as the copy. */
TH_INLINE long move_near_lines(long bytes, side to, side from, long count)
{
    for (long i = 0; i < count; i++) {
        char *dst = place(to, i), *src = place(from, i);
        for (long at = 0; at < bytes - TH_CACHE_LINE; at += TH_CACHE_LINE)
            copy_line(dst + at, src + at);
        copy_line(dst + bytes - TH_CACHE_LINE, src + bytes - TH_CACHE_LINE);
    }
    return count;
}

TH_INLINE void move_series(block_kind kind, long bytes, side to, side from, long count,
                           bool distant)
{
    long i = 0;
    if (distant && kind.part == 0)
        i = move_distant_large(bytes, to, from, count);
    else if (kind.part == 0 && bytes <= FEW_LINES_BYTES)
        i = move_near_lines(bytes, to, from, count);
    else if (distant && (to.spacing != STEPPED || from.spacing != STEPPED || from.places.step < 0))
        i = move_distant_small(kind, bytes, to, from, count);
#pragma GCC unroll 4
    for (; i < count; i++)
        move_block(kind, bytes, place(to, i), place(from, i));
}

/* Reverses the order of neighbouring blocks a lane at a time, and gives how many it has done. */
static long reverse_tiny_blocks(long bytes, char *dst, const char *src, long count)
{
    long done = 0;
#ifdef __AVX2__
    long each = LANE_BYTES / bytes;
    char order[LANE_BYTES] = {0};
    for (long block = 0, at = 0; block < each; block++)
        for (long byte = 0; byte < bytes; byte++)
            order[at++] = LANE_BYTES - (block + 1) * bytes + byte;
    __m128i shuffle = _mm_loadu_si128((const __m128i_u *)order);
    /* A lane reaches into one more block on each side, which a later step covers. */
    for (; done + each < count; done += each) {
        const char *end = src + bytes - done * bytes;
        th_prefetch(end, -BYTES_AHEAD / 4);
        __m128i lane = _mm_loadu_si128((const __m128i_u *)(end - LANE_BYTES));
        _mm_storeu_si128((__m128i_u *)(dst + done * bytes), _mm_shuffle_epi8(lane, shuffle));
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
    long each = LANE_BYTES / th_max(width, pitch);
    char order[LANE_BYTES] = {0};
    for (long at = 0; at < each * width; at++)
        order[at] = at / width * pitch + shuffle->order[at % width];
    __m128i control = _mm_loadu_si128((const __m128i_u *)order);
    /* A lane reaches into later rows, but never into the last, which may end early. */
    for (; done + LANE_BYTES < rows; done += each, src += each * pitch, dst += each * width) {
        th_prefetch(src, BYTES_AHEAD);
        __m128i lane = _mm_loadu_si128((const __m128i_u *)src);
        _mm_storeu_si128((__m128i_u *)dst, _mm_shuffle_epi8(lane, control));
    }
#else
    (void)dst, (void)src, (void)rows, (void)shuffle;
#endif
    return done;
}

TH_INLINE void move_blocks(block_kind kind, long bytes, th_places to, th_places from, long count,
                           bool distant)
{
    side to_listed = {.spacing = LISTED, .places = to},
         from_listed = {.spacing = LISTED, .places = from};
    side to_stepped = {.spacing = STEPPED, .places = to},
         from_stepped = {.spacing = STEPPED, .places = from};
    if (to.offsets && from.offsets)
        move_series(kind, bytes, to_listed, from_listed, count, distant);
    else if (to.offsets)
        move_series(kind, bytes, to_listed, from_stepped, count, distant);
    else if (from.offsets)
        move_series(kind, bytes, to_stepped, from_listed, count, distant);
    else
        move_series(kind, bytes, to_stepped, from_stepped, count, distant);
}

void TH_OWN(th_move_blocks)(long bytes, const th_places *to, const th_places *from, long count,
                            bool distant)
{
    th_places dst = *to, src = *from;
    if (src.step == -bytes && dst.step == bytes && bytes <= 8 && count >= 32 && !dst.offsets &&
        !src.offsets) {
        long done = reverse_tiny_blocks(bytes, dst.data, src.data, count);
        dst.data += done * bytes;
        src.data -= done * bytes;
        count -= done;
    }
    WITH_BLOCK_KIND(bytes, move_blocks(KIND, bytes, dst, src, count, distant));
}

bool TH_OWN(th_move_positioned)(long bytes, const th_places *picked, const th_bounds *bounds,
                                const th_places *packed, long count, bool writing, bool distant)
{
    bool fit = true;
    side positioned = {POSITIONED, *picked, bounds->size, bounds->wrap, &fit};
    side stepped = {.spacing = STEPPED, .places = *packed};
    if (writing)
        WITH_BLOCK_KIND(bytes, move_series(KIND, bytes, positioned, stepped, count, distant));
    else
        WITH_BLOCK_KIND(bytes, move_series(KIND, bytes, stepped, positioned, count, distant));
    return fit;
}
