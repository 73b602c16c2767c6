/* Orders short lines a group at a time, since one alone would not fill a vector. */
#include "base/threads.h"
#include "core/element.h"
#include "ops/sort/kernels/rank_sort.h"
#include "ops/sort/slices.h"

enum { GROUP = TH_RANKED_LINES, GROUPS_PER_TILE = 16, WORK_PER_ELEMENT = 16 };

typedef struct {
    const th_lines *lines;
    const th_line_method *method;
    th_tile tile;
} group_job;

/* The rank of the first NaN in a column of keys, or `otherwise`. */
static long rank_of_nan(th_dtype dtype, const void *keys, long column, long length, long otherwise)
{
    long numbers = 0;
    for (long i = 0; i < length; i++)
        numbers += !th_is_nan_key(dtype, th_word_at(th_key_size(dtype), keys, i * GROUP + column));
    return numbers < length ? numbers : otherwise;
}

TH_INLINE void order_group(long size, const group_job *job, char *const *data, long count)
{
    const th_lines *lines = job->lines;
    th_axis along = lines->along, across = lines->loop.axis[0];
    th_order order = {lines->loop.dtype[TH_SOURCE], job->method->descending};
    long results = lines->results;
    int64_t keys[TH_LONGEST_RANKED * GROUP], memory[TH_LONGEST_RANKED * GROUP];
    uint8_t positions[TH_LONGEST_RANKED * GROUP];
    char *elements = (char *)memory;

    if (count < GROUP)
        memset(elements, 0, along.size * GROUP * size);
    for (long i = 0; i < along.size; i++) {
        const char *src = data[TH_SOURCE] + i * along.step[TH_SOURCE];
#pragma GCC unroll 4
        for (long line = 0; line < count; line++)
            th_move_element(size, elements + (i * GROUP + line) * size,
                            src + line * across.step[TH_SOURCE]);
    }
    th_span span = TH_WIDEST(th_encode_keys)(order, keys, elements, along.size * GROUP);
    TH_WIDEST(th_rank_columns)(th_key_size(order.dtype), positions, keys, along.size);

    uint8_t *kept = positions + job->method->first_rank * GROUP;
    if (job->method->nan_wins && th_is_nan_key(order.dtype, span.high))
        for (long line = 0; line < count; line++) {
            long rank = rank_of_nan(order.dtype, keys, line, along.size, job->method->first_rank);
            kept[line] = positions[rank * GROUP + line];
        }

    bool has_values = lines->loop.operands > TH_VALUES;
    for (long r = 0; r < results; r++, kept += GROUP) {
        char *index = data[TH_INDICES] + r * along.step[TH_INDICES];
#pragma GCC unroll 4
        for (long line = 0; line < count; line++)
            *(int64_t *)(index + line * across.step[TH_INDICES]) = kept[line];
        if (!has_values)
            continue;
        char *value = data[TH_VALUES] + r * along.step[TH_VALUES];
#pragma GCC unroll 4
        for (long line = 0; line < count; line++)
            th_move_element(size, value + line * across.step[TH_VALUES],
                            elements + (kept[line] * GROUP + line) * size);
    }
}

static void order_tile(void *context, char *const *data, th_tile tile)
{
    const group_job *job = context;
    const th_loop *loop = &job->lines->loop;
    char *group[TH_MAX_OPERANDS] = {0};
    for (long first = 0; first < tile.columns; first += GROUP) {
        for (int i = 0; i < loop->operands; i++)
            group[i] = data[i] + first * loop->axis[0].step[i];
        TH_WITH_SIZE(th_item_size(loop->dtype[TH_SOURCE]),
                     order_group(SIZE, job, group, th_min(GROUP, tile.columns - first)));
    }
}

static void order_tiles(void *context, long begin, long end)
{
    const group_job *job = context;
    th_loop_visit(&job->lines->loop, job->tile, begin, end, order_tile, context);
}

bool th_order_short_lines(th_lines *lines, const th_line_method *method)
{
    th_loop *loop = &lines->loop;
    int across = loop->axis[0].size < GROUP && loop->axis[1].size > loop->axis[0].size;
    th_axis grouped = loop->axis[across];
    if (lines->along.size > TH_LONGEST_RANKED || grouped.size < GROUP / 2)
        return false;
    loop->axis[across] = loop->axis[0];
    loop->axis[0] = grouped;
    group_job job = {lines, method, {GROUP * GROUPS_PER_TILE, 1}};
    long elements = th_min(loop->count * lines->along.size, LONG_MAX / WORK_PER_ELEMENT);
    th_parallel_for(th_loop_tile_count(loop, job.tile), elements * WORK_PER_ELEMENT, order_tiles,
                    &job);
    return true;
}
