#include "kernels/move.h"

#include "core/element.h"
#include "kernels/blocks.h"
#include "kernels/lanes.h"

TH_INLINE void fill_plain(long size, char *dst, int64_t bits, long count)
{
    for (long i = 0; i < count; i++)
        th_store_bits(size, dst + i * size, bits);
}

TH_INLINE void fill(long size, char *dst, int64_t bits, long count, const th_traffic *traffic)
{
    long head = th_min(count, -(uintptr_t)dst % TH_CACHE_LINE / size);
    fill_plain(size, dst, bits, head);
    dst += head * size;
    count -= head;
    if (traffic) {
        bool stream = traffic->stream && (uintptr_t)dst % TH_CACHE_LINE == 0;
        long ahead = traffic->dst_ahead;
        char line[TH_CACHE_LINE];
        fill_plain(size, line, bits, sizeof line / size);
        for (; count * size >= TH_CACHE_LINE; count -= TH_CACHE_LINE / size, dst += TH_CACHE_LINE) {
            if (stream) {
                stream_line(dst, line);
            } else {
                th_prefetch(dst, ahead);
                copy_line(dst, line);
            }
        }
    }
    fill_plain(size, dst, bits, count);
}

void TH_OWN(th_fill)(long size, char *dst, const void *value, long count,
                     const th_traffic *traffic){
    TH_WITH_SIZE(size, fill(SIZE, dst, th_load_bits(SIZE, value), count, traffic))}

TH_INLINE void gather_by(long size, char *restrict dst, const char *restrict src, long step,
                         long count)
{
    for (long i = 0; i < count; i++)
        th_move_element(size, dst + i * size, src + i * step);
}

/* With a small constant stride the compiler loads whole vectors and shuffles them. */
TH_INLINE void gather(long size, char *dst, const char *src, long step, long count)
{
    if (step == 2 * size)
        gather_by(size, dst, src, 2 * size, count);
    else if (step == -size)
        gather_by(size, dst, src, -size, count);
    else if (step == 3 * size)
        gather_by(size, dst, src, 3 * size, count);
    else if (step == 4 * size)
        gather_by(size, dst, src, 4 * size, count);
    else
        gather_by(size, dst, src, step, count);
}

void TH_OWN(th_gather)(long size, char *dst, const char *src, long src_step,
                       long count){TH_WITH_SIZE(size, gather(SIZE, dst, src, src_step, count))}

TH_INLINE char *place(bool listed, th_places places, long i)
{
    return places.data + (listed ? places.offsets[i] : i * places.step);
}

TH_INLINE void move_series(block_kind kind, long bytes, bool to_listed, th_places to,
                           bool from_listed, th_places from, long count, bool distant)
{
    long i = 0;
    if (distant && (to_listed || from_listed)) {
        /* The processor follows a long block by itself, once it has been shown the start. */
        long ahead = kind.part ? 32 : 4, shown = kind.part ? kind.part : th_min(bytes, 512);
        for (; i + ahead < count; i++) {
            const char *later = place(true, to_listed ? to : from, i + ahead);
            th_prefetch_run(later, shown, 0);
            if (kind.twice)
                th_prefetch(later, bytes - 1);
            move_block(kind, bytes, place(to_listed, to, i), place(from_listed, from, i));
        }
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        move_block(kind, bytes, place(to_listed, to, i), place(from_listed, from, i));
}

TH_INLINE void move_blocks(block_kind kind, long bytes, th_places to, th_places from, long count,
                           bool distant)
{
    if (to.offsets && from.offsets)
        move_series(kind, bytes, true, to, true, from, count, distant);
    else if (to.offsets)
        move_series(kind, bytes, true, to, false, from, count, distant);
    else if (from.offsets)
        move_series(kind, bytes, false, to, true, from, count, distant);
    else
        move_series(kind, bytes, false, to, false, from, count, distant);
}

void TH_OWN(th_move_blocks)(long bytes, const th_places *to, const th_places *from, long count,
                            bool distant)
{
    WITH_BLOCK_KIND(bytes, move_blocks(KIND, bytes, *to, *from, count, distant));
}
