#include "ops/index/bitmask.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"
#include "core/cursor.h"
#include "ops/copy/strided_copy.h"
#include "ops/index/kernels/mask.h"

enum { CHUNK = TH_MAX_CARRY, CHUNK_WORDS = CHUNK / TH_WORD_BITS };

static long chunk_count(const th_mask *mask)
{
    return th_ceil_div(mask->elements.count, CHUNK);
}

typedef struct {
    th_mask *mask;
    th_loop loop;
} pack_job;

static void pack_chunks(void *context, long begin, long end)
{
    const pack_job *job = context;
    th_dtype type = job->loop.dtype[0];
    /* Bytes are taken as they are, to find any that is neither 0 nor 1. */
    bool is_byte = th_item_size(type) == 1 && !th_is_floating(type);
    char buffer[CHUNK];
    th_cursor cursor;
    th_cursor_start(&cursor, &job->loop, begin * CHUNK);
    for (long chunk = begin; chunk < end; chunk++) {
        long count = th_min(CHUNK, job->loop.count - chunk * CHUNK);
        const char *bytes = buffer;
        for (long done = 0; done < count;) {
            th_run span = th_cursor_next(&cursor, count - done);
            const char *src = job->loop.data[0] + span.offset;
            if (span.count == count && span.step == 1 && is_byte)
                bytes = src;
            else
                th_copy_1d(is_byte ? TH_Byte : TH_Bool, buffer + done, 1, is_byte ? TH_Byte : type,
                           src, span.step, span.count);
            done += span.count;
        }
        uint8_t largest;
        job->mask->starts[chunk] =
            TH_WIDEST(th_bits_pack)(job->mask->words + chunk * CHUNK_WORDS, &largest, bytes, count);
        if (largest > 1)
            job->mask->invalid_byte = largest;
    }
}

th_status th_mask_read(th_mask *mask, const th_view *view, const th_view *elements)
{
    mask->words = NULL;
    atomic_init(&mask->invalid_byte, 0);
    mask->count = mask->elements.count = 0;
    if (th_view_count(view) == 0)
        return TH_OK;
    pack_job job;
    job.mask = mask;
    th_loop_start(&job.loop, view);
    th_loop_merge(&job.loop);
    th_loop_start(&mask->elements, elements);
    th_loop_merge(&mask->elements);

    long words = th_ceil_div(job.loop.count, TH_WORD_BITS), chunks = chunk_count(mask);
    TH_TRY(th_alloc_array(&mask->words, words + chunks, sizeof(uint64_t)));
    mask->starts = (long *)(mask->words + words);
    th_parallel_for(chunks, th_loop_work(&job.loop), pack_chunks, &job);
    for (long chunk = 0; chunk < chunks; chunk++) {
        long selected = mask->starts[chunk];
        mask->starts[chunk] = mask->count;
        mask->count += selected;
    }
    return TH_OK;
}

/* Lists the selected elements if there are `offsets` to fill, and otherwise moves them. */
typedef struct {
    const th_mask *mask;
    long *offsets;
    long bytes;
    th_places packed;
    bool expanding;
} visit_job;

static void visit_chunks(void *context, long begin, long end)
{
    const visit_job *job = context;
    const th_mask *mask = job->mask;
    long selected = mask->starts[begin], last = th_min(end * CHUNK, mask->elements.count);
    th_cursor cursor;
    th_cursor_start(&cursor, &mask->elements, begin * CHUNK);
    for (th_bits bits = {mask->words, begin * CHUNK, 0}; bits.first < last;
         bits.first += bits.count) {
        th_run span = th_cursor_next(&cursor, last - bits.first);
        bits.count = span.count;
        if (job->offsets) {
            selected +=
                TH_WIDEST(th_bits_list)(job->offsets + selected, &bits, span.offset, span.step);
            continue;
        }
        th_places full = {mask->elements.data[0] + span.offset, span.step, NULL},
                  packed = job->packed;
        packed.data += selected * packed.step;
        selected += TH_WIDEST(th_bits_move)(job->bytes, &full, &packed, &bits, job->expanding);
    }
}

th_status th_mask_list(long **offsets, const th_mask *mask)
{
    TH_TRY(th_alloc_array(offsets, mask->count, sizeof(long)));
    if (mask->count > 0)
        th_parallel_for(chunk_count(mask), mask->elements.count + mask->count * sizeof(long),
                        visit_chunks, &(visit_job){.mask = mask, .offsets = *offsets});
    return TH_OK;
}

typedef struct {
    const th_mask *mask;
    const th_view *shape;
    long *coordinates;
} nonzero_job;

/* A selected element's distance into its chunk is added to the coordinates of the chunk's start. */
static void unravel_chunks(void *context, long begin, long end)
{
    const nonzero_job *job = context;
    const th_mask *mask = job->mask;
    for (long chunk = begin; chunk < end; chunk++) {
        long first = chunk * CHUNK;
        th_bits bits = {mask->words, first, th_min(CHUNK, mask->elements.count - first)};
        int d = job->shape->rank - 1;
        long *digits = job->coordinates + d * mask->count + mask->starts[chunk];
        long selected = TH_WIDEST(th_bits_list)(digits, &bits, d == 0 ? first : 0, 1);
        for (; d > 0 && selected > 0; d--, digits -= mask->count) {
            long size = job->shape->dim[d].size, start = first % size;
            first /= size;
            TH_WIDEST(th_carry)(digits, digits - mask->count, selected, start, size,
                                d == 1 ? first : 0);
        }
    }
}

void th_mask_coordinates(long *coordinates, const th_mask *mask, const th_view *shape)
{
    if (mask->count > 0 && shape->rank > 0)
        th_parallel_for(chunk_count(mask),
                        mask->elements.count / 8 + mask->count * shape->rank * sizeof(long),
                        unravel_chunks, &(nonzero_job){mask, shape, coordinates});
}

void th_mask_move(const th_mask *mask, long bytes, th_places packed, bool expanding, bool threaded)
{
    long work = threaded ? mask->elements.count + 2 * mask->count * bytes : 0;
    th_parallel_for(chunk_count(mask), work, visit_chunks,
                    &(visit_job){mask, NULL, bytes, packed, expanding});
}
