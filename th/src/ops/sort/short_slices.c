/* Sorts short slices a group at a time, since one alone would not fill a vector. */
#include "core/element.h"
#include "core/parallel.h"
#include "ops/sort/kernels/rank_sort.h"
#include "ops/sort/slices.h"

enum { GROUP = TH_RANK_SORT_SLICES, GROUPS_PER_TILE = 16, WORK_PER_ELEMENT = 16 };

typedef struct {
    const th_sort_slices *slices;
    const th_slice_method *method;
} group_job;

static long count_numbers(th_dtype dtype, const void *keys, long column, long length)
{
    long numbers = 0;
    for (long i = 0; i < length; i++)
        numbers += !th_is_nan_key(dtype, th_key_at(th_key_size(dtype), keys, i * GROUP + column));
    return numbers;
}

TH_INLINE void sort_group(long size, const group_job *job, char *const *data, long count)
{
    const th_sort_slices *slices = job->slices;
    th_axis along = slices->along, across = slices->loop.axis[0];
    th_sort_order order = {slices->loop.dtype[TH_SOURCE], job->method->descending};
    long results = slices->results;
    int64_t keys[TH_RANK_SORT_MAX_LENGTH * GROUP], memory[TH_RANK_SORT_MAX_LENGTH * GROUP];
    uint8_t indices[TH_RANK_SORT_MAX_LENGTH * GROUP];
    char *elements = (char *)memory;

    if (count < GROUP)
        memset(elements, 0, along.size * GROUP * size);
    for (long i = 0; i < along.size; i++) {
        const char *src = data[TH_SOURCE] + i * along.step[TH_SOURCE];
#pragma GCC unroll 4
        for (long column = 0; column < count; column++)
            th_move_element(size, elements + (i * GROUP + column) * size,
                            src + column * across.step[TH_SOURCE]);
    }
    th_key_range range = TH_WIDEST(th_encode_keys)(order, keys, elements, along.size * GROUP);
    TH_WIDEST(th_rank_sort)(th_key_size(order.dtype), indices, keys, along.size);

    uint8_t *kept = indices + job->method->first_rank * GROUP;
    bool skips_nan = job->method->skips_nan;
    if ((job->method->propagates_nan || skips_nan) && th_is_nan_key(order.dtype, range.high))
        for (long column = 0; column < count; column++) {
            long numbers = count_numbers(order.dtype, keys, column, along.size);
            long rank = numbers == along.size ? job->method->first_rank
                        : skips_nan           ? (numbers - 1) / 2
                                              : numbers;
            kept[column] = indices[rank * GROUP + column];
        }

    bool has_values = slices->loop.operands > TH_VALUES;
    for (long r = 0; r < results; r++, kept += GROUP) {
        char *dst = data[TH_INDICES] + r * along.step[TH_INDICES];
#pragma GCC unroll 4
        for (long column = 0; column < count; column++)
            *(int64_t *)(dst + column * across.step[TH_INDICES]) = kept[column];
        if (!has_values)
            continue;
        char *value = data[TH_VALUES] + r * along.step[TH_VALUES];
#pragma GCC unroll 4
        for (long column = 0; column < count; column++)
            th_move_element(size, value + column * across.step[TH_VALUES],
                            elements + (kept[column] * GROUP + column) * size);
    }
}

static void sort_tile(void *context, char *const *data, th_tile tile)
{
    const group_job *job = context;
    const th_loop *loop = &job->slices->loop;
    char *group[TH_MAX_OPERANDS] = {0};
    for (long first = 0; first < tile.columns; first += GROUP) {
        for (int i = 0; i < loop->operands; i++)
            group[i] = data[i] + first * loop->axis[0].step[i];
        TH_WITH_REAL_SIZE(th_item_size(loop->dtype[TH_SOURCE]),
                          sort_group(SIZE, job, group, th_min(GROUP, tile.columns - first)));
    }
}

bool th_sort_short_slices(th_sort_slices *slices, const th_slice_method *method)
{
    th_loop *loop = &slices->loop;
    int across = loop->axis[0].size < GROUP && loop->axis[1].size > loop->axis[0].size;
    th_axis grouped = loop->axis[across];
    if (slices->along.size > TH_RANK_SORT_MAX_LENGTH || grouped.size < GROUP / 2)
        return false;
    loop->axis[across] = loop->axis[0];
    loop->axis[0] = grouped;
    long work = th_work(loop->count * slices->along.size, WORK_PER_ELEMENT);
    th_parallel_tiles(loop, (th_tile){GROUP * GROUPS_PER_TILE, 1}, work, sort_tile,
                      &(group_job){slices, method});
    return true;
}
