/* Chooses how to sort a slice, and splits a long one among threads. */
#include "base/threads.h"
#include "ops/sort/packed_keys.h"

enum { MIN_PARALLEL_COUNT = 1 << 13, MAX_CHUNKS = 256, CHUNKS_PER_THREAD = 8, WORK_PER_KEY = 64 };

/* Keys are partitioned into chunks, which threads then sort independently. */
typedef struct {
    long size;
    char *keys;
    th_packed_sort *sort; /* or NULL for plain keys */
    long max_length;      /* of a chunk that needs no partition */
    long edge[2 * MAX_CHUNKS + 1];
} chunk_job;

/* Each chunk lies between even edges, and its partition point goes to the odd one. */
static void partition_chunks(void *context, long begin, long end)
{
    chunk_job *job = context;
    const th_key_packing *packing = job->sort ? &job->sort->packing : NULL;
    int64_t tie_mask = packing && packing->dropped_bits ? th_index_mask(packing) : 0;
    for (long *edge = job->edge + 2 * begin; begin < end; begin++, edge += 2) {
        edge[1] = edge[0];
        if (edge[2] - edge[0] > job->max_length)
            edge[1] += TH_WIDEST(th_partition_at_median)(job->size, job->keys + edge[0] * job->size,
                                                         edge[2] - edge[0], tie_mask);
    }
}

static void sort_chunks(void *context, long begin, long end)
{
    chunk_job *job = context;
    for (const long *edge = job->edge + begin; begin < end; begin++, edge++) {
        TH_WIDEST(th_quicksort)(job->size, job->keys + edge[0] * job->size, edge[1] - edge[0]);
        if (job->sort)
            th_finish_packed_sort(job->sort, edge[0], edge[1]);
    }
}

void th_parallel_sort(long size, char *keys, long count, th_packed_sort *sort)
{
    long threads = count < MIN_PARALLEL_COUNT ? 1 : th_thread_count(), chunks = 1;
    long wanted = threads == 1 ? 1 : th_min(CHUNKS_PER_THREAD * threads, MAX_CHUNKS);
    chunk_job job;
    job.size = size;
    job.keys = keys;
    job.sort = sort;
    job.edge[0] = 0;
    job.edge[1] = count;
    job.max_length = wanted == 1 ? count : th_max(count / wanted, MIN_PARALLEL_COUNT / 4);
    for (; chunks < wanted; chunks *= 2) {
        for (long i = chunks; i > 0; i--)
            job.edge[2 * i] = job.edge[i];
        th_parallel_for(chunks, count * 2 * size, partition_chunks, &job);
    }
    if (chunks == 1)
        sort_chunks(&job, 0, 1);
    else
        th_parallel_for(chunks, count * WORK_PER_KEY, sort_chunks, &job);
}

static void pack_range(void *context, long begin, long end)
{
    const th_packed_sort *job = context;
    const th_elements *src = &job->slice->src;
    long size = th_key_size(src->order.dtype);
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    for (th_start_reading(&reader, src, begin, end); th_read_keys(&reader, keys);) {
        int64_t *packed = job->slice->indices + reader.first;
        TH_WIDEST(th_pack_keys)(size, packed, keys, reader.count, &job->packing, reader.first);
    }
}

static void copy_sorted(void *context, long begin, long end)
{
    const th_sort_slice *slice = context;
    long size = th_item_size(slice->src.order.dtype);
    for (long i = begin; i < end; i++)
        slice->indices[i] = i;
    if (slice->values)
        memcpy(slice->values + begin * size, slice->src.data + begin * size, (end - begin) * size);
}

static TH_NOINLINE void sort_long_slice(const th_sort_slice *slice)
{
    long count = slice->src.count, size = th_key_size(slice->src.order.dtype);
    long work = count * (8 + size);
    bool sorted = true;
    th_key_range range = th_range_of_keys(&slice->src, &sorted);
    if (sorted) {
        th_parallel_for(count, work, copy_sorted, (void *)slice);
        return;
    }
    th_packed_sort job = {slice, th_packing_for(range, count)};
    if (th_counting_sort(&job, range))
        return;
    th_parallel_for(count, work, pack_range, &job);
    th_parallel_sort(8, (char *)slice->indices, count, &job);
}

void th_stable_sort(const th_sort_slice *slice)
{
    long count = slice->src.count, size = th_key_size(slice->src.order.dtype);
    if (count > TH_SORT_BLOCK) {
        sort_long_slice(slice);
        return;
    }
    int64_t keys[TH_SORT_BLOCK];
    th_key_range range = TH_WIDEST(th_encode_keys)(slice->src.order, keys, slice->src.data, count);
    th_packed_sort job = {slice, th_packing_for(range, count)};
    TH_WIDEST(th_pack_keys)(size, slice->indices, keys, count, &job.packing, 0);
    TH_WIDEST(th_quicksort)(8, (char *)slice->indices, count);
    th_finish_packed_sort(&job, 0, count);
}

void th_sort_selected(const th_sort_slice *slice)
{
    int64_t largest = th_max_key(th_key_size(slice->src.order.dtype));
    th_packed_sort job = {slice,
                          th_packing_for((th_key_range){~largest, largest}, slice->src.count)};
    th_repack_keys(&slice->src, slice->indices, slice->results, &job.packing);
    th_parallel_sort(8, (char *)slice->indices, slice->results, &job);
}
