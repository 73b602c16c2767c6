/* A view is a tensor's metadata as a plain value on the stack. Operations edit one freely and
 * commit it to a tensor last, so a failed call changes nothing. */
#pragma once

#include "core/storage.h"

/* A view takes 2 KB, so that every call fits a thread stack of 128 KB. */
enum { TH_MAX_RANK = 128 };

typedef struct {
    long size;
    long stride; /* in elements */
} th_dim;

/* Only the first `rank` dimensions are meaningful; copy one with th_view_copy. Rank 0 is a scalar,
 * and any size may be 0. */
typedef struct {
    th_storage *storage; /* borrowed, and possibly NULL */
    ptrdiff_t offset;
    th_dtype dtype;
    int rank;
    th_dim dim[TH_MAX_RANK];
} th_view;

static inline void th_view_init(th_view *view, th_dtype dtype, th_storage *storage)
{
    view->storage = storage;
    view->offset = 0;
    view->dtype = dtype;
    view->rank = 0;
}

/* A whole storage as one dimension. */
static inline void th_view_of_storage(th_view *view, th_dtype dtype, th_storage *storage)
{
    th_view_init(view, dtype, storage);
    view->rank = 1;
    view->dim[0] = (th_dim){storage ? storage->size : 0, 1};
}

static inline void th_view_copy(th_view *to, const th_view *from)
{
    memcpy(to, from, offsetof(th_view, dim) + from->rank * sizeof(th_dim));
}

/* For a view that has been measured, as that of any tensor has. */
static inline long th_view_count(const th_view *view)
{
    unsigned long count = 1;
    for (int d = 0; d < view->rank; d++)
        count *= view->dim[d].size;
    return count;
}

/* For a view with elements, whose bounds have been checked. */
static inline char *th_view_data(const th_view *view)
{
    return view->storage->data + view->offset * th_item_size(view->dtype);
}

/* Likewise. Only a mapped file or borrowed bytes can be otherwise. */
static inline bool th_view_is_aligned(const th_view *view)
{
    return !((uintptr_t)view->storage->data & (th_item_size(view->dtype) - 1));
}

static inline th_device *th_view_device(const th_view *view)
{
    return th_storage_device(view->storage);
}

/* Whether `count` elements from the view's offset on are in bounds, and in the host's memory. */
TH_INLINE bool th_view_in_bounds(const th_view *view, long count)
{
    const th_storage *storage = view->storage;
    return storage && storage->data && view->offset >= 0 && view->offset <= storage->size - count &&
           !th_storage_device(storage);
}

/* For fast paths: whether its `count` elements, at least one, are contiguous, in bounds and in the
 * host's memory. */
TH_INLINE bool th_view_is_host_span(const th_view *view, long count)
{
    long expected = 1;
    for (int d = view->rank - 1; d >= 0; expected *= view->dim[d--].size)
        if (view->dim[d].stride != expected && view->dim[d].size != 1)
            return false;
    return th_view_in_bounds(view, count);
}

TH_ENGINE th_status th_check_rank(long rank);

TH_ENGINE __attribute__((cold)) th_status th_view_invalid(const th_view *view, bool negative);

/* Checks that nothing is negative and nothing overflows. `extent` is the storage size that the view
 * needs: one past its last element, or 0 if it has none. */
static inline th_status th_view_measure(const th_view *view, ptrdiff_t *extent)
{
    long count = 1, last = view->offset, signs = view->offset;
    bool overflow = false, empty = false;
    for (int d = 0; d < view->rank; d++) {
        long size = view->dim[d].size, stride = view->dim[d].stride, span;
        signs |= size | stride;
        /* The other dimensions of an empty tensor can still be indexed, so they count. */
        if (size <= 0) {
            empty = true;
            continue;
        }
        overflow |= __builtin_mul_overflow(count, size, &count);
        overflow |= __builtin_mul_overflow(size - 1, stride, &span);
        overflow |= __builtin_add_overflow(last, span, &last);
    }
    *extent = empty || last == LONG_MAX ? 0 : last + 1;
    if (TH_UNLIKELY(signs < 0 || overflow || last == LONG_MAX))
        return th_view_invalid(view, signs < 0);
    return TH_OK;
}

/* The bounds check. It comes before every read or write, since a storage may shrink. */
TH_ENGINE th_status th_view_check_bounds(const th_view *view);

/* That, and that the memory is the host's. So code that has no GPU kernel refuses a GPU tensor. */
TH_ENGINE th_status th_view_check_on_host(const th_view *view);

/* That, and aligned elements too, as code outside the engine needs. */
TH_ENGINE th_status th_view_check_addressable(const th_view *view);

/* Comes before every write. th_check_no_internal_overlap includes it. */
TH_ENGINE th_status th_view_check_writable(const th_view *view);

/* Sets each negative stride to what a row-major layout would give it. */
TH_ENGINE th_status th_view_complete_strides(th_view *view);
/* Row-major strides throughout. */
TH_ENGINE th_status th_view_pack(th_view *view);
/* Non-overlapping and dense strides, in the order of the present ones. */
TH_ENGINE th_status th_view_pack_in_order(th_view *view);

TH_ENGINE bool th_view_is_contiguous(const th_view *view);
TH_ENGINE bool th_view_same_shape(const th_view *a, const th_view *b);
/* The same storage, offset, sizes and strides. */
TH_ENGINE bool th_view_same(const th_view *a, const th_view *b);

/* The shape and the strides as Python tuples, for messages. */
THDescBuff th_view_text(const th_view *view);
THDescBuff th_view_strides_text(const th_view *view);
/* `count` numbers, `step` apart, between `open` and `close`; cut short if they do not fit. */
THDescBuff th_format_longs(const char *open, const long *numbers, long count, long step,
                           const char *separator, const char *close);
