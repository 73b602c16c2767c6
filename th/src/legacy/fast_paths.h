/* The fast path of small calls, whose operands are each one short span of evenly spaced elements.
 * It leaves unusual cases and all errors to the general path. */
#pragma once

#include "core/element.h"
#include "core/write_tracking.h"
#include "legacy/kernels/small.h"

typedef struct {
    char *data; /* the first element */
    long step;  /* in elements */
} legacy_span;

#define LEGACY_DENSE(array) ((legacy_span){(char *)(array), 1})

TH_INLINE bool legacy_is_small(long count)
{
    return (unsigned long)count - 1 < TH_MAX_SMALL_SPAN;
}

TH_INLINE const th_small_kernels *legacy_small_kernels(th_dtype dtype)
{
    return &TH_WIDEST(th_small)[dtype == TH_Half ? TH_Short : dtype]; /* Half only copies */
}

TH_INLINE th_span legacy_span_bytes(legacy_span span, long count, long size)
{
    long last = (count - 1) * span.step * size;
    uintptr_t first = (uintptr_t)span.data;
    return (th_span){first + th_min(last, 0), first + th_max(last, 0) + size};
}

TH_INLINE bool legacy_are_disjoint(th_span a, th_span b)
{
    return a.end <= b.begin || b.end <= a.begin;
}

/* Whether writing `out` changes no element of `in` that is still to be read. */
TH_INLINE bool legacy_overlap_is_safe(legacy_span out, legacy_span in, long count, long size)
{
    uintptr_t distance = (uintptr_t)out.data - (uintptr_t)in.data;
    if (__builtin_constant_p(out.step == 1 && in.step == 1) && out.step == 1 && in.step == 1)
        return distance == 0 || distance + count * size - 1 >= 2UL * count * size - 1;
    if ((distance == 0 && out.step == in.step) ||
        legacy_are_disjoint(legacy_span_bytes(out, count, size),
                            legacy_span_bytes(in, count, size)))
        return true;
    /* Two rows of a column-major matrix interleave without overlapping. */
    long apart = labs((long)distance);
    return out.step == in.step && apart >= size && apart <= (labs(out.step) - 1) * size;
}

/* An input that the operation does not read is given as `out`. */
typedef struct {
    th_small_op op;
    th_dtype dtype;
    long count;
    legacy_span out, a, b;
    int64_t number; /* its bits */
} legacy_small_map;

TH_INLINE bool legacy_can_map(legacy_small_map map)
{
    long size = th_item_size(map.dtype);
    if (TH_UNLIKELY(!legacy_is_small(map.count) || !map.out.data || !map.a.data || !map.b.data ||
                    map.out.step == 0 || !legacy_overlap_is_safe(map.out, map.a, map.count, size) ||
                    !legacy_overlap_is_safe(map.out, map.b, map.count, size)))
        return false;
    if (map.op == TH_SMALL_DIV && !th_is_floating(map.dtype))
        return !legacy_small_kernels(map.dtype)->has_zero(map.b.data, map.b.step, map.count);
    return map.op != TH_SMALL_DIV_SCALAR || th_is_floating(map.dtype) || map.number != 0;
}

TH_INLINE void legacy_map(legacy_small_map map)
{
    const th_small_kernels *kernels = legacy_small_kernels(map.dtype);
    if (map.out.step == 1 && map.a.step == 1 && map.b.step == 1)
        kernels->dense[map.op](map.out.data, map.a.data, map.b.data, map.count, map.number);
    else
        kernels->strided[map.op](map.out.data, map.a.data, map.b.data, map.count, map.number,
                                 (long[]){map.out.step, map.a.step, map.b.step});
}

TH_INLINE void legacy_track_span(legacy_span span, long count, th_dtype dtype)
{
    long size = th_item_size(dtype);
    if (th_is_tracking())
        th_track_strided_write((char *)legacy_span_bytes(span, count, size).begin, dtype,
                               (th_dim){count, labs(span.step)}, (th_dim){1, 0});
}

/* Returns whether it did the work. */
TH_INLINE bool legacy_try_map(legacy_small_map map)
{
    if (!legacy_can_map(map))
        return false;
    legacy_map(map);
    legacy_track_span(map.out, map.count, map.dtype);
    return true;
}

/* The address of a tensor's first element, if the host can write up to `last` elements past it. */
TH_INLINE char *legacy_data_of(const th_tensor *tensor, long size, long last)
{
    const th_storage *storage = tensor->storage;
    long offset = tensor->storageOffset;
    if (TH_UNLIKELY(!storage || !storage->data || offset < 0 || offset >= storage->size - last ||
                    th_storage_flags(storage) & (TH_STORAGE_ON_DEVICE | TH_STORAGE_READ_ONLY)))
        return NULL;
    return storage->data + offset * size;
}

/* Returns the count of a tensor that is one small span in row-major order, or else 0. */
TH_INLINE long legacy_span_of(legacy_span *span, const void *any_tensor, th_dtype dtype)
{
    const th_tensor *tensor = any_tensor;
    *span = (legacy_span){NULL, 1};
    if (TH_UNLIKELY(!tensor || tensor->nDimension < 1 || tensor->nDimension > TH_MAX_RANK))
        return 0;
    long count = 1, step = 1;
    for (int d = tensor->nDimension - 1; d >= 0; d--) {
        long size = tensor->size[d], stride = tensor->stride[d];
        if (TH_UNLIKELY(!legacy_is_small(size) || (unsigned long)stride > INT_MAX))
            return 0;
        if (count == 1)
            step = size == 1 ? 1 : stride;
        else if (size != 1 && stride != count * step)
            return 0;
        if (TH_UNLIKELY((count *= size) > TH_MAX_SMALL_SPAN))
            return 0;
    }
    *span = (legacy_span){legacy_data_of(tensor, th_item_size(dtype), (count - 1) * step), step};
    return span->data ? count : 0;
}

TH_INLINE bool legacy_same_sizes(const th_tensor *a, const th_tensor *b)
{
    if (a->nDimension != b->nDimension)
        return false;
    for (int d = 0; d < a->nDimension; d++)
        if (a->size[d] != b->size[d])
            return false;
    return true;
}
