/* Reads columns from rows so narrow that a vector holds whole ones, such as an image's channels. */
#include "base/threads.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/index/advanced_job.h"

enum { BAND = 4096, FEWEST_ROWS = 64 };

typedef struct {
    const th_loop *rows;
    long size, count;
    long offsets[TH_SHUFFLE_BYTES];
    th_shuffle shuffle;
} narrow_job;

static void read_bands(void *context, long begin, long end)
{
    const narrow_job *job = context;
    long pitch = job->shuffle.src_pitch, width = job->shuffle.dst_pitch;
    for (long first = begin * BAND; first < end * BAND; first += BAND) {
        long rows = th_min(BAND, job->rows->count - first);
        char *dst = job->rows->data[TH_PACKED] + first * width,
             *src = job->rows->data[TH_PICKED] + first * pitch;
        long done = TH_BEST(th_shuffle_rows)(dst, src, rows, &job->shuffle);
        for (long i = 0; i < job->count; i++)
            TH_BEST(th_move_blocks)(job->size,
                                    &(th_places){dst + done * width + i * job->size, width, NULL},
                                    &(th_places){src + done * pitch + job->offsets[i], pitch, NULL},
                                    rows - done, false);
    }
}

bool th_pick_narrow(const th_pick_job *pick)
{
    const th_loop *rows = &pick->kept;
    long size = th_item_size(rows->dtype[TH_PICKED]), count = pick->selection->count;
    long pitch = rows->axis->step[TH_PICKED], width = count * size;
    if (pick->writing || rows->rank != 1 || rows->count < FEWEST_ROWS || pitch > TH_SHUFFLE_BYTES ||
        pick->selection->span + size > pitch || width > TH_SHUFFLE_BYTES ||
        rows->axis->step[TH_PACKED] != width ||
        (count > 1 && (pick->packed.rank > 1 || pick->packed.axis->step[0] != size)))
        return false;
    narrow_job job = {rows, size, count, .shuffle = {.dst_pitch = width, .src_pitch = pitch}};
    th_selection_offsets(job.offsets, pick->selection, 0, count);
    for (long byte = 0; byte < width; byte++)
        job.shuffle.order[byte] = job.offsets[byte / size] + byte % size;
    th_parallel_for(th_ceil_div(rows->count, BAND), rows->count * (pitch + width), read_bands,
                    &job);
    return true;
}
