/* A sort key is a signed integer that orders as its element should. Both zeros share one key, and
 * all NaNs share the one after infinity's. Elements are real, and need no alignment. */
#pragma once

#include "ops/sort/kernels/quicksort.h"
#include "simd/real_dtypes.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7, "sorting must refuse the new dtype, or have keys for it");

typedef struct {
    th_dtype dtype;
    bool descending; /* keys are complemented */
} th_sort_order;

TH_INLINE long th_key_size(th_dtype dtype)
{
    return th_item_size(dtype) == 8 ? 8 : 4;
}

/* Added to an integer to give its key, so that an unsigned one as wide as its key is in range. */
TH_INLINE int64_t th_key_bias(th_dtype dtype)
{
    long size = th_item_size(dtype);
    return th_dtypes[dtype].kind == TH_UNSIGNED && size >= 4 ? ~th_max_key(size) : 0;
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

/* Returns the range of the keys. */
TH_KERNEL(th_key_range, th_encode_keys, th_sort_order order, void *keys, const char *src,
          long count);
/* Returns false if it met the key of a zero or a NaN, whose sign and payload are lost. */
TH_KERNEL(bool, th_decode_keys, th_sort_order order, char *dst, const void *keys, long count);

TH_KERNEL(bool, th_keys_are_sorted, long size, const void *keys, long count);
/* How many keys differ from the one before. */
TH_KERNEL(long, th_count_key_changes, long size, const void *keys, long count);

/* A packed key is 8 bytes that hold a sort key above its element's index. No two are equal, so any
 * way of sorting them is stable. If a key does not fit, its lowest bits are dropped. */
typedef struct {
    int64_t origin;    /* subtracted from the key */
    uint64_t unsorted; /* the bits of that difference that are still to be sorted by */
    int dropped_bits;
    int index_bits;
} th_key_packing;

TH_INLINE int64_t th_index_mask(const th_key_packing *packing)
{
    return (1L << packing->index_bits) - 1;
}

enum { TH_KEEP_INDICES = -1 };

/* The indices count from `first`, or with TH_KEEP_INDICES are those already in `packed`. */
TH_KERNEL(void, th_pack_keys, long size, int64_t *packed, const void *keys, long count,
          const th_key_packing *packing, long first);
/* Leaves only the indices. Unless `keys` is NULL, it gets the keys, which must have fitted. */
TH_KERNEL(void, th_unpack_keys, long size, int64_t *packed, void *keys, long count,
          const th_key_packing *packing);
/* The first packed key that ties with the next but for its index, or else `count`. */
TH_KERNEL(long, th_find_tie, const int64_t *packed, long count, const th_key_packing *packing);
