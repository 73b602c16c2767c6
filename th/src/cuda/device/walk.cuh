// Finds an element's place in each operand from its number.
#pragma once

#include "jobs.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(TH_CUDA_THREADS) kernel

// Index is int where every count and offset is below 2^31, and otherwise long.
template <class IndexType, int RANK> struct Walk {
    using Index = IndexType;
    struct Offsets {
        Index of[TH_CUDA_OPERANDS];
    };

    th_cuda_axis axis[RANK]; // from the innermost

    __forceinline__ Offsets operator()(Index number) const
    {
        Offsets offsets = {};
#pragma unroll
        for (int a = 0; a < RANK; a++) {
            Index outer = a + 1 == RANK ? 0 : quotient(number, axis[a]);
            Index position = number - outer * (Index)axis[a].size;
#pragma unroll
            for (int i = 0; i < TH_CUDA_OPERANDS; i++)
                offsets.of[i] += position * (Index)axis[a].step[i];
            number = outer;
        }
        return offsets;
    }

    static __forceinline__ Index quotient(Index number, const th_cuda_axis &by)
    {
        if constexpr (sizeof(Index) == 4)
            return (__umulhi((unsigned)number, by.reciprocal) + (unsigned)number) >> by.shift;
        else
            return (unsigned long)number / (unsigned long)by.size;
    }
};

// A thread's place among the teams.
struct Seat {
    long line;
    int lane;
    int neighbour; // from this thread to the next lane's
};

__forceinline__ Seat seat_in(const th_cuda_teams &teams)
{
    int thread = threadIdx.x, lines = TH_CUDA_THREADS / teams.lanes;
    long first = (long)blockIdx.x * lines;
    if (teams.across)
        return {first + thread % lines, thread / lines, lines};
    return {first + thread / teams.lanes, thread % teams.lanes, 1};
}
