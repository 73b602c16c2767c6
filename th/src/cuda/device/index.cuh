// Gathers and scatters. One thread makes all the updates that could hit one memory location, so
// they keep the index's order and need no atomics.
#pragma once

#include "elements.cuh"
#include "offsets.cuh"

enum Move { READ, REPLACE, ADD, MULTIPLY };
enum { PACKED_SIDE, TABLE, INDEX };

template <Move MOVE, class Stored, class IndexType, class Layout>
__forceinline__ void gather_scatter(const th_cuda_index_job &job, const Layout &indexer)
{
    using T = decltype(number(Stored()));
    long slice = (long)blockIdx.x * TH_CUDA_THREADS + threadIdx.x;
    if (slice >= job.count)
        return;
    auto at = indexer(slice);
    for (long i = 0; i < job.length; i++) {
        long index = *(const IndexType *)(job.data[INDEX] + at.of[INDEX] + i * job.step[INDEX]);
        index += index < 0 ? job.wrap : 0;
        if (index < 0 || index >= job.size) // it has changed since it was checked
            continue;
        Stored &element = *(Stored *)(job.data[TABLE] + at.of[TABLE] + index * job.table_step);
        Stored &packed =
            *(Stored *)(job.data[PACKED_SIDE] + at.of[PACKED_SIDE] + i * job.step[PACKED_SIDE]);
        if constexpr (MOVE == READ) {
            packed = element;
        } else if constexpr (MOVE == REPLACE) {
            element = packed;
        } else {
            Wrapping<T> old = number(element), given = number(packed);
            Wrapping<T> factor = number(unpack<Stored>(job.factor));
            element = convert<Stored>((T)(MOVE == ADD ? old + factor * given : old * given));
        }
    }
}
