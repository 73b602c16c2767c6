/* Compiles a kernel the first time that it is wanted on a GPU, and queues it. */
#pragma once

#include "core/loop.h"
#include "cuda/device/jobs.h"
#include "cuda/gpu.h"

typedef struct th_cuda_recipe th_cuda_recipe;

/* What sets a kernel apart. Recipes are compared byte for byte, so this has no padding. */
struct th_cuda_recipe {
    /* Writes the source, which defines `kernel`, and gives its length as snprintf does. */
    int (*write)(char *source, size_t room, const th_cuda_recipe *recipe);
    const char *text; /* a formula or a name, at an address that lasts */
    uint8_t types[2 * TH_MAX_OPERANDS + 1];
    uint8_t ranks[2];
    uint8_t wide; /* its walks count in 64 bits */
    uint8_t choices[12];
};
_Static_assert(sizeof(th_cuda_recipe) == 2 * sizeof(void *) + 24, "a recipe has padding");

/* The grid has `blocks` by `shares` blocks. */
th_status th_cuda_launch(th_gpu *gpu, const th_cuda_recipe *recipe, long blocks, int shares,
                         void **arguments);

/* The name of an element type in device/elements.cuh. */
static inline const char *th_cuda_type(int dtype)
{
    _Static_assert(TH_DTYPE_COUNT == 10, "add the new dtype to device/elements.cuh");
    _Static_assert(sizeof(th_cuda_element) == sizeof(th_element), "widen th_cuda_element");
    return th_dtypes[dtype].legacy_name;
}

static inline const char *th_cuda_index_type(const th_cuda_recipe *recipe)
{
    return recipe->wide ? "long" : "int";
}

typedef struct {
    th_cuda_axis axis[TH_MAX_LOOP_RANK];
    int rank;  /* at least 1 */
    bool wide; /* a count or an offset comes near 2^31 */
} th_cuda_walk;

/* For the axes of a merged loop from `first` on. */
void th_cuda_walk_of(th_cuda_walk *walk, const th_loop *loop, int first);

/* Deals out a block's threads so that neighbours read neighbours, and the GPU has enough to do. */
th_cuda_teams th_cuda_teams_for(long lines, long length, bool across);

static inline long th_cuda_blocks_for(th_cuda_teams teams)
{
    return th_ceil_div(teams.lines, TH_CUDA_THREADS / teams.lanes);
}

/* About as many as the largest GPUs run at once. It is fixed so that every GPU sums alike. */
enum { TH_CUDA_ENOUGH_THREADS = 1 << 18 };
