// Finds an element's offset in each operand from its linear index.
#pragma once

#include "jobs.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(TH_CUDA_THREADS) kernel

// Index is int where every count and offset is below 2^31, and otherwise long.
template <class IndexType, int RANK> struct OffsetCalculator {
    using Index = IndexType;
    struct Offsets {
        Index of[TH_CUDA_OPERANDS];
    };

    th_cuda_axis axis[RANK]; // from the innermost

    __forceinline__ Offsets operator()(Index linear) const
    {
        Offsets offsets = {};
#pragma unroll
        for (int a = 0; a < RANK; a++) {
            Index outer = a + 1 == RANK ? 0 : quotient(linear, axis[a]);
            Index position = linear - outer * (Index)axis[a].size;
#pragma unroll
            for (int i = 0; i < TH_CUDA_OPERANDS; i++)
                offsets.of[i] += position * (Index)axis[a].step[i];
            linear = outer;
        }
        return offsets;
    }

    static __forceinline__ Index quotient(Index linear, const th_cuda_axis &by)
    {
        if constexpr (sizeof(Index) == 4)
            return (__umulhi((unsigned)linear, by.reciprocal) + (unsigned)linear) >> by.shift;
        else
            return (unsigned long)linear / (unsigned long)by.size;
    }
};

// A thread's slice, and its lane in that slice's group.
struct ThreadIndex {
    long slice;
    int lane;
    int neighbour; // from this thread to the next lane's
};

__forceinline__ ThreadIndex thread_index_in(const th_cuda_groups &groups)
{
    int thread = threadIdx.x, slices = TH_CUDA_THREADS / groups.lanes;
    long first = (long)blockIdx.x * slices;
    if (groups.across)
        return {first + thread % slices, thread / slices, slices};
    return {first + thread / groups.lanes, thread % groups.lanes, 1};
}
