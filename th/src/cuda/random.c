/* Launches device/random.cuh. */
#include "cuda/work.h"
#include "ops/random/sampling.h"

static int write_source(char *source, size_t room, const th_cuda_recipe *recipe)
{
    return snprintf(
        source, room,
        "#include \"random.cuh\"\n"
        "KERNEL(th_cuda_random_job job, Walk<%s, %d> walk) { draw<%s, %s>(job, walk); }\n",
        th_cuda_index_type(recipe), recipe->ranks[0], recipe->text, th_cuda_type(recipe->types[0]));
}

th_status th_cuda_draw(th_device *device, const th_loop *loop, const th_source *source,
                       bool permutes)
{
    static const char *const laws[] = {
        [TH_UNIFORM] = "UNIFORM",         [TH_NORMAL] = "NORMAL",   [TH_LOG_NORMAL] = "LOG_NORMAL",
        [TH_EXPONENTIAL] = "EXPONENTIAL", [TH_CAUCHY] = "CAUCHY",   [TH_GEOMETRIC] = "GEOMETRIC",
        [TH_BERNOULLI] = "BERNOULLI",     [TH_INTEGER] = "INTEGER", [TH_ANY_INTEGER] = "INTEGER",
    };
    th_cuda_walk walk;
    th_cuda_walk_of(&walk, loop, 0);
    th_cuda_recipe recipe = {write_source, permutes ? "ORDER" : laws[source->law],
                             .types = {loop->dtype[0]}, .ranks = {walk.rank}, .wide = walk.wide};
    th_cuda_random_job job = {loop->count, loop->data[0], source->seed, source->turn,
                              source->a,   source->b,     source->low,  source->range};
    if (source->law == TH_ANY_INTEGER)
        job.range = th_integer_range(loop->dtype[0], 63);
    return th_cuda_launch(th_gpu_of(device), &recipe, th_ceil_div(loop->count, 2 * TH_CUDA_THREADS),
                          1, (void *[]){&job, walk.axis});
}
