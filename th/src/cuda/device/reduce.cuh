// Folds each line with a team of threads. Where lines are few, several blocks take a share of each,
// and a second launch merges their states. The order depends on the layout alone.
#pragma once

#include "accumulators.cuh"
#include "walk.cuh"

enum { ELEMENTS, VALUES, POSITIONS };

template <class Fold, class T, class Stored, class Layout>
__forceinline__ typename Fold::State fold_share(const th_cuda_reduce_job &job, const Layout &walk,
                                                const char *line, int lane)
{
    constexpr int AT_ONCE = 4;
    using Index = typename Layout::Index;
    auto state = Fold::empty();
    Index stride = job.teams.lanes * gridDim.y, length = job.teams.length;
    for (Index first = job.teams.lanes * blockIdx.y + lane; first < length;
         first += AT_ONCE * stride) {
        Stored elements[AT_ONCE];
        Index positions[AT_ONCE];
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++)
            if (first + n * stride < length) {
                auto at = walk(first + n * stride);
                elements[n] = *(const Stored *)(line + at.of[ELEMENTS]);
                positions[n] = at.of[POSITIONS];
            }
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++)
            if (first + n * stride < length)
                state = Fold::merge(state,
                                    Fold::of(convert<T>(elements[n]), positions[n], job.parameter));
    }
    return state;
}

// Every thread of the block must call this. Lane 0 gets the answer.
template <class Fold>
__forceinline__ typename Fold::State merge_team(typename Fold::State state, Seat seat, int lanes)
{
    __shared__ typename Fold::State states[TH_CUDA_THREADS];
    for (int half = lanes / 2; half > 0; half /= 2) {
        if (seat.lane >= half && seat.lane < 2 * half)
            states[threadIdx.x] = state;
        __syncthreads();
        if (seat.lane < half)
            state = Fold::merge(state, states[threadIdx.x + half * seat.neighbour]);
    }
    return state;
}

template <class Fold, class T, class Stored, class Out, bool LOCATES, class Kept, class Reduced>
__forceinline__ void reduce(const th_cuda_reduce_job &job, const Kept &kept, const Reduced &reduced)
{
    using State = typename Fold::State;
    Seat seat = seat_in(job.teams);
    bool works = seat.line < job.teams.lines;
    auto at = kept(works ? seat.line : 0);
    State state = Fold::empty(), *partials = (State *)job.partials;
    if (works && !job.merges)
        state =
            fold_share<Fold, T, Stored>(job, reduced, job.elements + at.of[ELEMENTS], seat.lane);
    else if (works)
        for (long share = seat.lane; share < job.teams.length; share += job.teams.lanes)
            state = Fold::merge(state, partials[seat.line * job.teams.length + share]);
    state = merge_team<Fold>(state, seat, job.teams.lanes);
    if (!works || seat.lane > 0)
        return;

    if (gridDim.y > 1) {
        partials[seat.line * gridDim.y + blockIdx.y] = state;
        return;
    }
    if (job.values)
        *(Out *)(job.values + at.of[VALUES]) =
            convert<Out>(Fold::result(state, job.count, job.parameter));
    if constexpr (LOCATES)
        *(long *)(job.positions + at.of[POSITIONS]) = state.position;
}
