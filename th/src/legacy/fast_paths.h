/* The fast path of small calls: operands that are each one short run of evenly spaced elements.
 * It declines whatever is unusual, and leaves the errors to the general path. */
#pragma once

#include "core/element.h"
#include "core/watch.h"
#include "legacy/kernels/small.h"

typedef struct {
    char *data; /* the first element */
    long step;  /* in elements */
} legacy_run;

#define LEGACY_DENSE(array) ((legacy_run){(char *)(array), 1})

TH_INLINE bool legacy_is_short(long count)
{
    return (unsigned long)count - 1 < TH_LONGEST_SHORT_RUN;
}

/* Such a step cannot overflow in a short run. */
TH_INLINE bool legacy_is_modest(long step)
{
    return step == (int)step;
}

TH_INLINE const th_short_kernels *legacy_short_kernels(th_dtype dtype)
{
    return &TH_WIDEST(th_short)[dtype == TH_Half ? TH_Short : dtype]; /* Half only copies */
}

TH_INLINE th_span legacy_run_span(legacy_run run, long count, long size)
{
    long reach = (count - 1) * run.step * size;
    uintptr_t first = (uintptr_t)run.data;
    return (th_span){first + th_min(reach, 0), first + th_max(reach, 0) + size};
}

TH_INLINE bool legacy_lie_apart(th_span a, th_span b)
{
    return a.end <= b.begin || b.end <= a.begin;
}

/* Whether writing `out` changes no element of `in` that is still to be read. */
TH_INLINE bool legacy_is_safe(legacy_run out, legacy_run in, long count, long size)
{
    uintptr_t distance = (uintptr_t)out.data - (uintptr_t)in.data;
    if (__builtin_constant_p(out.step == 1 && in.step == 1) && out.step == 1 && in.step == 1)
        return distance == 0 || distance + count * size - 1 >= 2UL * count * size - 1;
    if ((distance == 0 && out.step == in.step) ||
        legacy_lie_apart(legacy_run_span(out, count, size), legacy_run_span(in, count, size)))
        return true;
    /* Two rows of a column-major matrix interleave without meeting. */
    long apart = labs((long)distance);
    return out.step == in.step && apart >= size && apart <= (labs(out.step) - 1) * size;
}

/* An input that the operation does not read is given as `out`. */
typedef struct {
    th_short_op op;
    th_dtype dtype;
    long count;
    legacy_run out, a, b;
    int64_t number; /* its bits */
} legacy_short_map;

TH_INLINE bool legacy_can_map(legacy_short_map map)
{
    long size = th_item_size(map.dtype);
    if (TH_UNLIKELY(!legacy_is_short(map.count) || !map.out.data || !map.a.data || !map.b.data ||
                    map.out.step == 0 || !legacy_is_safe(map.out, map.a, map.count, size) ||
                    !legacy_is_safe(map.out, map.b, map.count, size)))
        return false;
    if (map.op == TH_SHORT_DIV && !th_is_floating(map.dtype))
        return !legacy_short_kernels(map.dtype)->has_zero(map.b.data, map.b.step, map.count);
    return map.op != TH_SHORT_DIV_NUMBER || th_is_floating(map.dtype) || map.number != 0;
}

TH_INLINE void legacy_map(legacy_short_map map)
{
    const th_short_kernels *kernels = legacy_short_kernels(map.dtype);
    if (map.out.step == 1 && map.a.step == 1 && map.b.step == 1)
        kernels->dense[map.op](map.out.data, map.a.data, map.b.data, map.count, map.number);
    else
        kernels->strided[map.op](map.out.data, map.a.data, map.b.data, map.count, map.number,
                                 (long[]){map.out.step, map.a.step, map.b.step});
}

TH_INLINE void legacy_note_run(legacy_run run, long count, th_dtype dtype)
{
    long size = th_item_size(dtype);
    if (th_is_watching())
        th_note_strided_write((char *)legacy_run_span(run, count, size).begin, dtype,
                              (th_dim){count, labs(run.step)}, (th_dim){1, 0});
}

/* Says whether it did the work. */
TH_INLINE bool legacy_try_map(legacy_short_map map)
{
    if (!legacy_can_map(map))
        return false;
    legacy_map(map);
    legacy_note_run(map.out, map.count, map.dtype);
    return true;
}

/* The address of a tensor's first element, if the host can read and write `reach` more past it. */
TH_INLINE char *legacy_data_of(const th_tensor *tensor, long size, long reach)
{
    const th_storage *storage = tensor->storage;
    long offset = tensor->storageOffset;
    if (TH_UNLIKELY(!storage || !storage->data || offset < 0 || offset >= storage->size - reach ||
                    th_storage_flags(storage) & (TH_STORAGE_ON_DEVICE | TH_STORAGE_READ_ONLY)))
        return NULL;
    return storage->data + offset * size;
}

/* Gives the count of a tensor that is a short run in row-major order, or else 0. */
TH_INLINE long legacy_run_of(legacy_run *run, const void *any_tensor, th_dtype dtype)
{
    const th_tensor *tensor = any_tensor;
    *run = (legacy_run){NULL, 1};
    if (TH_UNLIKELY(!tensor || tensor->nDimension < 1 || tensor->nDimension > TH_MAX_RANK))
        return 0;
    long count = 1, step = 1;
    for (int d = tensor->nDimension - 1; d >= 0; d--) {
        long size = tensor->size[d], stride = tensor->stride[d];
        if (TH_UNLIKELY(!legacy_is_short(size) || (unsigned long)stride > INT_MAX))
            return 0;
        if (count == 1)
            step = size == 1 ? 1 : stride;
        else if (size != 1 && stride != count * step)
            return 0;
        if (TH_UNLIKELY((count *= size) > TH_LONGEST_SHORT_RUN))
            return 0;
    }
    *run = (legacy_run){legacy_data_of(tensor, th_item_size(dtype), (count - 1) * step), step};
    return run->data ? count : 0;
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
