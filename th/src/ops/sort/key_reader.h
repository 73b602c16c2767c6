/* Reads elements of any layout in order, as dense blocks that stay in the first-level cache. */
#pragma once

#include "core/cursor.h"
#include "ops/sort/kernels/keys.h"

enum { TH_ORDER_BLOCK = 1024 };

/* Elements that are dense from `data`, unless `loop` lays them out. */
typedef struct {
    th_order order;
    const char *data;
    long count;
    const th_loop *loop;
} th_elements;

/* For a view with elements. They come in row-major order, or else in the quickest. */
th_elements th_elements_of(th_loop *loop, const th_view *view, bool row_major);

typedef struct {
    const th_elements *from;
    long first, count; /* of the present block */
    long end;
    th_cursor cursor;
    int64_t buffer[TH_ORDER_BLOCK];
} th_block_reader;

static inline void th_start_reading(th_block_reader *reader, const th_elements *from, long begin,
                                    long end)
{
    reader->from = from;
    reader->first = begin;
    reader->count = 0;
    reader->end = end;
    if (from->loop)
        th_cursor_start(&reader->cursor, from->loop, begin);
}

/* The next block as `dtype`, at any alignment, or NULL at the end. Only the last block is short. */
const char *th_read_block(th_block_reader *reader, th_dtype dtype);

/* The next block's keys and their span, or false at the end. */
static inline bool th_read_keys(th_block_reader *reader, void *keys, th_span *span)
{
    th_order order = reader->from->order;
    const char *block = th_read_block(reader, order.dtype);
    if (block)
        *span = TH_WIDEST(th_encode_keys)(order, keys, block, reader->count);
    return block;
}

/* The keys of all the elements. Many threads may work on it. */
void th_encode_all(void *keys, const th_elements *from);
/* The smallest and the largest key. */
th_span th_span_of_keys(const th_elements *from);

/* The sorted keys of `count` dense elements from all over, and at most a block of them. */
void th_sample_keys(void *keys, const th_elements *from, long count);

/* The position of the element with `key` that has `earlier` such before it. `value` gets its bits.
 * If another thread has taken it away meanwhile, this gives the last element. */
long th_find_key(void *value, const th_elements *from, int64_t key, long earlier);
/* The bits of the first element with `key`, which takes a search only for a zero or a NaN. */
void th_value_of_key(void *value, const th_elements *from, int64_t key);
