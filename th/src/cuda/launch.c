#include "cuda/launch.h"

enum { MAX_SOURCE_BYTES = 4096, WARP = 32, ELEMENTS_PER_LANE = 8 };

typedef struct th_cuda_kernel {
    struct th_cuda_kernel *next;
    th_cuda_spec spec;
    void *function;
} kernel;

static kernel *_Atomic *bucket_of(th_gpu *gpu, const th_cuda_spec *spec)
{
    uint64_t words[sizeof *spec / sizeof(uint64_t)], hash = 0;
    memcpy(words, spec, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9E3779B97F4A7C15);
    return &gpu->kernels[(hash >> 32) % TH_CUDA_KERNEL_BUCKETS];
}

/* Kernels are only ever added, so this needs no lock. */
static void *look_up(th_gpu *gpu, const th_cuda_spec *spec)
{
    for (const kernel *known = *bucket_of(gpu, spec); known; known = known->next)
        if (memcmp(&known->spec, spec, sizeof *spec) == 0)
            return known->function;
    return NULL;
}

static th_status add(void **function, th_gpu *gpu, const th_cuda_spec *spec)
{
    char source[MAX_SOURCE_BYTES];
    if (spec->write(source, sizeof source, spec) >= MAX_SOURCE_BYTES)
        return th_fail(TH_EDEVICE, "a kernel's source passes %d bytes", MAX_SOURCE_BYTES);
    TH_TRY(th_cuda_compile(function, gpu, source));
    kernel *made = malloc(sizeof *made);
    if (!made)
        return th_fail(TH_ENOMEM, "not enough memory to list a kernel");
    *made = (kernel){*bucket_of(gpu, spec), *spec, *function};
    *bucket_of(gpu, spec) = made;
    return TH_OK;
}

static th_status launch(th_gpu *gpu, const th_cuda_spec *spec, long blocks, int splits,
                        void **arguments)
{
    void *function = look_up(gpu, spec);
    if (TH_UNLIKELY(!function)) {
        pthread_mutex_lock(&gpu->compiling);
        th_status status = (function = look_up(gpu, spec)) ? TH_OK : add(&function, gpu, spec);
        pthread_mutex_unlock(&gpu->compiling);
        TH_TRY(status);
    }
    return TH_CU_CALL(cuLaunchKernel, function, blocks, splits, 1, TH_CUDA_THREADS, 1, 1, 0, NULL,
                      arguments, NULL);
}

th_status th_cuda_launch(th_gpu *gpu, const th_cuda_spec *spec, long blocks, int splits,
                         void **arguments)
{
    if (blocks > INT_MAX)
        return th_fail(TH_EOVERFLOW, "this needs %ld blocks of threads, and a GPU runs at most %d",
                       blocks, INT_MAX);
    return TH_IN_CONTEXT(gpu, launch(gpu, spec, blocks, splits, arguments));
}

/* Dividing by 1 takes no reciprocal and no shift. */
static th_cuda_axis axis_of(const th_axis *axis, int operands, bool divides)
{
    th_cuda_axis made = {.size = axis->size};
    for (int i = 0; i < operands; i++)
        made.step[i] = axis->step[i];
    if (divides && axis->size > 1 && axis->size <= INT_MAX) {
        /* The reciprocal has 33 bits, of which the kernel adds the top one itself. */
        made.shift = 64 - __builtin_clzl(axis->size - 1);
        made.reciprocal = (((1UL << made.shift) - axis->size) << 32) / axis->size + 1;
    }
    return made;
}

void th_cuda_indexer_of(th_cuda_indexer *indexer, const th_loop *loop, int first)
{
    /* A kernel counts past the end before it stops. */
    const long max_32_bit = INT_MAX - 16L * TH_CUDA_ENOUGH_THREADS;
    long count = 1, spans[TH_MAX_OPERANDS] = {0};
    indexer->axis[0] = (th_cuda_axis){.size = 1};
    indexer->rank = th_max(loop->rank - first, 1);
    indexer->wide = false;
    for (int a = first; a < loop->rank; a++) {
        const th_axis *axis = &loop->axis[a];
        indexer->axis[a - first] = axis_of(axis, loop->operands, a + 1 < loop->rank);
        indexer->wide |= (count *= axis->size) > max_32_bit;
        for (int i = 0; i < loop->operands; i++)
            indexer->wide |= (spans[i] += (axis->size - 1) * labs(axis->step[i])) > max_32_bit;
    }
}

static int power_of_two_from(long least)
{
    int power = 1;
    while (power < least && power < TH_CUDA_THREADS)
        power *= 2;
    return power;
}

th_cuda_groups th_cuda_groups_for(long slices, long length, bool across)
{
    long lanes = th_ceil_div(length, ELEMENTS_PER_LANE);
    if (across)
        lanes = th_min(th_min(lanes, TH_CUDA_ENOUGH_THREADS / slices),
                       TH_CUDA_THREADS / power_of_two_from(th_min(slices, WARP)));
    else
        lanes = th_max(lanes, th_min(length, WARP / 4));
    return (th_cuda_groups){slices, length, power_of_two_from(lanes), across};
}
