/* A key is a word that sorts as its element should. Both zeros share one key, and all NaNs share
 * the one after infinity's. Elements need no alignment. */
#pragma once

#include "core/dtype.h"
#include "ops/sort/kernels/quicksort.h"

typedef struct {
    th_dtype dtype;
    bool descending; /* keys are complemented */
} th_order;

TH_INLINE long th_key_size(th_dtype dtype)
{
    return th_item_size(dtype) == 8 ? 8 : 4;
}

/* For a floating type, in ascending order. */
TH_INLINE int64_t th_nan_key(th_dtype dtype)
{
    int64_t magnitudes = INT64_MAX >> (64 - 8 * th_item_size(dtype));
    return (magnitudes & -(1L << (th_dtypes[dtype].digits - 1))) + 1;
}

TH_INLINE bool th_is_nan_key(th_dtype dtype, int64_t key)
{
    return th_is_floating(dtype) && key == th_nan_key(dtype);
}

/* Gives the span of the keys. */
TH_KERNEL(th_span, th_encode_keys, th_order order, void *keys, const char *src, long count);
/* Gives false if it met the key of a zero or a NaN, whose sign and payload are lost. */
TH_KERNEL(bool, th_decode_keys, th_order order, char *dst, const void *keys, long count);

TH_KERNEL(bool, th_keys_ascend, long size, const void *keys, long count);
/* How many keys differ from the one before. */
TH_KERNEL(long, th_count_key_changes, long size, const void *keys, long count);

/* A tag is an 8-byte word that holds a key above its element's position. Tags are all different, so
 * any way of sorting them is stable. If a key does not fit, its lowest bits are left out. */
typedef struct {
    int64_t origin;    /* subtracted from the key */
    uint64_t unsorted; /* the bits of that difference that are still to be sorted by */
    int dropped_bits;
    int position_bits;
} th_tagging;

TH_INLINE int64_t th_position_mask(const th_tagging *tagging)
{
    return (1L << tagging->position_bits) - 1;
}

enum { TH_SAME_POSITIONS = -1 };

/* The positions count from `first`, or with TH_SAME_POSITIONS are those that the tags hold. */
TH_KERNEL(void, th_make_tags, long size, int64_t *tags, const void *keys, long count,
          const th_tagging *tagging, long first);
/* Leaves only the positions. Unless `keys` is NULL, it gets the keys, which must have fitted. */
TH_KERNEL(void, th_split_tags, long size, int64_t *tags, void *keys, long count,
          const th_tagging *tagging);
/* The first tag whose key, as far as it fitted, is that of the next one; or else `count`. */
TH_KERNEL(long, th_find_tied_tag, const int64_t *tags, long count, const th_tagging *tagging);
