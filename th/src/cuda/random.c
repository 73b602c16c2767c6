/* Launches device/random.cuh. */
#include "cuda/backend.h"
#include "ops/random/sampling.h"

static int write_source(char *source, size_t capacity, const th_cuda_spec *spec)
{
    return snprintf(source, capacity,
                    "#include \"random.cuh\"\n"
                    "KERNEL(th_cuda_random_job job, OffsetCalculator<%s, %d> indexer)\n"
                    "{ fill_random<%s, %s>(job, indexer); }\n",
                    th_cuda_index_type(spec), spec->ranks[0], spec->text,
                    th_cuda_type(spec->types[0]));
}

th_status th_cuda_random(th_device *device, const th_loop *loop, const th_random_source *source,
                         bool permutes)
{
    static const char *const distributions[] = {
        [TH_UNIFORM] = "UNIFORM",         [TH_NORMAL] = "NORMAL",   [TH_LOG_NORMAL] = "LOG_NORMAL",
        [TH_EXPONENTIAL] = "EXPONENTIAL", [TH_CAUCHY] = "CAUCHY",   [TH_GEOMETRIC] = "GEOMETRIC",
        [TH_BERNOULLI] = "BERNOULLI",     [TH_INTEGER] = "INTEGER", [TH_ANY_INTEGER] = "INTEGER",
    };
    th_cuda_indexer indexer;
    th_cuda_indexer_of(&indexer, loop, 0);
    th_cuda_spec spec = {write_source,
                         permutes ? "PERMUTATION" : distributions[source->distribution],
                         .types = {loop->dtype[0]}, .ranks = {indexer.rank}, .wide = indexer.wide};
    th_cuda_random_job job = {loop->count, loop->data[0], source->seed, source->turn,
                              source->a,   source->b,     source->low,  source->range};
    if (source->distribution == TH_ANY_INTEGER)
        job.range = th_integer_range(loop->dtype[0], 63);
    return th_cuda_launch(th_gpu_of(device), &spec, th_ceil_div(loop->count, 2 * TH_CUDA_THREADS),
                          1, (void *[]){&job, indexer.axis});
}
