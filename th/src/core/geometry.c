#include "core/geometry.h"

th_status th_view_slice(th_view *view, int dim, long start, long length, long step)
{
    th_dim *sliced = &view->dim[dim];
    long skipped, stride;
    if (__builtin_mul_overflow(start, sliced->stride, &skipped) ||
        __builtin_add_overflow(view->offset, skipped, &view->offset))
        return th_fail(TH_EOVERFLOW, "index %ld with stride %ld overflows 64-bit indexing", start,
                       sliced->stride);
    /* A step this large leaves at most one slice, whose stride is never used. */
    if (__builtin_mul_overflow(step, sliced->stride, &stride))
        stride = sliced->stride;
    *sliced = (th_dim){length, stride};
    return TH_OK;
}

static void remove_dim(th_view *view, int dim)
{
    view->rank--;
    for (int d = dim; d < view->rank; d++)
        view->dim[d] = view->dim[d + 1];
}

static th_status insert_dim(th_view *view, int dim, th_dim inserted)
{
    TH_TRY(th_check_rank(view->rank + 1));
    for (int d = view->rank++; d > dim; d--)
        view->dim[d] = view->dim[d - 1];
    view->dim[dim] = inserted;
    return TH_OK;
}

void th_view_select(th_view *view, int dim, long index)
{
    view->offset += index * view->dim[dim].stride;
    remove_dim(view, dim);
}

void th_view_squeeze(th_view *view)
{
    int kept = 0;
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].size != 1)
            view->dim[kept++] = view->dim[d];
    view->rank = kept;
}

/* The stride for a dimension of size 1 placed just outside `inner`. Any would be correct. */
static long stride_outside(th_dim inner)
{
    long stride;
    return __builtin_mul_overflow(inner.size, inner.stride, &stride) ? inner.stride : stride;
}

th_status th_view_unsqueeze(th_view *view, int dim)
{
    return insert_dim(view, dim,
                      (th_dim){1, dim < view->rank ? stride_outside(view->dim[dim]) : 1});
}

th_status th_view_unfold(th_view *view, int dim, long size, long step)
{
    th_dim original = view->dim[dim];
    TH_TRY(th_view_slice(view, dim, 0, (original.size - size) / step + 1, step));
    return insert_dim(view, view->rank, (th_dim){size, original.stride});
}

th_status th_view_diagonal(th_view *view, long offset, int a, int b)
{
    th_dim rows = view->dim[a], columns = view->dim[b], diagonal;
    diagonal.size = th_max(0, offset >= 0 ? th_min(rows.size, columns.size - offset)
                                          : th_min(rows.size + offset, columns.size));
    if (__builtin_add_overflow(rows.stride, columns.stride, &diagonal.stride))
        diagonal.stride = 1; /* possible only with at most one element */
    if (diagonal.size > 0)
        view->offset += offset >= 0 ? offset * columns.stride : -offset * rows.stride;
    remove_dim(view, th_max(a, b));
    remove_dim(view, th_min(a, b));
    return insert_dim(view, view->rank, diagonal);
}

static th_status check_expansion(const th_view *view, const th_view *shape)
{
    int added = shape->rank - view->rank;
    const char *reason = added < 0 ? "the new shape has fewer dimensions" : NULL;
    for (int d = 0; d < shape->rank && !reason; d++) {
        long wanted = shape->dim[d].size, size = d < added ? 1 : view->dim[d - added].size;
        if (wanted == -1 && d < added)
            reason = "a new dimension cannot be -1";
        else if (wanted != -1 && wanted != size && size != 1)
            reason = "only dimensions of size 1 can be broadcast";
    }
    if (reason)
        return th_fail(TH_EVALUE, "cannot expand shape %s to %s: %s", th_view_text(view).str,
                       th_view_text(shape).str, reason);
    return TH_OK;
}

th_status th_view_expand(th_view *view, const th_view *shape)
{
    TH_TRY(check_expansion(view, shape));
    int added = shape->rank - view->rank;
    for (int d = shape->rank - 1; d >= 0; d--) {
        long wanted = shape->dim[d].size;
        th_dim dim = {1, 0};
        if (d >= added)
            dim = view->dim[d - added];
        else if (d + 1 < shape->rank)
            dim.stride = stride_outside(view->dim[d + 1]);
        view->dim[d] = wanted == -1 || wanted == dim.size ? dim : (th_dim){wanted, 0};
    }
    view->rank = shape->rank;
    return TH_OK;
}

static long size_from_end(const th_view *view, int back)
{
    return back <= view->rank ? view->dim[view->rank - back].size : 1;
}

th_status th_shape_broadcast(th_view *shape, const th_view *other)
{
    int rank = th_max(shape->rank, other->rank);
    for (int back = 1; back <= rank; back++) {
        long a = size_from_end(shape, back), b = size_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return th_fail(TH_EVALUE, "shapes %s and %s do not broadcast: %ld does not match %ld",
                           th_view_text(shape).str, th_view_text(other).str, a, b);
    }
    for (int back = 1; back <= rank; back++) {
        long a = size_from_end(shape, back);
        shape->dim[rank - back] = (th_dim){a == 1 ? size_from_end(other, back) : a, 0};
    }
    shape->rank = rank;
    return TH_OK;
}

th_status th_shape_infer(th_view *shape, long count)
{
    th_dim *inferred = NULL;
    long known = 1;
    for (th_dim *dim = shape->dim; dim < shape->dim + shape->rank; dim++) {
        if (dim->size == -1 && !inferred)
            inferred = dim;
        else if (dim->size < 0)
            return th_fail(
                TH_EVALUE,
                "shape %s is invalid: only one size can be -1, and no other can be negative",
                th_view_text(shape).str);
        else if (__builtin_mul_overflow(known, dim->size, &known))
            return th_fail(TH_EOVERFLOW, "shape %s overflows 64-bit indexing",
                           th_view_text(shape).str);
    }
    if (inferred && known == 0 && count == 0)
        return th_fail(TH_EVALUE, "shape %s is ambiguous for 0 elements: the -1 could be anything",
                       th_view_text(shape).str);
    if (inferred ? known == 0 || count % known != 0 : known != count)
        return th_fail(TH_EVALUE, "shape %s is invalid for %ld elements", th_view_text(shape).str,
                       count);
    if (inferred)
        inferred->size = count / known;
    return TH_OK;
}

/* Consumes dimensions from `*end` inwards for as long as they step through memory as one. */
TH_INLINE th_dim merge_inner_dims(const th_view *view, int *end)
{
    if (*end == 0)
        return (th_dim){1, 1};
    th_dim merged = view->dim[--*end];
    for (; *end > 0; --*end) {
        th_dim outer = view->dim[*end - 1];
        if (outer.size != 1 && outer.stride != stride_outside(merged))
            break;
        merged.size *= outer.size;
    }
    return merged;
}

bool th_view_reshape(th_view *shape, const th_view *source)
{
    shape->storage = source->storage;
    shape->offset = source->offset;
    shape->dtype = source->dtype;
    if (th_view_count(source) == 0) {
        if (!th_view_same_shape(shape, source))
            return th_view_pack(shape) == TH_OK;
        th_view_copy(shape, source);
        return true;
    }

    int end = source->rank;
    th_dim merged = merge_inner_dims(source, &end);
    long taken = 1;
    for (int d = shape->rank - 1; d >= 0; d--) {
        th_dim *dim = &shape->dim[d];
        if (taken == merged.size && dim->size != 1) {
            merged = merge_inner_dims(source, &end);
            taken = 1;
        }
        dim->stride = stride_outside((th_dim){taken, merged.stride});
        taken *= dim->size;
        if (taken > merged.size)
            return false;
    }
    return true;
}
