#include "core/element.h"
#include "kernels/lanes.h"
#include "kernels/move.h"

typedef uint64_t words __attribute__((vector_size(TH_CACHE_LINE), aligned(1), may_alias));

/* Any part of a line. The two stores of each size overlap, so that there is no loop. */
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

static void fill_distant(char *dst, const char *end, const char *line, const th_traffic *traffic)
{
    bool stream = traffic->stream && (uintptr_t)dst % TH_CACHE_LINE == 0;
    for (long ahead = traffic->dst_ahead; dst < end; dst += TH_CACHE_LINE) {
        if (stream) {
            stream_line(dst, line);
        } else {
            th_prefetch(dst, ahead);
            copy_line(dst, line);
        }
    }
}

void TH_OWN(th_fill)(long size, char *dst, const void *value, long count, const th_traffic *traffic)
{
    const words line = (words){0} + th_repeated_bits(size, value);
    long bytes = count * size;
    if (bytes < TH_CACHE_LINE) {
        fill_part(dst, (const char *)&line, bytes);
        return;
    }
    char *end = dst + bytes;
    long head = -(uintptr_t)dst % TH_CACHE_LINE & -size, tail = (bytes - head) % TH_CACHE_LINE;
    if (traffic && (traffic->stream || traffic->dst_ahead)) {
        /* Touching a line that was just streamed would fetch it back from memory. */
        fill_part(dst, (const char *)&line, head);
        fill_distant(dst + head, end - tail, (const char *)&line, traffic);
        fill_part(end - tail, (const char *)&line, tail);
        return;
    }
    *(words *)dst = line;
#pragma GCC unroll 2
    for (dst += head; dst < end - tail; dst += TH_CACHE_LINE)
        *(words *)dst = line;
    *(words *)(end - TH_CACHE_LINE) = line;
}
