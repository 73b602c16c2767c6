// Running totals. A team takes its line a stretch at a time, an element for each lane.
#pragma once

#include "accumulators.cuh"
#include "walk.cuh"

template <class Fold, class T, class Stored, class Out>
__forceinline__ void scan(const th_cuda_scan_job &job)
{
    using State = typename Fold::State;
    __shared__ State states[TH_CUDA_THREADS];
    Seat seat = seat_in(job.teams);
    long length = job.teams.length;
    long start = seat.line / job.inner * length * job.inner + seat.line % job.inner;
    int lanes = job.teams.lanes;
    State before = Fold::empty();

    for (long first = 0; first < length; first += lanes) {
        bool works = seat.line < job.teams.lines && first + seat.lane < length;
        long place = start + (first + seat.lane) * job.inner;
        State state =
            works ? Fold::of(convert<T>(((const Stored *)job.src)[place]), 0, 0) : Fold::empty();
        for (int reach = 1; reach < lanes; reach *= 2) {
            states[threadIdx.x] = state;
            __syncthreads();
            if (seat.lane >= reach)
                state = Fold::merge(states[threadIdx.x - reach * seat.neighbour], state);
            __syncthreads();
        }
        states[threadIdx.x] = state = Fold::merge(before, state);
        __syncthreads();
        before = states[threadIdx.x + (lanes - 1 - seat.lane) * seat.neighbour];
        __syncthreads();
        if (works)
            ((Out *)job.dst)[place] = convert<Out>(Fold::result(state, 0, 0));
    }
}
