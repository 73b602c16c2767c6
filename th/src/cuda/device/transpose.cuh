// Copies a tile through shared memory, so that both its reads and its writes are coalesced.
#pragma once

#include "elements.cuh"
#include "offsets.cuh"

template <class To, class From, class Layout>
__forceinline__ void transpose(const th_cuda_transpose_job &job, const Layout &batch)
{
    constexpr int SIDE = TH_CUDA_TILE, UNROLL = TH_CUDA_THREADS / SIDE;
    __shared__ To tile[SIDE][SIDE + 1]; // the extra column avoids bank conflicts

    unsigned strip = blockIdx.x / job.tiles_across;
    long left = (long)(blockIdx.x % job.tiles_across) * SIDE;
    long top = (long)(strip % job.tiles_down) * SIDE;
    auto matrix = batch(strip / job.tiles_down);
    int near = threadIdx.x % SIDE, far = threadIdx.x / SIDE;
    int rows = job.rows - top < SIDE ? job.rows - top : SIDE;
    int columns = job.columns - left < SIDE ? job.columns - left : SIDE;

    // All of a thread's loads come before its first store, so that they are in flight together.
    From elements[SIDE / UNROLL] = {};
    const char *src =
        job.src + matrix.of[1] + (top + near) * job.src_down + (left + far) * job.src_across;
#pragma unroll
    for (int n = 0; n < SIDE / UNROLL; n++, src += UNROLL * job.src_across)
        if (near < rows && far + n * UNROLL < columns)
            elements[n] = *(const From *)src;
#pragma unroll
    for (int n = 0; n < SIDE / UNROLL; n++)
        tile[far + n * UNROLL][near] = convert<To>(elements[n]);
    __syncthreads();

    char *dst =
        job.dst + matrix.of[0] + (top + far) * job.dst_down + (left + near) * job.dst_across;
#pragma unroll
    for (int n = 0; n < SIDE / UNROLL; n++, dst += UNROLL * job.dst_down)
        if (far + n * UNROLL < rows && near < columns)
            *(To *)dst = tile[near][far + n * UNROLL];
}
