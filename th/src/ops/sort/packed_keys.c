#include "ops/sort/packed_keys.h"

#include "core/element.h"

enum {
    PACKED_BITS = 63, /* so that none is negative */
    /* Up to this length, gathering the values is quicker than decoding them. */
    MAX_GATHERED_LENGTH = 64,
};

th_key_packing th_packing_for(th_key_range range, long length)
{
    int index_bits = th_bit_length(length - 1);
    int key_bits = th_bit_length((uint64_t)range.high - range.low);
    return (th_key_packing){range.low, UINT64_MAX, th_max(0, key_bits + index_bits - PACKED_BITS),
                            index_bits};
}

TH_INLINE void gather_sized(long size, char *dst, const char *src, long last, const int64_t *packed,
                            long count, int64_t mask)
{
    for (long i = 0; i < count; i++)
        th_move_element(size, dst + i * size, src + th_min(packed[i] & mask, last) * size);
}

static void gather(char *dst, const th_elements *src, const int64_t *packed, long count,
                   const th_key_packing *packing)
{
    TH_WITH_REAL_SIZE(
        th_item_size(src->order.dtype),
        gather_sized(SIZE, dst, src->data, src->count - 1, packed, count, th_index_mask(packing)));
}

void th_repack_keys(const th_elements *src, int64_t *packed, long count,
                    const th_key_packing *packing)
{
    int64_t elements[TH_SORT_BLOCK], keys[TH_SORT_BLOCK];
    for (long at = 0; at < count; at += TH_SORT_BLOCK) {
        long length = th_min(TH_SORT_BLOCK, count - at);
        gather((char *)elements, src, packed + at, length, packing);
        TH_WIDEST(th_encode_keys)(src->order, keys, (char *)elements, length);
        TH_WIDEST(th_pack_keys)
        (th_key_size(src->order.dtype), packed + at, keys, length, packing, TH_KEEP_INDICES);
    }
}

/* Sorts each run of tied keys by the bits that were dropped. */
static void break_ties(const th_elements *src, int64_t *packed, long count,
                       const th_key_packing *packing)
{
    th_key_packing finer = *packing;
    finer.unsorted = (1UL << packing->dropped_bits) - 1;
    finer.dropped_bits = th_max(0, packing->dropped_bits + packing->index_bits - PACKED_BITS);
    for (long at = 0; (at += TH_WIDEST(th_find_tie)(packed + at, count - at, packing)) < count;) {
        int64_t *run = packed + at, largest = *run | th_index_mask(packing);
        long length = 1;
        while (at + length < count && run[length] <= largest)
            length++;
        th_repack_keys(src, run, length, &finer);
        if (!TH_WIDEST(th_keys_are_sorted)(8, run, length))
            TH_WIDEST(th_quicksort)(8, (char *)run, length);
        if (finer.dropped_bits)
            break_ties(src, run, length, &finer);
        at += length;
    }
}

void th_write_results(void *context, long begin, long end)
{
    const th_packed_sort *job = context;
    const th_sort_slice *slice = job->slice;
    th_sort_order order = slice->src.order;
    bool decodes =
        slice->values && !job->packing.dropped_bits && slice->results > MAX_GATHERED_LENGTH;
    int64_t keys[TH_SORT_BLOCK];
    for (; begin < end; begin += TH_SORT_BLOCK) {
        long count = th_min(TH_SORT_BLOCK, end - begin);
        int64_t *packed = slice->indices + begin;
        TH_WIDEST(th_unpack_keys)
        (th_key_size(order.dtype), packed, decodes ? keys : NULL, count, &job->packing);
        if (!slice->values)
            continue;
        char *values = slice->values + begin * th_item_size(order.dtype);
        if (!decodes || !TH_WIDEST(th_decode_keys)(order, values, keys, count))
            gather(values, &slice->src, packed, count, &job->packing);
    }
}

void th_finish_packed_sort(th_packed_sort *job, long begin, long end)
{
    if (job->packing.dropped_bits)
        break_ties(&job->slice->src, job->slice->indices + begin, end - begin, &job->packing);
    th_write_results(job, begin, end);
}
