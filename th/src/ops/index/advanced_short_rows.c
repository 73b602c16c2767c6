/* Reads columns from rows so short that a vector holds whole ones, such as an image's channels. */
#include "base/threads.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/index/advanced_job.h"

enum { BAND = 4096, MIN_ROWS = 64 };

typedef struct {
    const th_loop *rows;
    long size, count;
    long offsets[TH_SHUFFLE_BYTES];
    th_shuffle shuffle;
} shuffle_job;

static void read_bands(void *context, long begin, long end)
{
    const shuffle_job *job = context;
    long pitch = job->shuffle.src_pitch, width = job->shuffle.dst_pitch;
    for (long first = begin * BAND; first < end * BAND; first += BAND) {
        long rows = th_min(BAND, job->rows->count - first);
        char *dst = job->rows->data[TH_VALUES] + first * width,
             *src = job->rows->data[TH_INDEXED] + first * pitch;
        long done = TH_BEST(th_shuffle_rows)(dst, src, rows, &job->shuffle);
        for (long i = 0; i < job->count; i++)
            TH_BEST(th_move_blocks)(job->size,
                                    &(th_places){dst + done * width + i * job->size, width, NULL},
                                    &(th_places){src + done * pitch + job->offsets[i], pitch, NULL},
                                    rows - done, false);
    }
}

bool th_try_index_short_rows(const th_pick_job *indexing)
{
    const th_loop *rows = &indexing->kept;
    long size = th_item_size(rows->dtype[TH_INDEXED]), count = indexing->selection->count;
    long pitch = rows->axis->step[TH_INDEXED], width = count * size;
    if (indexing->writing || rows->rank != 1 || rows->count < MIN_ROWS ||
        pitch > TH_SHUFFLE_BYTES || indexing->selection->span + size > pitch ||
        width > TH_SHUFFLE_BYTES || rows->axis->step[TH_VALUES] != width ||
        (count > 1 && (indexing->values.rank > 1 || indexing->values.axis->step[0] != size)))
        return false;
    shuffle_job job = {rows, size, count, .shuffle = {.dst_pitch = width, .src_pitch = pitch}};
    th_selection_offsets(job.offsets, indexing->selection, 0, count);
    for (long byte = 0; byte < width; byte++)
        job.shuffle.order[byte] = job.offsets[byte / size] + byte % size;
    th_parallel_for(th_ceil_div(rows->count, BAND), rows->count * (pitch + width), read_bands,
                    &job);
    return true;
}
