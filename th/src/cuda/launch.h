/* Compiles a kernel the first time that it is wanted on a GPU, and queues it. */
#pragma once

#include "core/loop.h"
#include "cuda/device/jobs.h"
#include "cuda/gpu.h"

typedef struct th_cuda_spec th_cuda_spec;

/* A kernel's cache key. Specs are compared byte for byte, so this has no padding. */
struct th_cuda_spec {
    /* Writes the source, which defines `kernel`, and returns its length as snprintf does. */
    int (*write)(char *source, size_t capacity, const th_cuda_spec *spec);
    const char *text; /* a formula or a name, at an address that lasts */
    uint8_t types[2 * TH_MAX_OPERANDS + 1];
    uint8_t ranks[2];
    uint8_t wide; /* it uses 64-bit indexing */
    uint8_t options[12];
};
_Static_assert(sizeof(th_cuda_spec) == 2 * sizeof(void *) + 24, "a spec has padding");

/* The grid has `blocks` by `splits` blocks. */
th_status th_cuda_launch(th_gpu *gpu, const th_cuda_spec *spec, long blocks, int splits,
                         void **arguments);

/* The name of an element type in device/elements.cuh. */
static inline const char *th_cuda_type(int dtype)
{
    return th_dtypes[dtype].legacy_name;
}

static inline const char *th_cuda_index_type(const th_cuda_spec *spec)
{
    return spec->wide ? "long" : "int";
}

typedef struct {
    th_cuda_axis axis[TH_MAX_LOOP_RANK];
    int rank;  /* at least 1 */
    bool wide; /* a count or an offset comes near 2^31 */
} th_cuda_indexer;

/* For the axes of a merged loop from `first` on. */
void th_cuda_indexer_of(th_cuda_indexer *indexer, const th_loop *loop, int first);

/* Groups a block's threads so that reads are coalesced, and the GPU has enough to do. */
th_cuda_groups th_cuda_groups_for(long slices, long length, bool across);

static inline long th_cuda_blocks_for(th_cuda_groups groups)
{
    return th_ceil_div(groups.slices, TH_CUDA_THREADS / groups.lanes);
}

/* About as many as the largest GPUs run at once. It is fixed so that every GPU sums alike. */
enum { TH_CUDA_ENOUGH_THREADS = 1 << 18 };
