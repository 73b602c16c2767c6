/* Finds a routine its workspace, and shares out the batch. */
#include "ops/linalg/lapack.h"

#include <stdatomic.h>

#include "base/scratch.h"
#include "base/stack.h"
#include "core/element.h"
#include "core/loop.h"
#include "ops/linalg/lapack_routines.h"

/* Below this many multiplications, waking OpenBLAS's threads costs more than they save. */
enum { FEWEST_THREADED_TERMS = 8 << 20 };

typedef struct {
    th_lapack_job *job;
    const th_lapack_traits *traits;
    th_lapack_call call;
    th_loop batch;
    bool threaded;
    size_t stack_bytes;
    atomic_bool lacked_stack;
    atomic_flag reporting;
} run;

typedef struct {
    run *run;
    th_lapack_call call;
    long index, end;
} walk;

static void report(run *run, long index, int reason)
{
    while (atomic_flag_test_and_set(&run->reporting))
        continue;
    if (run->job->failed < 0 || index < run->job->failed) {
        run->job->failed = index;
        run->job->reason = reason;
    }
    atomic_flag_clear(&run->reporting);
}

/* Takes the matrices of one line of the batch that lie within the walk. */
static void run_line(void *context, char *const *data, th_tile tile)
{
    walk *walk = context;
    const th_loop *batch = &walk->run->batch;
    int (*routine)(const th_lapack_call *) = walk->run->traits->run;
    long first = walk->index % tile.columns;
    long end = th_min(tile.columns, first + walk->end - walk->index);
    for (long place = first; place < end; place++, walk->index++) {
        for (int i = 0; i < batch->operands; i++)
            walk->call.operand[i].data = data[i] + place * batch->axis[0].step[i];
        int reason = routine(&walk->call);
        if (reason != 0)
            report(walk->run, walk->index, reason);
    }
}

static void *walk_matrices(void *context)
{
    walk *walk = context;
    long length = walk->run->batch.axis[0].size;
    th_loop_visit(&walk->run->batch, (th_tile){length, 1}, walk->index / length,
                  th_ceil_div(walk->end, length), run_line, walk);
    return NULL;
}

static void run_matrices(void *context, char *scratch, long begin, long end)
{
    run *run = context;
    walk walk = {run, run->call, begin, end};
    walk.call.integers = (int *)scratch;
    walk.call.work = scratch + th_round_to_line(walk.call.integer_count * sizeof(int));
    run->threaded ? th_blas_enter_threaded() : th_blas_enter();
    if (!th_call_with_stack(run->stack_bytes, walk_matrices, &walk))
        atomic_store(&run->lacked_stack, true);
    run->threaded ? th_blas_leave_threaded() : th_blas_leave();
}

static th_status too_large(const th_view *view)
{
    return th_fail(TH_EOVERFLOW, "size %s is too large for LAPACK's 32-bit integers",
                   th_view_text(view).str);
}

static th_status add_operand(run *run, const th_view *view)
{
    TH_TRY(th_view_check_addressable(view));
    int batch_rank = run->job->batch_rank, i = run->batch.operands;
    long rows = view->rank > batch_rank ? view->dim[view->rank - 1].size : 1;
    long columns = view->rank > batch_rank + 1 ? view->dim[view->rank - 2].size : 1;
    if (rows > INT_MAX / 2 || columns > INT_MAX / 2)
        return too_large(view);
    run->call.operand[i] = (th_lapack_matrix){th_view_data(view), rows, columns, rows};

    th_view corners;
    th_view_copy(&corners, view);
    corners.rank = batch_rank;
    if (i == 0)
        th_loop_start(&run->batch, &corners);
    else
        th_loop_add_broadcast(&run->batch, &corners, &corners);
    return TH_OK;
}

static th_status size_workspace(run *run, long k)
{
    th_lapack_call *call = &run->call;
    long integers = th_lapack_integer_count(call->operand[0].rows, call->operand[0].columns);
    if (integers > INT_MAX || run->traits->squares * (k + 64.0) * k > INT_MAX)
        return too_large(run->job->operands[0]);
    call->integer_count = integers;
    if (!run->traits->takes_workspace)
        return TH_OK;

    th_element answer = {0};
    int unused;
    th_lapack_call question = *call;
    question.integers = &unused;
    question.work = &answer;
    question.work_count = TH_ASK_FOR_WORKSPACE;
    int reason = run->traits->run(&question);
    /* A Float cannot hold every count, and may have rounded down. */
    double count = th_load_double(call->dtype, &answer) * (1 + 0x1p-22);
    if (reason != 0 || count < 0 || count > INT_MAX)
        return too_large(run->job->operands[0]);
    call->work_count = count;
    return TH_OK;
}

th_status th_lapack_run(th_lapack_job *job)
{
    const th_view *first = job->operands[0];
    TH_TRY(th_blas_open());
    run run;
    run.job = job;
    run.traits = th_lapack_traits_of(job->routine);
    run.call =
        (th_lapack_call){job, th_blas_for(th_item_size(first->dtype)), .dtype = first->dtype};
    atomic_flag_clear(&run.reporting);
    job->failed = -1;
    run.batch.operands = 0;
    for (int i = 0; i < TH_MOST_LAPACK_OPERANDS; i++)
        if (job->operands[i])
            TH_TRY(add_operand(&run, job->operands[i]));
        else
            run.call.operand[i].lead = 1;
    th_loop_merge(&run.batch);

    long m = run.call.operand[0].rows, n = run.call.operand[0].columns, count = run.batch.count;
    TH_TRY(size_workspace(&run, th_min(m, n)));
    long bytes = th_round_to_line(run.call.integer_count * sizeof(int)) +
                 (run.call.work_count + 1L) * th_item_size(first->dtype);
    bool solves = job->routine == TH_LU_SOLVE || job->routine == TH_TRIANGULAR;
    double terms =
        (double)run.traits->cost * m * n * (solves ? run.call.operand[1].rows : th_min(m, n));
    run.threaded = terms >= FEWEST_THREADED_TERMS && 2 * count <= th_blas_thread_count();
    long work = run.threaded ? 0 : fmin((terms + 128.0 * run.traits->cost * m * n) * count, 0x1p60);
    run.stack_bytes =
        run.traits->factors && n >= TH_SHORTEST_THREADED_LU ? TH_THREADED_LU_STACK : 0;
    atomic_init(&run.lacked_stack, false);
    TH_TRY(th_parallel_with_scratch(count, work, bytes, run_matrices, &run));
    if (atomic_load(&run.lacked_stack))
        return th_fail(TH_ENOMEM, "cannot start a thread with %zu bytes of stack", run.stack_bytes);
    return TH_OK;
}
