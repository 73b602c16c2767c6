#include "ops/index/masked.h"

#include "base/memory.h"
#include "core/geometry.h"
#include "ops/copy/copy.h"
#include "ops/index/advanced.h"

enum { SHORT_SLICE = 4 };

static th_status expand_mask(th_view *expanded, const th_view *mask, const th_view *indexed)
{
    th_view_copy(expanded, mask);
    if (th_check_broadcast(mask, indexed) != TH_OK)
        return th_fail(TH_EVALUE, "a mask of shape %s does not broadcast to shape %s",
                       th_view_text(mask).str, th_view_text(indexed).str);
    return th_view_expand(expanded, indexed);
}

th_status th_select_masked(th_selection *selection, const th_view *indexed, const th_view *mask,
                           th_mask_rule rule)
{
    /* A mask is copied in every mode. */
    th_index index = {.kind = TH_MASK, .view = mask};
    TH_TRY(th_select(selection, indexed, &index, 1, TH_FOR_READING));
    int invalid_byte = selection->mask.invalid_byte;
    if (rule == TH_ANY_MASK || invalid_byte == 0)
        return TH_OK;
    th_selection_free(selection);
    return th_fail(TH_EVALUE, "a mask can hold only 0 and 1, got %d", invalid_byte);
}

/* Leaves out the trailing dimensions where a mask is broadcast, so that it selects whole slices. */
static void drop_broadcast_dims(th_view *expanded)
{
    int rank = expanded->rank;
    long slice = 1;
    while (rank > 0 && (expanded->dim[rank - 1].stride == 0 || expanded->dim[rank - 1].size == 1))
        slice *= expanded->dim[--rank].size;
    if (slice >= SHORT_SLICE)
        expanded->rank = rank;
}

th_status th_masked_select(th_view *result, const th_view *src, const th_view *mask)
{
    th_view expanded, dst;
    th_selection selection;
    TH_TRY(expand_mask(&expanded, mask, src));
    drop_broadcast_dims(&expanded);
    TH_TRY(th_select_masked(&selection, src, &expanded, TH_ANY_MASK));
    th_status status = th_empty_like(&dst, &selection.shape, src->dtype);
    if (status != TH_OK) {
        th_selection_free(&selection);
        return status;
    }
    status = th_take_selected(&dst, &selection);
    if (status == TH_OK)
        th_view_of_storage(result, src->dtype, dst.storage);
    else
        th_storage_release(dst.storage);
    return status;
}

th_status th_nonzero(th_view *result, const th_view *mask)
{
    th_mask bitmask;
    ptrdiff_t count;
    TH_TRY(th_view_check_on_host(mask));
    TH_TRY(th_mask_read(&bitmask, mask, mask));
    th_view_init(result, TH_Long, NULL);
    result->rank = 2;
    result->dim[0] = (th_dim){bitmask.count, 1};
    result->dim[1] = (th_dim){mask->rank, th_max(bitmask.count, 1)};
    th_status status = th_count_bytes(&count, bitmask.count, th_max(mask->rank, 1));
    if (status == TH_OK)
        status = th_storage_new(&result->storage, TH_Long, mask->rank ? count : 0);
    if (status == TH_OK)
        th_mask_coordinates((long *)result->storage->data, &bitmask, mask);
    th_free(bitmask.words);
    return status;
}

th_status th_masked_fill(const th_view *dst, const th_view *mask, const void *value,
                         th_mask_rule rule)
{
    th_storage storage = th_storage_wrap(value, 1);
    th_view indexed, expanded, scalar;
    th_view_init(&scalar, dst->dtype, &storage);
    th_view_copy(&indexed, dst);
    TH_TRY(expand_mask(&expanded, mask, dst));
    /* Any order will do, so take that of the memory. */
    for (int next = 1; next < indexed.rank; next++)
        for (int d = next; d > 0 && indexed.dim[d - 1].stride < indexed.dim[d].stride; d--) {
            th_view_transpose(&indexed, d - 1, d);
            th_view_transpose(&expanded, d - 1, d);
        }
    drop_broadcast_dims(&expanded);
    th_selection selection;
    TH_TRY(th_select_masked(&selection, &indexed, &expanded, rule));
    return th_put_selected(&selection, &scalar, TH_OVERWRITE);
}

/* Makes `first` the first elements of `src` in the selection's shape. They may be a copy in
 * `storage`, whose data must be freed. */
static th_status take_first(th_view *first, th_storage *storage, const th_view *src,
                            const th_selection *selection)
{
    long count = th_view_count(&selection->shape), available = th_view_count(src);
    if (count > available)
        return th_fail(TH_EVALUE, "the mask selects %ld elements, but the source has only %ld",
                       count, available);
    th_view_copy(first, src);
    if (!th_view_is_contiguous(src) && count > 0) {
        for (long each = available, d = 0; each > count; d++) {
            each /= first->dim[d].size;
            first->dim[d].size = th_ceil_div(count, each);
        }
        storage->size = th_view_count(first);
        TH_TRY(th_copy_to_new_buffer(&storage->data, src->dtype, first));
        th_view_init(first, src->dtype, storage);
    }
    first->rank = selection->shape.rank;
    memcpy(first->dim, selection->shape.dim, first->rank * sizeof(th_dim));
    return th_view_pack(first);
}

th_status th_masked_scatter(const th_view *dst, const th_view *mask, const th_view *src,
                            th_mask_rule rule)
{
    th_view expanded, first;
    th_selection selection;
    TH_TRY(th_view_check_on_host(src));
    TH_TRY(expand_mask(&expanded, mask, dst));
    drop_broadcast_dims(&expanded);
    TH_TRY(th_select_masked(&selection, dst, &expanded, rule));
    th_storage copy = th_storage_wrap(NULL, 0);
    th_status status = take_first(&first, &copy, src, &selection);
    if (status == TH_OK)
        status = th_put_selected(&selection, &first, TH_OVERWRITE);
    else
        th_selection_free(&selection);
    th_free(copy.data);
    return status;
}
