#include "ops/index/kernels/update.h"

#include "ops/index/kernels/update_element.h"

enum { ELEMENTS_AHEAD = 128, BYTES_AHEAD = 4096, SHORT_SLICE = 8 };

TH_INLINE void add_elements(th_dtype type, scale factor, th_block_array to, th_block_array from,
                            long count, bool uncached)
{
    for (long i = 0; i < count; i++) {
        if (uncached)
            th_prefetch(to.data, to.offsets[th_min(i + ELEMENTS_AHEAD, count - 1)]);
        combine(type, TH_UPDATE_ADD, factor, to.data + to.offsets[i], th_block_at(from, i));
    }
}

TH_INLINE void combine_contiguous(th_dtype type, th_update_kind operation, scale factor,
                                  char *restrict dst, const char *restrict src, long count)
{
    long size = th_item_size(type);
    for (long i = 0; i < count; i++)
        combine(type, operation, factor, dst + i * size, src + i * size);
}

TH_INLINE void combine_slice(th_dtype type, th_update_kind operation, scale factor, char *dst,
                             const char *src, th_slice_layout slice)
{
    long size = th_item_size(type);
    if (slice.to_step == size && slice.from_step == size && slice.count >= SHORT_SLICE)
        combine_contiguous(type, operation, factor, dst, src, slice.count);
    else
        for (long j = 0; j < slice.count; j++, dst += slice.to_step, src += slice.from_step)
            combine(type, operation, factor, dst, src);
}

TH_INLINE void combine_slices(th_dtype type, th_update_kind operation, scale factor,
                              th_block_array to, th_block_array from, long count,
                              th_slice_layout slice, bool uncached)
{
    long size = th_item_size(type), bytes = slice.count * size;
    if (operation == TH_UPDATE_ADD && slice.count == 1) {
        add_elements(type, factor, to, from, count, uncached);
        return;
    }
    bool contiguous = slice.to_step == size && slice.from_step == size;
    long ahead = th_min(th_ceil_div(BYTES_AHEAD, bytes), ELEMENTS_AHEAD);
    long fetched = contiguous ? th_min(bytes, BYTES_AHEAD) : 1;
    for (long i = 0; i < count; i++) {
        char *dst = to.data + to.offsets[i];
        const char *src = th_block_at(from, i);
        for (long at = 0; at < fetched && i + ahead < count; at += TH_CACHE_LINE) {
            th_prefetch(th_block_at(from, i + ahead), at);
            if (uncached)
                th_prefetch(to.data, to.offsets[i + ahead] + at);
        }
        combine_slice(type, operation, factor, dst, src, slice);
    }
}

/* A function each, since the compiler allocates registers badly in one huge function. */
#define DEFINE_UPDATE(Name, ...)                                                                   \
    static TH_NOINLINE void update_##Name(const th_update *update, const th_block_array *to,       \
                                          const th_block_array *from, long count,                  \
                                          const th_slice_layout *slice, bool uncached)             \
    {                                                                                              \
        scale factor = scale_of(TH_##Name, &update->factor);                                       \
        WITH_OPERATION(update->operation, combine_slices(TH_##Name, OPERATION, factor, *to, *from, \
                                                         count, *slice, uncached));                \
    }
TH_FOR_EACH_DTYPE(DEFINE_UPDATE)

void TH_OWN(th_update_slices)(th_dtype dtype, const th_update *update, const th_block_array *to,
                              const th_block_array *from, long count, const th_slice_layout *slice,
                              bool uncached)
{
#define UPDATE_CASE(Name, ...)                                                                     \
    case TH_##Name: update_##Name(update, to, from, count, slice, uncached); break;
    TH_SWITCH_DTYPE(dtype, UPDATE_CASE);
}
