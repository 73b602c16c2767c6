/* index_add, index_copy and index_fill. */
#include "base/memory.h"
#include "core/device.h"
#include "ops/copy/copy.h"
#include "ops/index/index_ops_shared.h"

enum { MANY_INDICES = 16 << 10, MIN_INDICES_PER_ELEMENT = 16 };

static TH_NOINLINE th_status put(const th_view *dst, th_index index, const th_view *src,
                                 th_update update, th_purpose mode)
{
    th_selection selection;
    TH_TRY(th_select(&selection, dst, &index, 1, mode));
    return th_put_selected(&selection, src, update);
}

/* A copy of a small vector costs less than a pass to check many indices. So this updates a copy,
 * and writes it back on success. */
static th_status put_via_copy(const th_view *dst, th_index index, const th_view *src,
                              th_update update)
{
    th_storage storage = th_storage_over(NULL, th_view_count(dst));
    TH_TRY(th_copy_out(&storage.data, dst->dtype, dst));
    th_view copy;
    th_view_of_storage(&copy, dst->dtype, &storage);
    th_status status = put(&copy, index, src, update, TH_FOR_NEW_RESULT);
    if (status == TH_OK)
        status = th_copy_paired(dst, &copy);
    th_free(storage.data);
    return status;
}

th_status th_put_slices(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    if (th_view_device(dst))
        return th_move_slices_on_device(dst, index, src, &update);
    long count = th_view_count(index.view);
    if (update.operation == TH_UPDATE_ADD && dst->rank == 1 && count >= MANY_INDICES &&
        dst->dim[0].size <= count / MIN_INDICES_PER_ELEMENT)
        return put_via_copy(dst, index, src, update);
    return put(dst, index, src, update, TH_FOR_WRITING);
}

th_status th_index_update(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    th_view vector, indexed, slices;
    TH_TRY(th_index_as_vector(&vector, &index));
    TH_TRY(th_check_device(src, th_view_device(dst)));
    th_at_least_1d(&indexed, dst);
    th_at_least_1d(&slices, src);
    bool matches = slices.rank == indexed.rank;
    for (int d = 0; d < indexed.rank && matches; d++)
        matches = slices.dim[d].size == (d == index.dim ? vector.dim[0].size : indexed.dim[d].size);
    if (!matches)
        return th_fail(
            TH_EVALUE, "a source of shape %s is not %ld slices along dimension %d of shape %s",
            th_view_text(src).str, vector.dim[0].size, index.shown_dim, th_view_text(dst).str);
    return th_put_slices(&indexed, index, &slices, update);
}

th_status th_index_fill(const th_view *dst, th_index index, const void *value)
{
    th_storage storage = th_storage_over(value, 1);
    th_view vector, indexed, scalar;
    th_view_init(&scalar, dst->dtype, &storage);
    TH_TRY(th_index_as_vector(&vector, &index));
    return th_put_slices(th_at_least_1d(&indexed, dst), index, &scalar, TH_OVERWRITE);
}
