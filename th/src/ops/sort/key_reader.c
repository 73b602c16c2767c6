#include "ops/sort/key_reader.h"

#include "base/threads.h"
#include "core/element.h"
#include "ops/copy/strided_copy.h"

th_elements th_elements_of(th_loop *loop, const th_view *view, bool row_major)
{
    th_loop_start(loop, view);
    if (!row_major)
        th_loop_sort(loop);
    th_loop_merge(loop);
    bool contiguous = loop->rank == 0 || th_loop_is_dense(loop, 0);
    return (th_elements){
        {view->dtype, false}, loop->data[0], loop->count, contiguous ? NULL : loop};
}

const char *th_read_block(th_block_reader *reader, th_dtype dtype)
{
    const th_elements *from = reader->from;
    long size = th_item_size(from->order.dtype), to_size = th_item_size(dtype);
    char *buffer = (char *)reader->buffer;
    reader->first += reader->count;
    reader->count = th_min(TH_SORT_BLOCK, reader->end - reader->first);
    if (reader->count == 0)
        return NULL;
    if (!from->loop) {
        if (dtype == from->order.dtype)
            return from->data + reader->first * size;
        th_copy_1d(dtype, buffer, to_size, from->order.dtype, from->data + reader->first * size,
                   size, reader->count);
        return buffer;
    }
    for (long done = 0; done < reader->count;) {
        th_strided_span span = th_cursor_next(&reader->cursor, reader->count - done);
        th_copy_1d(dtype, buffer + done * to_size, to_size, from->order.dtype,
                   from->data + span.offset, span.step, span.count);
        done += span.count;
    }
    return buffer;
}

typedef struct {
    char *keys;
    const th_elements *from;
} encoding;

static void encode_range(void *context, long begin, long end)
{
    const encoding *job = context;
    long size = th_key_size(job->from->order.dtype);
    th_block_reader reader;
    th_start_reading(&reader, job->from, begin, end);
    while (th_read_keys(&reader, job->keys + begin * size))
        begin += reader.count;
}

void th_encode_all(void *keys, const th_elements *from)
{
    long work = from->count * 2 * th_key_size(from->order.dtype);
    th_parallel_for(from->count, work, encode_range, &(encoding){keys, from});
}

th_key_range th_range_of_keys(const th_elements *from, bool *sorted)
{
    long size = th_key_size(from->order.dtype);
    int64_t keys[TH_SORT_BLOCK];
    th_key_range all = {INT64_MAX, INT64_MIN};
    th_block_reader reader;
    for (th_start_reading(&reader, from, 0, from->count); th_read_keys(&reader, keys);) {
        if (sorted && *sorted)
            *sorted = reader.range.low >= all.high &&
                      TH_WIDEST(th_keys_are_sorted)(size, keys, reader.count);
        all =
            (th_key_range){th_min(all.low, reader.range.low), th_max(all.high, reader.range.high)};
    }
    return all;
}

void th_sample_keys(void *keys, const th_elements *from, long count)
{
    long size = th_item_size(from->order.dtype), spacing = from->count / count;
    int64_t elements[TH_SORT_BLOCK];
    for (long i = 0; i < count; i++)
        th_move_element(size, (char *)elements + i * size,
                        from->data + th_sample_index(i, spacing) * size);
    TH_WIDEST(th_encode_keys)(from->order, keys, (char *)elements, count);
    TH_WIDEST(th_quicksort)(th_key_size(from->order.dtype), keys, count);
}

long th_find_key(void *value, const th_elements *from, int64_t key, long earlier)
{
    th_dtype dtype = from->order.dtype;
    long size = th_item_size(dtype);
    int64_t keys[TH_SORT_BLOCK], indices[TH_SORT_BLOCK];
    th_block_reader reader;
    for (th_start_reading(&reader, from, 0, from->count);;) {
        const char *block = th_read_block(&reader, dtype);
        TH_WIDEST(th_encode_keys)(from->order, keys, block, reader.count);
        long found = TH_WIDEST(th_find_in_range)(th_key_size(dtype), indices, (char *)keys,
                                                 reader.count, (th_key_range){key, key}, 0);
        if (earlier < found || reader.first + reader.count == from->count) {
            long at = earlier < found ? indices[earlier] : reader.count - 1;
            th_move_element(size, value, block + at * size);
            return reader.first + at;
        }
        earlier -= found;
    }
}

void th_value_of_key(void *value, const th_elements *from, int64_t key)
{
    int64_t stored;
    th_set_key(th_key_size(from->order.dtype), &stored, 0, key);
    if (!TH_WIDEST(th_decode_keys)(from->order, value, &stored, 1))
        th_find_key(value, from, key, 0);
}
