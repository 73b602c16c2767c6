// Reduces each slice with a group of threads. Where slices are few, several blocks split each, and
// a second launch merges their states. The order depends on the layout alone.
#pragma once

#include "accumulators.cuh"
#include "offsets.cuh"

enum { ELEMENTS, VALUES, INDICES };

template <class Reducer, class T, class Stored, class Layout>
__forceinline__ typename Reducer::State
reduce_split(const th_cuda_reduce_job &job, const Layout &indexer, const char *slice, int lane)
{
    constexpr int UNROLL = 4;
    using Index = typename Layout::Index;
    auto state = Reducer::empty();
    Index stride = job.groups.lanes * gridDim.y, length = job.groups.length;
    for (Index first = job.groups.lanes * blockIdx.y + lane; first < length;
         first += UNROLL * stride) {
        Stored elements[UNROLL];
        Index indices[UNROLL];
#pragma unroll
        for (int n = 0; n < UNROLL; n++)
            if (first + n * stride < length) {
                auto at = indexer(first + n * stride);
                elements[n] = *(const Stored *)(slice + at.of[ELEMENTS]);
                indices[n] = at.of[INDICES];
            }
#pragma unroll
        for (int n = 0; n < UNROLL; n++)
            if (first + n * stride < length)
                state = Reducer::merge(
                    state, Reducer::of(convert<T>(elements[n]), indices[n], job.parameter));
    }
    return state;
}

// Every thread of the block must call this. Lane 0 gets the answer.
template <class Reducer>
__forceinline__ typename Reducer::State merge_group(typename Reducer::State state,
                                                    ThreadIndex thread_index, int lanes)
{
    __shared__ typename Reducer::State states[TH_CUDA_THREADS];
    for (int half = lanes / 2; half > 0; half /= 2) {
        if (thread_index.lane >= half && thread_index.lane < 2 * half)
            states[threadIdx.x] = state;
        __syncthreads();
        if (thread_index.lane < half)
            state = Reducer::merge(state, states[threadIdx.x + half * thread_index.neighbour]);
    }
    return state;
}

template <class Reducer, class T, class Stored, class Out, bool HAS_INDICES, class Kept,
          class Reduced>
__forceinline__ void reduce(const th_cuda_reduce_job &job, const Kept &kept, const Reduced &reduced)
{
    using State = typename Reducer::State;
    ThreadIndex thread_index = thread_index_in(job.groups);
    bool works = thread_index.slice < job.groups.slices;
    auto at = kept(works ? thread_index.slice : 0);
    State state = Reducer::empty(), *partials = (State *)job.partials;
    if (works && !job.merges)
        state = reduce_split<Reducer, T, Stored>(job, reduced, job.elements + at.of[ELEMENTS],
                                                 thread_index.lane);
    else if (works)
        for (long split = thread_index.lane; split < job.groups.length; split += job.groups.lanes)
            state = Reducer::merge(state, partials[thread_index.slice * job.groups.length + split]);
    state = merge_group<Reducer>(state, thread_index, job.groups.lanes);
    if (!works || thread_index.lane > 0)
        return;

    if (gridDim.y > 1) {
        partials[thread_index.slice * gridDim.y + blockIdx.y] = state;
        return;
    }
    if (job.values)
        *(Out *)(job.values + at.of[VALUES]) =
            convert<Out>(Reducer::result(state, job.count, job.parameter));
    if constexpr (HAS_INDICES)
        *(long *)(job.indices + at.of[INDICES]) = state.index;
}
