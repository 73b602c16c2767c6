/* A Fisher-Yates shuffle is memory-bound, so it works on the narrowest items that will do, and
 * prefetches each well before it swaps it. */
#include "ops/random/permutation.h"

#include "base/memory.h"
#include "core/overlap.h"
#include "ops/copy/strided_copy.h"
#include "ops/random/kernels/random.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

enum {
    /* From here one draw is too coarse for PyTorch, which turns to another shuffle. */
    MIN_HUGE = UINT32_MAX / 20,
    SWAPS_AHEAD = 32,
    SWAPS_PER_BATCH = 8 * 624, /* whole generations of the generator come fastest */
};

static void iota(int32_t *items, long count)
{
    typedef TH_UNALIGNED_VECTOR(int32_t, 16) four;
    long i = 0;
    for (four next = {0, 1, 2, 3}; i + 4 <= count; i += 4, next += 4)
        *(four *)(items + i) = next;
    for (; i < count; i++)
        items[i] = i;
}

static void shuffle(int32_t *items, long count, THGenerator *rng)
{
    iota(items, count);
    uint32_t offsets[SWAPS_PER_BATCH + SWAPS_AHEAD];
    for (long swaps; count > 1; count -= swaps, items += swaps) {
        swaps = th_min(SWAPS_PER_BATCH, count - 1);
        th_draw_many(rng, offsets, swaps);
        TH_BEST(th_falling_remainders)(offsets, swaps, count);
        memset(offsets + swaps, 0, SWAPS_AHEAD * sizeof *offsets);
#pragma GCC unroll 4
        for (long i = 0; i < swaps; i++) {
            long ahead = i + SWAPS_AHEAD;
            th_prefetch((char *)items, (ahead + offsets[ahead]) * sizeof *items);
            int32_t saved = items[i], *other = items + i + offsets[i];
            items[i] = *other;
            *other = saved;
        }
    }
}

static void shuffle_huge_torch7(long *items, long count, THGenerator *rng)
{
    for (long i = 0; i < count; i++)
        items[i] = i;
    for (long i = 0; i < count - 1; i++) {
        long saved = items[i], *other = items + i + th_draw(rng) % (count - i);
        items[i] = *other;
        *other = saved;
    }
}

/* Inside-out Fisher-Yates: each item takes a random index so far, and what was there goes last. */
static void shuffle_huge_pytorch(long *items, long count, THGenerator *rng)
{
    uint32_t draws[2 * TH_BATCH];
    long indices[TH_BATCH];
    for (long done = 0; done < count; done += TH_BATCH) {
        long taken = th_min(TH_BATCH, count - done);
        th_draw_many(rng, draws, 2 * taken);
        for (long i = 0; i < taken; i++) {
            indices[i] = th_draw64_of(draws + 2 * i) % (done + i + 1);
            th_prefetch((char *)items, indices[i] * sizeof *items);
        }
        for (long i = 0; i < taken; i++) {
            items[done + i] = items[indices[i]];
            items[indices[i]] = done + i;
        }
    }
}

static void run_permutation(th_plan *plan)
{
    const th_random_source *source = plan->details;
    long count = plan->loop.count;
    if (count < MIN_HUGE)
        shuffle(plan->scratch, count, source->rng);
    else if (source->stream == TH_STREAM_TORCH7)
        shuffle_huge_torch7(plan->scratch, count, source->rng);
    else
        shuffle_huge_pytorch(plan->scratch, count, source->rng);
    th_strided_copy(&plan->loop);
}

th_status th_plan_permutation(th_plan *plan, const th_view *dst, th_random_source *source)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_check_no_internal_overlap(dst));
    th_plan_init(plan, dst->storage, NULL);
    long count = th_view_count(dst);
    if (count == 0)
        return TH_OK;
    if (th_view_device(dst))
        return th_random_on_device(dst, source, true);

    th_dtype item = count < MIN_HUGE ? TH_Int : TH_Long;
    TH_TRY(th_alloc_array(&plan->scratch, count, th_item_size(item)));
    th_loop_start(&plan->loop, dst);
    th_loop_add_dense(&plan->loop, item, plan->scratch);
    plan->run = run_permutation;
    plan->details = source;
    return TH_OK;
}
