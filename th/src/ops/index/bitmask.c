#include "ops/index/bitmask.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"
#include "core/cursor.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/index/kernels/mask.h"

enum { CHUNK = TH_MOST_CARRIED, CHUNK_WORDS = CHUNK / TH_WORD_BITS };

static long chunk_count(const th_mask *mask)
{
    return th_ceil_div(mask->cells.count, CHUNK);
}

typedef struct {
    th_mask *mask;
    th_loop flags;
} packing;

static void pack_chunks(void *context, long begin, long end)
{
    const packing *job = context;
    th_dtype type = job->flags.dtype[0];
    long size = th_item_size(type);
    char buffer[CHUNK];
    th_cursor cursor;
    th_cursor_start(&cursor, &job->flags, begin * CHUNK);
    for (long chunk = begin; chunk < end; chunk++) {
        long count = th_min(CHUNK, job->flags.count - chunk * CHUNK);
        const char *bytes = buffer;
        for (long done = 0; done < count;) {
            th_run run = th_cursor_next(&cursor, count - done);
            const char *flags = job->flags.data[0] + run.offset;
            if (run.count == count && run.step == 1 && size == 1)
                bytes = flags;
            else if (size == 1)
                TH_BEST(th_gather)(1, buffer + done, flags, run.step, run.count);
            else if (run.step == size)
                TH_BEST(th_convert)(TH_Bool, buffer + done, type, flags, run.count, NULL);
            else
                TH_BEST(th_convert_strided)(TH_Bool, buffer + done, 1, type, flags, run.step,
                                            run.count);
            done += run.count;
        }
        uint8_t largest;
        job->mask->starts[chunk] =
            TH_WIDEST(th_bits_pack)(job->mask->words + chunk * CHUNK_WORDS, &largest, bytes, count);
        if (largest > 1)
            job->mask->stray = largest;
    }
}

th_status th_mask_read(th_mask *mask, const th_view *flags, const th_view *cells)
{
    mask->words = NULL;
    atomic_init(&mask->stray, 0);
    mask->count = mask->cells.count = 0;
    if (th_view_count(flags) == 0)
        return TH_OK;
    packing job;
    job.mask = mask;
    th_loop_start(&job.flags, flags);
    th_loop_merge(&job.flags);
    th_loop_start(&mask->cells, cells);
    th_loop_merge(&mask->cells);

    long words = th_ceil_div(job.flags.count, TH_WORD_BITS), chunks = chunk_count(mask);
    TH_TRY(th_alloc_array(&mask->words, words + chunks, sizeof(uint64_t)));
    mask->starts = (long *)(mask->words + words);
    th_parallel_for(chunks, th_loop_work(&job.flags), pack_chunks, &job);
    for (long chunk = 0; chunk < chunks; chunk++) {
        long marked = mask->starts[chunk];
        mask->starts[chunk] = mask->count;
        mask->count += marked;
    }
    return TH_OK;
}

/* Lists the marked cells if there are `offsets` to fill, and otherwise moves them. */
typedef struct {
    const th_mask *mask;
    long *offsets;
    long bytes;
    th_places packed;
    bool spreading;
} visit;

static void visit_chunks(void *context, long begin, long end)
{
    const visit *job = context;
    const th_mask *mask = job->mask;
    long marked = mask->starts[begin], last = th_min(end * CHUNK, mask->cells.count);
    th_cursor cursor;
    th_cursor_start(&cursor, &mask->cells, begin * CHUNK);
    for (th_bits bits = {mask->words, begin * CHUNK, 0}; bits.first < last;
         bits.first += bits.count) {
        th_run run = th_cursor_next(&cursor, last - bits.first);
        bits.count = run.count;
        if (job->offsets) {
            marked += TH_WIDEST(th_bits_list)(job->offsets + marked, &bits, run.offset, run.step);
            continue;
        }
        th_places spread = {mask->cells.data[0] + run.offset, run.step, NULL}, packed = job->packed;
        packed.data += marked * packed.step;
        marked += TH_WIDEST(th_bits_move)(job->bytes, &spread, &packed, &bits, job->spreading);
    }
}

th_status th_mask_list(long **offsets, const th_mask *mask)
{
    TH_TRY(th_alloc_array(offsets, mask->count, sizeof(long)));
    if (mask->count > 0)
        th_parallel_for(chunk_count(mask), mask->cells.count + mask->count * sizeof(long),
                        visit_chunks, &(visit){.mask = mask, .offsets = *offsets});
    return TH_OK;
}

typedef struct {
    const th_mask *mask;
    const th_view *shape;
    long *coordinates;
} survey;

/* A marked cell's distance into its chunk is added to the coordinates of the chunk's start. */
static void survey_chunks(void *context, long begin, long end)
{
    const survey *job = context;
    const th_mask *mask = job->mask;
    for (long chunk = begin; chunk < end; chunk++) {
        long first = chunk * CHUNK;
        th_bits bits = {mask->words, first, th_min(CHUNK, mask->cells.count - first)};
        int d = job->shape->rank - 1;
        long *digits = job->coordinates + d * mask->count + mask->starts[chunk];
        long marked = TH_WIDEST(th_bits_list)(digits, &bits, d == 0 ? first : 0, 1);
        for (; d > 0 && marked > 0; d--, digits -= mask->count) {
            long size = job->shape->dim[d].size, start = first % size;
            first /= size;
            TH_WIDEST(th_carry)(digits, digits - mask->count, marked, start, size,
                                d == 1 ? first : 0);
        }
    }
}

void th_mask_coordinates(long *coordinates, const th_mask *mask, const th_view *shape)
{
    if (mask->count > 0 && shape->rank > 0)
        th_parallel_for(chunk_count(mask),
                        mask->cells.count / 8 + mask->count * shape->rank * sizeof(long),
                        survey_chunks, &(survey){mask, shape, coordinates});
}

void th_mask_move(const th_mask *mask, long bytes, th_places packed, bool spreading, bool threaded)
{
    long work = threaded ? mask->cells.count + 2 * mask->count * bytes : 0;
    th_parallel_for(chunk_count(mask), work, visit_chunks,
                    &(visit){mask, NULL, bytes, packed, spreading});
}
