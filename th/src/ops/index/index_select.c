/* index_select and take. */
#include "base/threads.h"
#include "ops/index/index_ops_shared.h"

th_status th_take_slices(const th_view *dst, const th_view *src, th_index index, th_purpose mode)
{
    if (th_view_device(src) && index.kind == TH_POSITIONS)
        return th_move_slices_on_device(src, index, dst, NULL);
    th_selection selection;
    TH_TRY(th_select(&selection, src, &index, 1, mode));
    return th_take_selected(dst, &selection);
}

/* For small contiguous operands. False means that the general path must be taken, if only to report
 * a bad index. */
static bool try_fast_path(const th_view *dst, const th_view *src, th_index index)
{
    const th_view *indices = index.view;
    long count = th_view_count(indices), all = th_view_count(src), size = th_item_size(src->dtype);
    bool flat = index.kind == TH_FLAT_POSITIONS;
    if (index.dim != 0 || index.counting == TH_FROM_ONE || indices->dtype != TH_Long ||
        count == 0 || all == 0 || src->rank == 0 || (indices->rank > 1 && !flat) ||
        th_view_count(dst) > TH_WORK_PER_THREAD / size)
        return false;
    const th_view *operands[] = {dst, src, indices};
    for (int i = 0; i < 3; i++)
        if (!th_view_is_contiguous(operands[i]) || th_view_check_addressable(operands[i]) != TH_OK)
            return false;
    th_bounds bounds = th_bounds_of(flat ? all : src->dim[0].size, index.counting);
    long bytes = all / bounds.size * size;
    th_indexed_blocks rows = {th_view_data(src), bytes, (const long *)th_view_data(indices),
                              bounds.size, bounds.wrap};
    return TH_BEST(th_move_indexed_blocks)(
        bytes, &rows, &(th_places){th_view_data(dst), bytes, NULL}, count, false, false);
}

th_status th_index_select(const th_view *dst, const th_view *src, th_index index, th_purpose mode)
{
    if (mode == TH_FOR_NEW_RESULT && try_fast_path(dst, src, index))
        return TH_OK;
    if (index.kind == TH_FLAT_POSITIONS)
        return th_take_slices(dst, src, index, mode);
    th_view vector, indexed;
    TH_TRY(th_index_as_vector(&vector, &index));
    if (src->rank == 0 && vector.dim[0].size != 1)
        return th_fail(TH_EINDEX, "a 0-dim tensor takes one index, got %ld", vector.dim[0].size);
    return th_take_slices(dst, th_at_least_1d(&indexed, src), index, mode);
}
