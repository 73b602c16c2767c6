#include "ops/index/masked.h"

#include "base/memory.h"
#include "core/geometry.h"
#include "ops/copy/copy.h"
#include "ops/index/advanced.h"

enum { SHORT_LINE = 4 };

static th_status expand_mask(th_view *flags, const th_view *mask, const th_view *whole)
{
    th_view_copy(flags, mask);
    if (th_check_broadcast(mask, whole) != TH_OK)
        return th_fail(TH_EVALUE, "a mask of size %s does not broadcast to size %s",
                       th_view_text(mask).str, th_view_text(whole).str);
    return th_view_expand(flags, whole);
}

th_status th_select_marked(th_selection *selection, const th_view *whole, const th_view *flags,
                           th_flag_rule rule)
{
    /* A mask is copied whatever the purpose. */
    th_index marks = {.kind = TH_MASK, .view = flags};
    TH_TRY(th_select(selection, whole, &marks, 1, TH_FOR_READING));
    int stray = selection->mask.stray;
    if (rule == TH_ANY_FLAGS || stray == 0)
        return TH_OK;
    th_selection_free(selection);
    return th_fail(TH_EVALUE, "a mask can hold only 0 and 1, got %d", stray);
}

/* Leaves out the last dimensions where a mask only repeats, so that it marks whole lines. */
static void drop_repeating_tail(th_view *flags)
{
    int rank = flags->rank;
    long line = 1;
    while (rank > 0 && (flags->dim[rank - 1].stride == 0 || flags->dim[rank - 1].size == 1))
        line *= flags->dim[--rank].size;
    if (line >= SHORT_LINE)
        flags->rank = rank;
}

th_status th_masked_select(th_view *result, const th_view *src, const th_view *mask)
{
    th_view flags, packed;
    th_selection selection;
    TH_TRY(expand_mask(&flags, mask, src));
    drop_repeating_tail(&flags);
    TH_TRY(th_select_marked(&selection, src, &flags, TH_ANY_FLAGS));
    th_view_copy(&packed, &selection.shape);
    packed.offset = 0;
    th_status status = th_view_pack(&packed);
    if (status == TH_OK)
        status = th_storage_new(&packed.storage, src->dtype, th_view_count(&packed));
    if (status != TH_OK) {
        th_selection_free(&selection);
        return status;
    }
    status = th_take_selected(&packed, &selection);
    if (status == TH_OK)
        th_view_of_storage(result, src->dtype, packed.storage);
    else
        th_storage_release(packed.storage);
    return status;
}

th_status th_nonzero(th_view *result, const th_view *mask)
{
    th_mask marks;
    ptrdiff_t count;
    TH_TRY(th_view_check_reach(mask));
    TH_TRY(th_mask_read(&marks, mask, mask));
    th_view_init(result, TH_Long, NULL);
    result->rank = 2;
    result->dim[0] = (th_dim){marks.count, 1};
    result->dim[1] = (th_dim){mask->rank, th_max(marks.count, 1)};
    th_status status = th_count_bytes(&count, marks.count, th_max(mask->rank, 1));
    if (status == TH_OK)
        status = th_storage_new(&result->storage, TH_Long, mask->rank ? count : 0);
    if (status == TH_OK)
        th_mask_coordinates((long *)result->storage->data, &marks, mask);
    th_free(marks.words);
    return status;
}

th_status th_masked_fill(const th_view *dst, const th_view *mask, const void *value,
                         th_flag_rule rule)
{
    th_storage storage = th_storage_over(value, 1);
    th_view whole, flags, number;
    th_view_init(&number, dst->dtype, &storage);
    th_view_copy(&whole, dst);
    TH_TRY(expand_mask(&flags, mask, dst));
    /* Any order will do, so take that of the memory. */
    for (int next = 1; next < whole.rank; next++)
        for (int d = next; d > 0 && whole.dim[d - 1].stride < whole.dim[d].stride; d--) {
            th_view_transpose(&whole, d - 1, d);
            th_view_transpose(&flags, d - 1, d);
        }
    drop_repeating_tail(&flags);
    th_selection selection;
    TH_TRY(th_select_marked(&selection, &whole, &flags, rule));
    return th_put_selected(&selection, &number, TH_OVERWRITE);
}

/* Makes `first` the first elements of `src` in the selection's shape. They may be a copy in
 * `storage`, whose data must be freed. */
static th_status take_first(th_view *first, th_storage *storage, const th_view *src,
                            const th_selection *selection)
{
    long count = th_view_count(&selection->shape), available = th_view_count(src);
    if (count > available)
        return th_fail(TH_EVALUE, "the mask marks %ld elements, but the source has only %ld", count,
                       available);
    th_view_copy(first, src);
    if (!th_view_is_contiguous(src) && count > 0) {
        for (long each = available, d = 0; each > count; d++) {
            each /= first->dim[d].size;
            first->dim[d].size = th_ceil_div(count, each);
        }
        storage->size = th_view_count(first);
        TH_TRY(th_copy_out(&storage->data, src->dtype, first));
        th_view_init(first, src->dtype, storage);
    }
    first->rank = selection->shape.rank;
    memcpy(first->dim, selection->shape.dim, first->rank * sizeof(th_dim));
    return th_view_pack(first);
}

th_status th_masked_scatter(const th_view *dst, const th_view *mask, const th_view *src,
                            th_flag_rule rule)
{
    th_view flags, first;
    th_selection selection;
    TH_TRY(th_view_check_reach(src));
    TH_TRY(expand_mask(&flags, mask, dst));
    drop_repeating_tail(&flags);
    TH_TRY(th_select_marked(&selection, dst, &flags, rule));
    th_storage copy = th_storage_over(NULL, 0);
    th_status status = take_first(&first, &copy, src, &selection);
    if (status == TH_OK)
        status = th_put_selected(&selection, &first, TH_OVERWRITE);
    else
        th_selection_free(&selection);
    th_free(copy.data);
    return status;
}
