#include "core/view.h"

#include "core/device.h"

THDescBuff th_format_longs(const char *open, const long *numbers, long count, long step,
                           const char *separator, const char *close)
{
    THDescBuff text = {""};
    long capacity = sizeof text.str;
    long used = snprintf(text.str, capacity, "%s", open);
    for (long i = 0; i < count && used < capacity; i++)
        used += snprintf(text.str + used, capacity - used, "%s%ld", i ? separator : "",
                         numbers[i * step]);

    long closing = strlen(close) + 1;
    if (used + closing <= capacity)
        strcpy(text.str + used, close);
    else
        snprintf(text.str + capacity - closing - 3, closing + 3, "...%s", close);
    return text;
}

static THDescBuff tuple_of(const long *first, int rank)
{
    return th_format_longs("(", first, rank, 2, ", ", rank == 1 ? ",)" : ")");
}

THDescBuff th_view_text(const th_view *view)
{
    return tuple_of((const long *)view->dim, view->rank);
}

THDescBuff th_view_strides_text(const th_view *view)
{
    return tuple_of((const long *)view->dim + 1, view->rank);
}

th_status th_check_rank(long rank)
{
    if (rank < 0 || rank > TH_MAX_RANK)
        return th_fail(TH_EVALUE, "a tensor has 0 to %d dimensions, got %ld", TH_MAX_RANK, rank);
    return TH_OK;
}

th_status th_view_invalid(const th_view *view, bool negative)
{
    return th_fail(negative ? TH_EVALUE : TH_EOVERFLOW,
                   "a tensor of shape %s with strides %s at offset %td %s", th_view_text(view).str,
                   th_view_strides_text(view).str, view->offset,
                   negative ? "is invalid: none of these may be negative"
                            : "overflows 64-bit indexing");
}

th_status th_view_check_bounds(const th_view *view)
{
    ptrdiff_t extent;
    TH_TRY(th_view_measure(view, &extent));
    ptrdiff_t available = view->storage && view->storage->data ? view->storage->size : 0;
    if (TH_UNLIKELY(extent > available))
        return th_fail(TH_EVALUE,
                       "a tensor of shape %s with strides %s at offset %td is out of bounds: it "
                       "needs a storage of %td elements, but its storage has %td",
                       th_view_text(view).str, th_view_strides_text(view).str, view->offset, extent,
                       available);
    return TH_OK;
}

th_status th_view_check_on_host(const th_view *view)
{
    if (th_view_device(view))
        return th_fail(TH_EHOST_ONLY,
                       "there is no GPU kernel for this, and the tensor is on %s; move it with "
                       "cpu() first",
                       th_view_device(view)->name);
    return th_view_check_bounds(view);
}

th_status th_view_check_addressable(const th_view *view)
{
    TH_TRY(th_view_check_on_host(view));
    if (th_view_count(view) > 0 &&
        (uintptr_t)th_view_data(view) % th_item_size(th_to_real(view->dtype)) != 0)
        return th_fail(TH_EVALUE,
                       "the data at %p is misaligned for pyth.%s; clone() the tensor first",
                       (void *)th_view_data(view), th_dtypes[view->dtype].name);
    return TH_OK;
}

th_status th_view_check_writable(const th_view *view)
{
    if (th_storage_is_read_only(view->storage))
        return th_fail(TH_EVALUE,
                       "cannot write to a tensor of shape %s: its memory is read-only; clone() it "
                       "first",
                       th_view_text(view).str);
    return TH_OK;
}

static th_status too_many_elements(const th_view *view)
{
    return th_fail(TH_EOVERFLOW, "a tensor of shape %s overflows 64-bit indexing",
                   th_view_text(view).str);
}

th_status th_view_complete_strides(th_view *view)
{
    for (int d = view->rank - 1; d >= 0; d--) {
        th_dim *dim = &view->dim[d];
        if (dim->stride >= 0)
            continue;
        dim->stride = 1;
        if (d + 1 < view->rank &&
            __builtin_mul_overflow(th_max(dim[1].size, 1), dim[1].stride, &dim->stride))
            return too_many_elements(view);
    }
    return TH_OK;
}

th_status th_view_pack(th_view *view)
{
    for (int d = 0; d < view->rank; d++)
        view->dim[d].stride = -1;
    return th_view_complete_strides(view);
}

/* Positive if `a` belongs outside `b`. A stride of 0 says nothing about order. */
static int compare_dims(th_dim a, th_dim b)
{
    if (a.stride == 0 || b.stride == 0)
        return 0;
    if (a.stride != b.stride)
        return a.stride > b.stride ? 1 : -1;
    return a.size > b.size;
}

/* Lists the dimensions from the innermost out. Those whose order is ambiguous do not move. */
static void order_dims(const th_view *view, short *order)
{
    for (int placed = 0; placed < view->rank; placed++) {
        short moved = view->rank - 1 - placed;
        int hole = placed;
        for (int i = placed - 1; i >= 0; i--) {
            int comparison = compare_dims(view->dim[order[i]], view->dim[moved]);
            if (comparison < 0)
                break;
            if (comparison > 0) {
                order[hole] = order[i];
                hole = i;
            }
        }
        order[hole] = moved;
    }
}

static bool is_packed(const th_view *view, const short *order)
{
    unsigned long expected = 1;
    for (int i = 0; i < view->rank; i++) {
        th_dim dim = view->dim[order ? order[i] : view->rank - 1 - i];
        if (dim.size != 1 && dim.stride != (long)expected)
            return th_view_count(view) == 0;
        expected *= dim.size;
    }
    return true;
}

bool th_view_is_contiguous(const th_view *view)
{
    return is_packed(view, NULL);
}

th_status th_view_pack_in_order(th_view *view)
{
    if (th_view_is_contiguous(view))
        return TH_OK;
    short order[TH_MAX_RANK];
    order_dims(view, order);
    if (is_packed(view, order))
        return TH_OK;

    long stride = 1;
    for (int i = 0; i < view->rank; i++) {
        view->dim[order[i]].stride = stride;
        if (__builtin_mul_overflow(stride, view->dim[order[i]].size, &stride))
            return too_many_elements(view);
    }
    return TH_OK;
}

bool th_view_same_shape(const th_view *a, const th_view *b)
{
    if (a->rank != b->rank)
        return false;
    for (int d = 0; d < a->rank; d++)
        if (a->dim[d].size != b->dim[d].size)
            return false;
    return true;
}

bool th_view_same(const th_view *a, const th_view *b)
{
    return a->storage == b->storage && a->offset == b->offset && a->rank == b->rank &&
           memcmp(a->dim, b->dim, a->rank * sizeof(th_dim)) == 0;
}
