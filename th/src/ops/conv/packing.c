#include "ops/conv/packing.h"

#include <stdlib.h>

static th_window input_window(const th_correlation *problem, int d, long count, bool may_share)
{
    long stride = problem->stride[d], dilation = labs(problem->dilation[d]);
    long taps = problem->weight.size[d], divisor = th_common_divisor(stride, dilation);
    th_window window = {th_lowest_index(problem, d), stride,        dilation, taps,
                        problem->dilation[d] < 0,    .copies = taps};
    long phases = stride / divisor, shift = dilation / divisor, halo = (taps - 1) / phases * shift;
    if (may_share && th_work(phases, count + halo) < th_work(taps, count))
        window.copies = phases, window.shift = shift, window.halo = halo;
    return window;
}

static void reserve_table(th_packer *packer, const th_tiling *tiling, long *scratch)
{
    const th_window *window = packer->window;
    long size = th_item_size(packer->dtype), lanes = th_widest_lanes(packer->dtype);
    long rows = window[TH_DEPTH].copies * window[TH_HEIGHT].copies * window[TH_WIDTH].copies *
                tiling->most[TH_DEPTH] * (tiling->most[TH_HEIGHT] + window[TH_HEIGHT].halo);
    long width = tiling->most[TH_WIDTH] + window[TH_WIDTH].halo;
    /* The last segment is stored as a whole vector. */
    packer->pitch = th_odd_pitch((rows * width + lanes) * size) / size;
    packer->segments_offset =
        th_reserve(scratch, rows * th_ceil_div(width, lanes), sizeof(th_segment));
}

th_packer th_input_packer(const th_correlation *problem, const th_tiling *tiling, long *scratch)
{
    th_packer packer = {problem->dtype, &problem->input, .depth = problem->output.size[TH_DEPTH]};
    bool one_row = tiling->positions == tiling->most[TH_WIDTH];
    for (int d = 0; d < 3; d++)
        packer.window[d] =
            input_window(problem, d, tiling->most[d], d == TH_HEIGHT || (d == TH_WIDTH && one_row));
    reserve_table(&packer, tiling, scratch);
    return packer;
}

th_packer th_output_packer(const th_correlation *problem, const th_tiling *tiling, long *scratch)
{
    th_packer packer = {problem->dtype, &problem->output, .depth = problem->output.size[TH_DEPTH]};
    for (int d = 0; d < 3; d++)
        packer.window[d] = (th_window){.stride = 1, .dilation = 1, .taps = 1, .copies = 1};
    reserve_table(&packer, tiling, scratch);
    return packer;
}

static long source_index(const th_window *window, long copy, long position)
{
    return window->origin + copy * window->dilation + position * window->stride;
}

static long extent(const th_packer *packer, int d)
{
    return packer->box.count[d] + packer->window[d].halo;
}

/* Appends the segments of one copy, which starts at `target` in a packed channel. */
static th_segment *list_copy(th_segment *next, const th_packer *packer, const long *copy,
                             long target)
{
    const th_planes *planes = packer->planes;
    const th_window *window = packer->window;
    const th_box *box = &packer->box;
    const long lanes = th_widest_lanes(packer->dtype), stride = window[TH_WIDTH].stride;
    const long width = extent(packer, TH_WIDTH), first_plane = box->first[TH_DEPTH] % packer->depth;
    const long left = source_index(&window[TH_WIDTH], copy[TH_WIDTH], box->first[TH_WIDTH]);
    const long begin = th_ceil_div(th_max(-left, 0), stride);
    const long end = th_min(width, th_ceil_div(th_max(planes->size[TH_WIDTH] - left, 0), stride));

    for (long row = 0; row < extent(packer, TH_HEIGHT); row++) {
        long y = source_index(&window[TH_HEIGHT], copy[TH_HEIGHT], box->first[TH_HEIGHT] + row);
        for (long p = 0, image = 0, plane = first_plane; p < box->count[TH_DEPTH]; p++) {
            long z = source_index(&window[TH_DEPTH], copy[TH_DEPTH], plane);
            bool inside =
                0 <= z && z < planes->size[TH_DEPTH] && 0 <= y && y < planes->size[TH_HEIGHT];
            for (long x = 0; x < width; x += lanes, next++) {
                long from = th_max(begin - x, 0), to = th_min(end - x, lanes);
                *next = (th_segment){.target = target + x};
                if (!inside || from >= to)
                    continue;
                next->begin = from, next->end = to;
                next->source = image * planes->outer + z * planes->step[TH_DEPTH] +
                               y * planes->step[TH_HEIGHT] +
                               (left + x * stride) * planes->step[TH_WIDTH];
            }
            target += width;
            if (++plane == packer->depth)
                plane = 0, image++;
        }
    }
    return next;
}

static long copy_size(const th_packer *packer)
{
    return extent(packer, TH_DEPTH) * extent(packer, TH_HEIGHT) * extent(packer, TH_WIDTH);
}

bool th_packer_visit(th_packer *packer, const th_box *box, char *scratch)
{
    const th_box last = packer->box;
    packer->box = *box;
    if (last.count[TH_DEPTH] == box->count[TH_DEPTH] &&
        (last.first[TH_DEPTH] - box->first[TH_DEPTH]) % packer->depth == 0 &&
        last.first[TH_HEIGHT] == box->first[TH_HEIGHT] &&
        last.first[TH_WIDTH] == box->first[TH_WIDTH])
        return false;

    const th_window *window = packer->window;
    th_segment *table = (th_segment *)(scratch + packer->segments_offset), *next = table;
    long target = 0;
    for (long z = 0; z < window[TH_DEPTH].copies; z++)
        for (long y = 0; y < window[TH_HEIGHT].copies; y++)
            for (long x = 0; x < window[TH_WIDTH].copies; x++, target += copy_size(packer))
                next = list_copy(next, packer, (long[]){z, y, x}, target);
    packer->segments =
        (th_segments){table, next - table, window[TH_WIDTH].stride * packer->planes->step[TH_WIDTH],
                      packer->planes->channel, packer->pitch};
    return true;
}

void th_find_taps(long *offsets, const th_packer *packer, long channels)
{
    const long steps[] = {0, extent(packer, TH_DEPTH) * extent(packer, TH_WIDTH), 1};
    long count = 1, copy_step = copy_size(packer);
    offsets[0] = 0;
    /* Each dimension repeats the offsets of those inside it. Backwards, so that is in place. */
    for (int d = TH_WIDTH; d >= 0; d--) {
        const th_window *window = &packer->window[d];
        for (long t = window->taps - 1; t >= 0; t--) {
            long tap = window->flipped ? window->taps - 1 - t : t;
            long offset =
                tap % window->copies * copy_step + tap / window->copies * window->shift * steps[d];
            for (long i = 0; i < count; i++)
                offsets[t * count + i] = offsets[i] + offset;
        }
        count *= window->taps;
        copy_step *= window->copies;
    }
    for (long i = count; i < channels * count; i++)
        offsets[i] = offsets[i - count] + packer->pitch;
}

static char *first_image(const th_packer *packer, long group, long channel)
{
    long image = packer->box.first[TH_DEPTH] / packer->depth;
    return th_channel_data(packer->dtype, packer->planes, group, image, channel);
}

void th_pack_channels(char *packed, const th_packer *packer, long group, long first, long count)
{
    TH_WIDEST(th_gather_segments)
    (packer->dtype, packed, first_image(packer, group, first), &packer->segments, count);
}

void th_unpack_channels(char *packed, const th_packer *packer, long group, long first, long count)
{
    TH_WIDEST(th_scatter_segments)
    (packer->dtype, packed, first_image(packer, group, first), &packer->segments, count);
}

void th_add_channels(char *packed, const th_packer *packer, long group, long first, long count)
{
    float *planes = (float *)first_image(packer, group, first);
    TH_WIDEST(th_add_segments)((float *)packed, planes, &packer->segments, count);
}
