#include "ops/index/fast_paths.h"

#include "core/element.h"
#include "ops/copy/kernels/blocks.h"

enum { MAX_RANK = 8, MAX_BYTES = 16 << 10 };

static bool list_indices(th_few_picks *list, const char *indices, long count, long size)
{
    for (long i = 0; i < count; i++) {
        long index = th_load_bits(sizeof(long), indices + i * sizeof(long));
        if (index < -size || index >= size)
            return false;
        list->rows[i] = index < 0 ? index + size : index;
    }
    list->count = count;
    return true;
}

static void list_mask(th_few_picks *list, const char *mask, long count)
{
    long found = 0;
    for (long i = 0; i < count; i++) {
        list->rows[found] = i;
        found += mask[i] != 0;
    }
    list->count = found;
}

bool th_list_few(th_few_picks *list, th_view *result, const th_view *indexed, const th_view *index)
{
    bool is_mask = index->dtype == TH_Bool;
    int covered = is_mask ? index->rank : 1;
    long count = th_view_count(index), elements = th_view_count(indexed);
    if ((!is_mask && index->dtype != TH_Long) || index->rank == 0 || covered > indexed->rank ||
        index->rank + indexed->rank > MAX_RANK || count == 0 || count > TH_MAX_LISTED_ROWS ||
        elements == 0 || !th_view_is_run(index, count) || !th_view_is_run(indexed, elements))
        return false;
    for (int d = 0; is_mask && d < covered; d++)
        if (index->dim[d].size != indexed->dim[d].size)
            return false;
    if (is_mask)
        list_mask(list, th_view_data(index), count);
    else if (!list_indices(list, th_view_data(index), count, indexed->dim[0].size))
        return false;

    th_view_init(result, indexed->dtype, NULL);
    for (int d = 0; d < (is_mask ? 1 : index->rank); d++)
        result->dim[result->rank++].size = is_mask ? list->count : index->dim[d].size;
    list->row_bytes = th_item_size(indexed->dtype);
    for (int d = covered; d < indexed->rank; d++)
        list->row_bytes *= result->dim[result->rank++].size = indexed->dim[d].size;
    return list->row_bytes <= MAX_BYTES && list->row_bytes * list->count <= MAX_BYTES &&
           th_view_pack(result) == TH_OK;
}

void th_take_few(const th_view *result, const th_view *indexed, const th_few_picks *list)
{
    if (list->count == 0)
        return;
    long bytes = list->row_bytes;
    th_indexed_blocks rows = {th_view_data(indexed), bytes, list->rows, th_view_count(indexed), 0};
    TH_BEST(th_move_indexed_blocks)(bytes, &rows, &(th_places){th_view_data(result), bytes, NULL},
                                    list->count, false, false);
}
