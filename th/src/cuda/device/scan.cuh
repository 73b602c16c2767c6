// Inclusive scans. A group of threads takes its slice a chunk at a time, an element for each lane.
#pragma once

#include "accumulators.cuh"
#include "offsets.cuh"

template <class Reducer, class T, class Stored, class Out>
__forceinline__ void scan(const th_cuda_scan_job &job)
{
    using State = typename Reducer::State;
    __shared__ State states[TH_CUDA_THREADS];
    ThreadIndex thread_index = thread_index_in(job.groups);
    long length = job.groups.length;
    long start =
        thread_index.slice / job.inner * length * job.inner + thread_index.slice % job.inner;
    int lanes = job.groups.lanes;
    State before = Reducer::empty();

    for (long first = 0; first < length; first += lanes) {
        bool works = thread_index.slice < job.groups.slices && first + thread_index.lane < length;
        long offset = start + (first + thread_index.lane) * job.inner;
        State state = works ? Reducer::of(convert<T>(((const Stored *)job.src)[offset]), 0, 0)
                            : Reducer::empty();
        for (int distance = 1; distance < lanes; distance *= 2) {
            states[threadIdx.x] = state;
            __syncthreads();
            if (thread_index.lane >= distance)
                state =
                    Reducer::merge(states[threadIdx.x - distance * thread_index.neighbour], state);
            __syncthreads();
        }
        states[threadIdx.x] = state = Reducer::merge(before, state);
        __syncthreads();
        before = states[threadIdx.x + (lanes - 1 - thread_index.lane) * thread_index.neighbour];
        __syncthreads();
        if (works)
            ((Out *)job.dst)[offset] = convert<Out>(Reducer::result(state, 0, 0));
    }
}
