// Copies a tile through shared memory, so that both its reads and its writes are neighbours.
#pragma once

#include "elements.cuh"
#include "walk.cuh"

template <class To, class From, class Layout>
__forceinline__ void transpose(const th_cuda_transpose_job &job, const Layout &batch)
{
    constexpr int SIDE = TH_CUDA_TILE, AT_ONCE = TH_CUDA_THREADS / SIDE;
    __shared__ To tile[SIDE][SIDE + 1]; // the spare column spreads a row over the banks

    unsigned strip = blockIdx.x / job.tiles_across;
    long left = (long)(blockIdx.x % job.tiles_across) * SIDE;
    long top = (long)(strip % job.tiles_down) * SIDE;
    auto matrix = batch(strip / job.tiles_down);
    int near = threadIdx.x % SIDE, far = threadIdx.x / SIDE;
    int rows = job.rows - top < SIDE ? job.rows - top : SIDE;
    int columns = job.columns - left < SIDE ? job.columns - left : SIDE;

    // All of a thread's loads come before its first store, so that they are in flight together.
    From elements[SIDE / AT_ONCE] = {};
    const char *src =
        job.src + matrix.of[1] + (top + near) * job.src_down + (left + far) * job.src_across;
#pragma unroll
    for (int n = 0; n < SIDE / AT_ONCE; n++, src += AT_ONCE * job.src_across)
        if (near < rows && far + n * AT_ONCE < columns)
            elements[n] = *(const From *)src;
#pragma unroll
    for (int n = 0; n < SIDE / AT_ONCE; n++)
        tile[far + n * AT_ONCE][near] = convert<To>(elements[n]);
    __syncthreads();

    char *dst =
        job.dst + matrix.of[0] + (top + far) * job.dst_down + (left + near) * job.dst_across;
#pragma unroll
    for (int n = 0; n < SIDE / AT_ONCE; n++, dst += AT_ONCE * job.dst_down)
        if (far + n * AT_ONCE < rows && near < columns)
            *(To *)dst = tile[near][far + n * AT_ONCE];
}
