#include "ops/copy/kernels/move.h"

#include "core/element.h"
#include "simd/shuffle.h"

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
#pragma GCC unroll 4
        for (long i = 0; i < count; i++)
            th_move_element(size, dst + i * size, src + i * step);
}

void TH_OWN(th_gather)(long size, char *dst, const char *src, long src_step,
                       long count){TH_WITH_SIZE(size, gather(SIZE, dst, src, src_step, count))}

TH_INLINE void reverse(long size, char *dst, const char *src, long count, th_traffic traffic)
{
    long done = 0, bytes = count * size;
    for (; done + 2 * TH_CACHE_LINE <= bytes; done += 2 * TH_CACHE_LINE) {
        th_prefetch_run(dst + done, 2 * TH_CACHE_LINE, traffic.dst_ahead);
        th_prefetch_run(src - done, 2 * TH_CACHE_LINE, traffic.src_ahead);
        gather_by(size, dst + done, src - done, -size, 2 * TH_CACHE_LINE / size);
    }
    if (done < bytes)
        gather_by(size, dst + done, src - done, -size, (bytes - done) / size);
}

void TH_OWN(th_reverse)(long size, char *dst, const char *src, long count,
                        const th_traffic *traffic)
{
    TH_WITH_SIZE(size, reverse(SIZE, dst, src, count, *traffic))
}
