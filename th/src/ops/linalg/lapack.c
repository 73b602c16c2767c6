/* Allocates a routine's workspace, and splits the batch among threads. */
#include "ops/linalg/lapack.h"

#include <stdatomic.h>

#include "base/scratch.h"
#include "base/stack.h"
#include "core/loop.h"
#include "ops/linalg/lapack_routines.h"

/* Below this many multiplications, waking OpenBLAS's threads costs more than they save. */
enum { MIN_THREADED_FLOPS = 8 << 20 };

typedef struct {
    th_lapack_job *job;
    const th_lapack_traits *traits;
    th_lapack_call call;
    th_loop batch;
    long rwork_at, work_at; /* in a thread's scratch memory */
    bool threaded;
    size_t stack_bytes;
    atomic_bool lacked_stack;
    atomic_flag reporting;
} run;

typedef struct {
    run *run;
    th_lapack_call call;
    long index, end;
} task;

static void record_failure(run *run, long index, int reason)
{
    while (atomic_flag_test_and_set(&run->reporting))
        continue;
    if (run->job->failed < 0 || index < run->job->failed) {
        run->job->failed = index;
        run->job->reason = reason;
    }
    atomic_flag_clear(&run->reporting);
}

/* Runs the routine on those matrices of one row of the batch that belong to this task. */
static void run_batch_row(void *context, char *const *data, th_tile tile)
{
    task *task = context;
    const th_loop *batch = &task->run->batch;
    int (*routine)(const th_lapack_call *) = task->run->traits->run;
    long first = task->index % tile.columns;
    long end = th_min(tile.columns, first + task->end - task->index);
    for (long at = first; at < end; at++, task->index++) {
        for (int i = 0; i < batch->operands; i++)
            task->call.operand[i].data = data[i] + at * batch->axis[0].step[i];
        int reason = routine(&task->call);
        if (reason >= 0 && task->run->job->infos)
            task->run->job->infos[task->index] = reason;
        else if (reason != 0)
            record_failure(task->run, task->index, reason);
    }
}

static void *run_task(void *context)
{
    task *task = context;
    long length = task->run->batch.axis[0].size;
    th_loop_visit(&task->run->batch, (th_tile){length, 1}, task->index / length,
                  th_ceil_div(task->end, length), run_batch_row, task);
    return NULL;
}

static void run_matrices(void *context, char *scratch, long begin, long end)
{
    run *run = context;
    task task = {run, run->call, begin, end};
    task.call.iwork = (int *)scratch;
    task.call.rwork = scratch + run->rwork_at;
    task.call.work = scratch + run->work_at;
    run->threaded ? th_blas_enter_threaded() : th_blas_enter();
    if (!th_call_with_stack(run->stack_bytes, run_task, &task))
        atomic_store(&run->lacked_stack, true);
    run->threaded ? th_blas_leave_threaded() : th_blas_leave();
}

static th_status too_large(const th_view *view)
{
    return th_fail(TH_EOVERFLOW, "shape %s is too large for LAPACK's 32-bit integers",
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

    th_view batch_shape;
    th_view_copy(&batch_shape, view);
    batch_shape.rank = batch_rank;
    if (i == 0)
        th_loop_start(&run->batch, &batch_shape);
    else
        th_loop_add_broadcast(&run->batch, &batch_shape, &batch_shape);
    return TH_OK;
}

static th_status query_workspace(run *run, long k)
{
    th_lapack_call *call = &run->call;
    long iwork = 128 * k + call->operand[0].columns + 8; /* enough for any routine */
    double rwork =
        th_is_complex(call->dtype) && run->traits->lrwork ? run->traits->lrwork(call) : 0;
    if (iwork > INT_MAX || rwork > INT_MAX || run->traits->squares * (k + 64.0) * k > INT_MAX)
        return too_large(run->job->operands[0]);
    call->liwork = iwork;
    call->lrwork = rwork;
    if (!run->traits->takes_workspace)
        return TH_OK;

    th_element answer = {0}, unused_real;
    int unused;
    th_lapack_call query = *call;
    query.iwork = &unused;
    query.rwork = &unused_real;
    query.work = &answer;
    query.lwork = TH_WORKSPACE_QUERY;
    if (run->traits->run(&query) != 0 || (call->lwork = th_lapack_lwork(call->dtype, &answer)) < 0)
        return too_large(run->job->operands[0]);
    return TH_OK;
}

th_status th_lapack_run(th_lapack_job *job)
{
    const th_view *first = job->operands[0];
    if (!th_is_inexact(first->dtype) || th_item_size(first->dtype) < 4)
        return th_fail(TH_ETYPE, "not defined for pyth.%s", th_dtypes[first->dtype].name);
    TH_TRY(th_blas_open());
    run run;
    run.job = job;
    run.traits = &th_lapack_routines[job->routine];
    long item_size = th_item_size(first->dtype);
    bool is_complex = th_is_complex(first->dtype);
    run.call = (th_lapack_call){job, th_blas_for(item_size, is_complex), first->dtype,
                                .item_size = item_size};
    atomic_flag_clear(&run.reporting);
    job->failed = -1;
    run.batch.operands = 0;
    for (int i = 0; i < TH_MAX_LAPACK_OPERANDS; i++)
        if (job->operands[i])
            TH_TRY(add_operand(&run, job->operands[i]));
        else
            run.call.operand[i].ld = 1;
    th_loop_merge(&run.batch);

    long m = run.call.operand[0].rows, n = run.call.operand[0].columns, count = run.batch.count;
    TH_TRY(query_workspace(&run, th_min(m, n)));
    run.rwork_at = th_round_to_cache_line(run.call.liwork * sizeof(int));
    run.work_at = run.rwork_at + th_round_to_cache_line(run.call.lrwork * item_size / 2);
    long bytes = run.work_at + (run.call.lwork + 1L) * item_size;
    long depth = run.traits->solves ? run.call.operand[1].rows : th_min(m, n);
    double flops = (is_complex ? 4.0 : 1.0) * run.traits->cost * m * n * depth;
    run.threaded = flops >= MIN_THREADED_FLOPS && 2 * count <= th_blas_thread_count();
    long work = run.threaded ? 0 : fmin((flops + 128.0 * run.traits->cost * m * n) * count, 0x1p60);
    run.stack_bytes = run.traits->factors && n >= TH_MIN_THREADED_LU ? TH_THREADED_LU_STACK : 0;
    atomic_init(&run.lacked_stack, false);
    TH_TRY(th_parallel_with_scratch(count, work, bytes, run_matrices, &run));
    if (atomic_load(&run.lacked_stack))
        return th_fail(TH_ENOMEM, "cannot start a thread with %zu bytes of stack", run.stack_bytes);
    return TH_OK;
}
