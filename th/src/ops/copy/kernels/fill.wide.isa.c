#include "core/element.h"
#include "ops/copy/kernels/move.h"
#include "simd/cache_line.h"
#include "simd/vector.h"

enum { MIN_HALF_BYTES = 16 << 10 };

TH_INLINE void fill_line(char *dst, vector lanes)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < TH_CACHE_LINE; at += sizeof lanes)
        store(dst + at, lanes);
}

/* Any part of a cache line. The two stores of each size overlap, so that there is no loop. */
TH_INLINE void fill_part(char *dst, const char *line, long bytes)
{
#pragma GCC unroll 6
    for (long part = TH_CACHE_LINE / 2; part > 0; part /= 2)
        if (bytes >= part) {
            memcpy(dst, line, part);
            memcpy(dst + bytes - part, line, part);
            return;
        }
}

static void fill_uncached(char *dst, const char *end, const char *line, const th_cache_hints *hints)
{
    bool stream = hints->stream && (uintptr_t)dst % TH_CACHE_LINE == 0;
    /* Streaming and ordinary stores wait in different queues, so half of each is fastest. */
    long half = stream && th_cpu.has_fast_prefetcher ? (end - dst) / 2 & -TH_CACHE_LINE : 0;
    if (half >= MIN_HALF_BYTES) {
        for (long at = 0; at < half; at += TH_CACHE_LINE) {
            stream_line(dst + at, line);
            copy_line(dst + half + at, line);
        }
        dst += 2 * half;
    }
    for (long ahead = hints->dst_ahead; dst < end; dst += TH_CACHE_LINE) {
        if (stream) {
            stream_line(dst, line);
        } else {
            th_prefetch(dst, ahead);
            copy_line(dst, line);
        }
    }
}

void TH_OWN(th_fill)(long size, char *dst, const void *value, long count,
                     const th_cache_hints *hints)
{
    vector lanes = (vector){0} + th_repeated_bits(size, value);
    if (size == 16)
        for (size_t i = 1; i < sizeof lanes / sizeof lanes[0]; i += 2)
            lanes[i] = th_load_bits(8, (const char *)value + 8);
    char line[TH_CACHE_LINE];
    fill_line(line, lanes);
    long bytes = count * size;
    if (bytes < TH_CACHE_LINE) {
        fill_part(dst, line, bytes);
        return;
    }
    char *end = dst + bytes;
    long head = -(uintptr_t)dst % TH_CACHE_LINE & -size, tail = (bytes - head) % TH_CACHE_LINE;
    if (hints && (hints->stream || hints->dst_ahead)) {
        /* Touching a line that was just streamed would fetch it back from memory. */
        fill_part(dst, line, head);
        fill_uncached(dst + head, end - tail, line, hints);
        fill_part(end - tail, line, tail);
        return;
    }
    fill_line(dst, lanes);
#pragma GCC unroll 2
    for (dst += head; dst < end - tail; dst += TH_CACHE_LINE)
        fill_line(dst, lanes);
    fill_line(end - TH_CACHE_LINE, lanes);
}
