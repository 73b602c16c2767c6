/* Distributes packed keys into buckets by their highest bits, keeping their order. A bucket that
 * gets only one distinct key is then sorted already. */
#include "base/threads.h"
#include "ops/sort/packed_keys.h"

enum {
    BUCKET_BITS = 11,
    COUNTERS = 4096,  /* for all the chunks together */
    MIN_BUCKETS = 16, /* which keeps the chunks' counters a cache line apart */
    ELEMENTS_PER_BUCKET = 4,
    MIN_SAMPLED_COUNT = 1 << 14,
    SAMPLES = 128,
    FEW_DISTINCT_SAMPLES = 40,
    WORK_PER_ELEMENT = 16,
};

typedef struct {
    th_packed_sort *sort;
    long buckets; /* a power of two */
    int shift;    /* from a packed key to its bucket */
    long chunks;
    bool scatters; /* or still counting */
    _Alignas(TH_CACHE_LINE) long next[COUNTERS];
} bucket_job;

static void visit_chunk(bucket_job *job, long chunk)
{
    const th_elements *src = &job->sort->slice->src;
    long chunk_size = th_ceil_div(src->count, job->chunks), last = src->count - 1;
    long *next = job->next + chunk * job->buckets, bucket_mask = job->buckets - 1;
    int64_t keys[TH_SORT_BLOCK], packed[TH_SORT_BLOCK], *dst = job->sort->slice->indices;
    int shift = job->shift;
    th_block_reader reader;
    th_start_reading(&reader, src, th_min(chunk * chunk_size, src->count),
                     th_min((chunk + 1) * chunk_size, src->count));
    while (th_read_keys(&reader, keys)) {
        long count = reader.count;
        TH_WIDEST(th_pack_keys)
        (th_key_size(src->order.dtype), packed, keys, count, &job->sort->packing, reader.first);
        if (job->scatters) {
#pragma GCC unroll 4
            for (long i = 0; i < count; i++) {
                int64_t key = packed[i];
                dst[th_min(next[key >> shift & bucket_mask]++, last)] = key;
            }
        } else {
#pragma GCC unroll 4
            for (long i = 0; i < count; i++)
                next[packed[i] >> shift & bucket_mask]++;
        }
    }
}

static void visit_chunks(void *context, long begin, long end)
{
    for (; begin < end; begin++)
        visit_chunk(context, begin);
}

static void distribute(bucket_job *job, long work)
{
    memset(job->next, 0, job->chunks * job->buckets * sizeof *job->next);
    job->scatters = false;
    th_parallel_for(job->chunks, work, visit_chunks, job);
    for (long bucket = 0, total = 0; bucket < job->buckets; bucket++)
        for (long chunk = 0; chunk < job->chunks; chunk++) {
            long *next = &job->next[chunk * job->buckets + bucket];
            total += *next;
            *next = total - *next;
        }
    job->scatters = true;
    th_parallel_for(job->chunks, work, visit_chunks, job);
}

static void finish_buckets(void *context, long bucket, long end_bucket)
{
    const bucket_job *job = context;
    const th_sort_slice *slice = job->sort->slice;
    const long *ends = job->next + (job->chunks - 1) * job->buckets;
    for (; bucket < end_bucket; bucket++) {
        long begin = bucket ? ends[bucket - 1] : 0, end = th_min(ends[bucket], slice->src.count);
        if (begin >= end)
            continue;
        if (!TH_WIDEST(th_keys_are_sorted)(8, slice->indices + begin, end - begin))
            TH_WIDEST(th_quicksort)(8, (char *)(slice->indices + begin), end - begin);
        th_finish_packed_sort(job->sort, begin, end);
    }
}

static bool has_few_distinct_keys(const th_elements *src)
{
    int64_t keys[SAMPLES];
    if (src->count < MIN_SAMPLED_COUNT)
        return false;
    th_sample_keys(keys, src, SAMPLES);
    return TH_WIDEST(th_count_key_changes)(th_key_size(src->order.dtype), keys, SAMPLES) <
           FEW_DISTINCT_SAMPLES;
}

bool th_counting_sort(th_packed_sort *sort, th_key_range keys)
{
    const th_elements *src = &sort->slice->src;
    int key_bits = th_bit_length((uint64_t)keys.high - keys.low) - sort->packing.dropped_bits;
    int bucket_bits = th_min(key_bits, BUCKET_BITS);
    bool exact = bucket_bits == key_bits && !sort->packing.dropped_bits;
    if (src->count >> bucket_bits < ELEMENTS_PER_BUCKET || !(exact || has_few_distinct_keys(src)))
        return false;

    long work = src->count * WORK_PER_ELEMENT;
    bucket_job job;
    job.sort = sort;
    job.buckets = th_max(1L << bucket_bits, MIN_BUCKETS);
    job.shift = sort->packing.index_bits + key_bits - bucket_bits;
    job.chunks = th_min(th_min(th_thread_count(), COUNTERS / job.buckets),
                        th_ceil_div(work, TH_WORK_PER_THREAD));
    distribute(&job, work);
    if (exact)
        th_parallel_for(src->count, work, th_write_results, sort);
    else
        th_parallel_for(job.buckets, work, finish_buckets, &job);
    return true;
}
