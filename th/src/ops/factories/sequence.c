#include "ops/factories/sequence.h"

#include "base/threads.h"
#include "core/overlap.h"
#include "ops/copy/strided_copy.h"

enum { MIN_POWERS_FOR_TABLE = 4 * TH_SEQUENCE_BATCH };

typedef struct {
    const th_loop *loop;
    const th_sequence *sequence;
    th_sequence_table table;
} job;

/* A product of two powers is off by a few ulps, which only rounding to a narrower float hides. It
 * must not overflow on the way. */
static bool can_use_power_table(const th_sequence *s, th_dtype dtype)
{
    double largest_log = fabs(log(s->c)) * fmax(fabs(s->a), fabs(s->b));
    return s->count >= MIN_POWERS_FOR_TABLE && th_is_floating(dtype) && th_item_size(dtype) <= 4 &&
           largest_log < 300;
}

static void fill_table(th_sequence_table *table, const th_sequence *s, th_dtype dtype)
{
    table->in_use =
        s->formula == TH_COSINES || (s->formula == TH_POWERS && can_use_power_table(s, dtype));
    for (int j = 0; table->in_use && j < th_min(s->count, TH_SEQUENCE_BATCH); j++) {
        if (s->formula == TH_POWERS) {
            table->first[j] = pow(s->c, j * th_spacing(s));
        } else {
            table->first[j] = cos(2 * M_PI * j / s->period);
            table->second[j] = sin(2 * M_PI * j / s->period);
        }
    }
}

static void write_batches(void *context, long begin, long end)
{
    const job *job = context;
    const th_loop *loop = job->loop;
    th_dtype to = loop->dtype[0],
             from = job->sequence->formula == TH_WHOLE_STEPS ? TH_Long : TH_Double;
    long step = loop->axis[0].step[0];
    _Alignas(TH_CACHE_LINE) char values[TH_SEQUENCE_BATCH * sizeof(double)];
    for (long first = begin * TH_SEQUENCE_BATCH; begin < end; begin++, first += TH_SEQUENCE_BATCH) {
        int count = th_min(TH_SEQUENCE_BATCH, loop->count - first);
        char *dst = loop->data[0] + first * step;
        bool contiguous = step == th_item_size(to),
             direct = contiguous && to == from && (uintptr_t)dst % step == 0;
        if (contiguous)
            th_prefetch_run(dst, count * step, 2 * count * step);
        TH_BEST(th_sequence_batch)(direct ? dst : values, job->sequence, &job->table, first, count);
        if (!direct)
            th_copy_1d(to, dst, step, from, values, th_item_size(from), count);
    }
}

static void run_sequence(th_plan *plan)
{
    job job;
    job.loop = &plan->loop;
    job.sequence = plan->details;
    fill_table(&job.table, job.sequence, plan->loop.dtype[0]);
    long batches = th_ceil_div(plan->loop.count, TH_SEQUENCE_BATCH);
    th_parallel_for(batches, plan->loop.count * sizeof(double), write_batches, &job);
}

static th_status plan_fill(th_plan *plan, const th_view *dst, void (*run)(th_plan *), void *details)
{
    TH_TRY(th_view_check_reach(dst));
    TH_TRY(th_check_distinct_cells(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) > 0) {
        th_loop_start(&plan->loop, dst);
        th_loop_merge(&plan->loop);
        plan->run = run;
        plan->details = details;
    }
    return TH_OK;
}

th_status th_plan_sequence(th_plan *plan, const th_view *dst, th_sequence *sequence)
{
    return plan_fill(plan, dst, run_sequence, sequence);
}

static void write_coordinates(void *context, long begin, long end)
{
    const th_plan *plan = context;
    long size = th_item_size(plan->loop.dtype[0]);
    for (long dim = begin; dim < end; dim++) {
        char *out = plan->loop.data[0] + dim * plan->loop.count / 2 * size;
        TH_BEST(th_triangle_indices)(size, out, plan->details, dim);
    }
}

static void run_triangle(th_plan *plan)
{
    th_parallel_for(2, th_loop_work(&plan->loop), write_coordinates, plan);
}

th_status th_plan_triangle(th_plan *plan, const th_view *dst, th_triangle *triangle)
{
    return plan_fill(plan, dst, run_triangle, triangle);
}
