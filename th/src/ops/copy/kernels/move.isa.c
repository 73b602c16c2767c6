#include "ops/copy/kernels/move.h"

#include "core/element.h"
#include "simd/cache_line.h"

enum { REVERSED_BYTES = 4096, MIN_REVERSED_ELEMENTS = 128 };

void TH_OWN(th_copy_forwards)(char *dst, const char *src, long bytes)
{
    long at = th_min(-(uintptr_t)dst % TH_CACHE_LINE, bytes);
    memcpy(dst, src, at);
    for (; at + TH_CACHE_LINE <= bytes; at += TH_CACHE_LINE) {
        th_prefetch_for_store(dst + at);
        copy_line(dst + at, src + at);
    }
    memcpy(dst + at, src + at, bytes - at);
}

TH_INLINE void pack_by(long size, char *restrict dst, const char *restrict src, long step,
                       long count)
{
    for (long i = 0; i < count; i++)
        th_move_element(size, dst + i * size, src + i * step);
}

/* With a small constant stride the compiler loads whole vectors and shuffles them. */
TH_INLINE void pack(long size, char *dst, const char *src, long step, long count)
{
    if (step == 2 * size)
        pack_by(size, dst, src, 2 * size, count);
    else if (step == -size)
        pack_by(size, dst, src, -size, count);
    else if (step == 3 * size)
        pack_by(size, dst, src, 3 * size, count);
    else if (step == 4 * size)
        pack_by(size, dst, src, 4 * size, count);
    else
#pragma GCC unroll 4
        for (long i = 0; i < count; i++)
            th_move_element(size, dst + i * size, src + i * step);
}

/* The compiler cannot vectorise a backward loop with gaps, so this reverses first. */
static TH_NOINLINE void pack_alternate_backwards(long size, char *dst, const char *src, long count)
{
    _Alignas(TH_CACHE_LINE) char buffer[REVERSED_BYTES];
    for (long done = 0, length; done < count; done += length) {
        length = th_min(count - done, REVERSED_BYTES / (2 * size));
        TH_OWN(th_pack_strided)(size, buffer, src - 2 * done * size, -size, 2 * length - 1);
        TH_OWN(th_pack_strided)(size, dst + done * size, buffer, 2 * size, length);
    }
}

void TH_OWN(th_pack_strided)(long size, char *dst, const char *src, long src_step, long count)
{
    if (src_step == -2 * size && size < 8 && count >= MIN_REVERSED_ELEMENTS) {
        pack_alternate_backwards(size, dst, src, count);
        return;
    }
    TH_WITH_SIZE(size, pack(SIZE, dst, src, src_step, count));
}

TH_INLINE void reverse(long size, char *dst, const char *src, long count, th_cache_hints hints)
{
    long done = 0, bytes = count * size;
    for (; done + 2 * TH_CACHE_LINE <= bytes; done += 2 * TH_CACHE_LINE) {
        th_prefetch_span(dst + done, 2 * TH_CACHE_LINE, hints.dst_ahead);
        th_prefetch_span(src - done, 2 * TH_CACHE_LINE, hints.src_ahead);
        pack_by(size, dst + done, src - done, -size, 2 * TH_CACHE_LINE / size);
    }
    if (done < bytes)
        pack_by(size, dst + done, src - done, -size, (bytes - done) / size);
}

void TH_OWN(th_reverse)(long size, char *dst, const char *src, long count,
                        const th_cache_hints *hints)
{
    TH_WITH_SIZE(size, reverse(SIZE, dst, src, count, *hints));
}
