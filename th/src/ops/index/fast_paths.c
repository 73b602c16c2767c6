#include "ops/index/fast_paths.h"

#include "core/element.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/index/indices.h"

enum { MOST_RANK = 8, MOST_BYTES = 16 << 10 };

static bool list_positions(th_few_picks *picks, const char *positions, long count, long size)
{
    for (long i = 0; i < count; i++) {
        long position = th_load_bits(sizeof(long), positions + i * sizeof(long));
        if (position < -size || position >= size)
            return false;
        picks->rows[i] = position < 0 ? position + size : position;
    }
    picks->count = count;
    return true;
}

static void list_marks(th_few_picks *picks, const char *marks, long count)
{
    long found = 0;
    for (long i = 0; i < count; i++) {
        picks->rows[found] = i;
        found += marks[i] != 0;
    }
    picks->count = found;
}

bool th_list_few(th_few_picks *picks, th_view *result, const th_view *whole, const th_view *index)
{
    bool is_mask = index->dtype == TH_Bool;
    int covered = is_mask ? index->rank : 1;
    long count = th_view_count(index), elements = th_view_count(whole);
    if ((!is_mask && index->dtype != TH_Long) || index->rank == 0 || covered > whole->rank ||
        index->rank + whole->rank > MOST_RANK || count == 0 || count > TH_FEW_PICKS ||
        elements == 0 || !th_view_is_run(index, count) || !th_view_is_run(whole, elements))
        return false;
    for (int d = 0; is_mask && d < covered; d++)
        if (index->dim[d].size != whole->dim[d].size)
            return false;
    if (is_mask)
        list_marks(picks, th_view_data(index), count);
    else if (!list_positions(picks, th_view_data(index), count, whole->dim[0].size))
        return false;

    th_view_init(result, whole->dtype, NULL);
    for (int d = 0; d < (is_mask ? 1 : index->rank); d++)
        result->dim[result->rank++].size = is_mask ? picks->count : index->dim[d].size;
    picks->row_bytes = th_item_size(whole->dtype);
    for (int d = covered; d < whole->rank; d++)
        picks->row_bytes *= result->dim[result->rank++].size = whole->dim[d].size;
    return picks->row_bytes <= MOST_BYTES && picks->row_bytes * picks->count <= MOST_BYTES &&
           th_view_pack(result) == TH_OK;
}

void th_take_few(const th_view *result, const th_view *whole, const th_few_picks *picks)
{
    if (picks->count == 0)
        return;
    long bytes = picks->row_bytes;
    th_bounds any = th_bounds_of(th_view_count(whole), TH_FROM_ZERO);
    TH_BEST(th_move_positioned)(bytes, &(th_places){th_view_data(whole), bytes, picks->rows}, &any,
                                &(th_places){th_view_data(result), bytes, NULL}, picks->count,
                                false, false);
}
