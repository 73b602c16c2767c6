#include "ops/index/kernels/update.h"

#include "ops/index/kernels/update_element.h"

enum { ELEMENTS_AHEAD = 128, BYTES_AHEAD = 4096, SHORT_LINE = 8 };

TH_INLINE const char *place(th_places of, long i)
{
    return of.data + (of.offsets ? of.offsets[i] : i * of.step);
}

TH_INLINE void add_elements(th_dtype type, scale factor, th_places to, th_places from, long count,
                            bool distant)
{
    for (long i = 0; i < count; i++) {
        if (distant)
            th_prefetch(to.data, to.offsets[th_min(i + ELEMENTS_AHEAD, count - 1)]);
        combine(type, true, factor, to.data + to.offsets[i], place(from, i));
    }
}

TH_INLINE void add_run(th_dtype type, scale factor, char *restrict dst, const char *restrict src,
                       long count)
{
    long size = th_item_size(type);
    for (long i = 0; i < count; i++)
        combine(type, true, factor, dst + i * size, src + i * size);
}

TH_INLINE void combine_lines(th_dtype type, th_update update, th_places to, th_places from,
                             long count, th_line line, bool distant)
{
    long size = th_item_size(type), bytes = line.count * size;
    scale factor = scale_of(type, &update.factor);
    bool adding = update.operation == TH_UPDATE_ADD;
    if (adding && line.count == 1) {
        add_elements(type, factor, to, from, count, distant);
        return;
    }
    bool dense = line.to_step == size && line.from_step == size;
    long ahead = th_min(th_ceil_div(BYTES_AHEAD, bytes), ELEMENTS_AHEAD);
    long fetched = dense ? th_min(bytes, BYTES_AHEAD) : 1;
    for (long i = 0; i < count; i++) {
        char *dst = to.data + to.offsets[i];
        const char *src = place(from, i);
        for (long at = 0; at < fetched && i + ahead < count; at += TH_CACHE_LINE) {
            th_prefetch(place(from, i + ahead), at);
            if (distant)
                th_prefetch(to.data, to.offsets[i + ahead] + at);
        }
        if (adding && dense && line.count >= SHORT_LINE)
            add_run(type, factor, dst, src, line.count);
        else
            for (long j = 0; j < line.count; j++, dst += line.to_step, src += line.from_step)
                combine(type, adding, factor, dst, src);
    }
}

void TH_OWN(th_update_lines)(th_dtype dtype, const th_update *update, const th_places *to,
                             const th_places *from, long count, const th_line *line, bool distant)
{
#define COMBINE_CASE(Name, ...)                                                                    \
    case TH_##Name: combine_lines(TH_##Name, *update, *to, *from, count, *line, distant); break;
    switch (dtype) {
        TH_FOR_EACH_DTYPE(COMBINE_CASE)
    case TH_DTYPE_COUNT: break;
    }
}
