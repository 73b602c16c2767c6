// Gathers and scatters. One thread makes all the updates that could meet on a cell, so they keep
// the index's order and need no atomics.
#pragma once

#include "elements.cuh"
#include "walk.cuh"

enum Move { READ, REPLACE, ADD, MULTIPLY };
enum { PACKED_SIDE, TABLE, INDEX };

template <Move MOVE, class Stored, class Position, class Layout>
__forceinline__ void pick(const th_cuda_pick_job &job, const Layout &walk)
{
    using T = decltype(number(Stored()));
    long line = (long)blockIdx.x * TH_CUDA_THREADS + threadIdx.x;
    if (line >= job.count)
        return;
    auto at = walk(line);
    for (long i = 0; i < job.length; i++) {
        long position = *(const Position *)(job.data[INDEX] + at.of[INDEX] + i * job.step[INDEX]);
        position += position < 0 ? job.wrap : 0;
        if (position < 0 || position >= job.size) // it has changed since it was checked
            continue;
        Stored &cell = *(Stored *)(job.data[TABLE] + at.of[TABLE] + position * job.table_step);
        Stored &packed =
            *(Stored *)(job.data[PACKED_SIDE] + at.of[PACKED_SIDE] + i * job.step[PACKED_SIDE]);
        if constexpr (MOVE == READ) {
            packed = cell;
        } else if constexpr (MOVE == REPLACE) {
            cell = packed;
        } else {
            Wrapping<T> old = number(cell), given = number(packed);
            Wrapping<T> factor = number(unpack<Stored>(job.factor));
            cell = convert<Stored>((T)(MOVE == ADD ? old + factor * given : old * given));
        }
    }
}
