/* Reads elements of any layout in order, as contiguous blocks that stay in the L1 cache. */
#pragma once

#include "core/cursor.h"
#include "ops/sort/kernels/keys.h"

enum { TH_SORT_BLOCK = 1024 };

/* Elements that are contiguous from `data`, unless `loop` gives their layout. */
typedef struct {
    th_sort_order order;
    const char *data;
    long count;
    const th_loop *loop;
} th_elements;

/* For a view that is not empty. They come in row-major order, or else in memory order. */
th_elements th_elements_of(th_loop *loop, const th_view *view, bool row_major);

typedef struct {
    const th_elements *from;
    long first, count;  /* of the current block */
    th_key_range range; /* of its keys, if th_read_keys read it */
    long end;
    th_cursor cursor;
    int64_t buffer[TH_SORT_BLOCK];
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

/* The next block's keys, or false at the end. */
static inline bool th_read_keys(th_block_reader *reader, void *keys)
{
    th_sort_order order = reader->from->order;
    const char *block = th_read_block(reader, order.dtype);
    if (block)
        reader->range = TH_WIDEST(th_encode_keys)(order, keys, block, reader->count);
    return block;
}

/* The keys of all the elements, computed in parallel. */
void th_encode_all(void *keys, const th_elements *from);
/* The smallest and the largest key. `sorted` is cleared if they are out of order, unless NULL. */
th_key_range th_range_of_keys(const th_elements *from, bool *sorted);

/* The sorted keys of a sample of `count` contiguous elements. `count` is at most a block. */
void th_sample_keys(void *keys, const th_elements *from, long count);

/* The index of the element with `key` that has `earlier` equal ones before it. `value` gets its
 * bits. If another thread has overwritten it meanwhile, this gives the last element. */
long th_find_key(void *value, const th_elements *from, int64_t key, long earlier);
/* The bits of the first element with `key`, which takes a search only for a zero or a NaN. */
void th_value_of_key(void *value, const th_elements *from, int64_t key);
