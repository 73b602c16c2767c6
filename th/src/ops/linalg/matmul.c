#include "ops/linalg/matmul.h"

#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/copy.h"
#include "ops/linalg/matmul_job.h"

/* Dimension `back` from the end, where the last is 1. One that is missing broadcasts. */
static th_dim from_end(const th_view *view, int back)
{
    return back > view->rank ? (th_dim){1, 0} : view->dim[view->rank - back];
}

static th_dim inner_dim_of_right(const th_view *right)
{
    return from_end(right, right->rank == 1 ? 1 : 2);
}

static th_status shape_mismatch(const th_matmul_args *args, const char *what, long left, long right)
{
    return th_fail(TH_EVALUE, "shapes %s and %s cannot be multiplied: %s sizes %ld and %ld differ",
                   th_view_text(args->left).str, th_view_text(args->right).str, what, left, right);
}

th_status th_matmul_shape(th_view *shape, const th_matmul_args *args)
{
    const th_view *left = args->left, *right = args->right, *addend = args->addend;
    if (left->rank == 0 || right->rank == 0)
        return th_fail(TH_EVALUE,
                       "shapes %s and %s cannot be multiplied: both need at least 1 dimension",
                       th_view_text(left).str, th_view_text(right).str);
    if (from_end(left, 1).size != inner_dim_of_right(right).size)
        return shape_mismatch(args, "inner", from_end(left, 1).size,
                              inner_dim_of_right(right).size);

    shape->rank = 0;
    for (int back = th_max(left->rank, right->rank); back > 2; back--) {
        long left_size = from_end(left, back).size, right_size = from_end(right, back).size;
        if (left_size != right_size && (args->sums_batch || (left_size != 1 && right_size != 1)))
            return shape_mismatch(args, "batch", left_size, right_size);
        if (!args->sums_batch)
            shape->dim[shape->rank++].size = left_size == 1 ? right_size : left_size;
    }
    if (left->rank > 1)
        shape->dim[shape->rank++].size = from_end(left, 2).size;
    if (right->rank > 1)
        shape->dim[shape->rank++].size = from_end(right, 1).size;

    if (addend && th_check_broadcast(addend, shape) != TH_OK)
        return th_fail(TH_EVALUE, "cannot broadcast shape %s to the product's shape %s",
                       th_view_text(addend).str, th_view_text(shape).str);
    return TH_OK;
}

static long stride_of(th_dim dim)
{
    return dim.size == 1 ? 0 : dim.stride;
}

/* For the result or the addend, which lack the dimension that a vector factor lacks. */
static th_matrix output_matrix(const th_view *view, const th_matmul_args *args)
{
    bool has_rows = args->left->rank > 1, has_columns = args->right->rank > 1;
    return (th_matrix){th_view_data(view),
                       has_rows ? stride_of(from_end(view, 1 + has_columns)) : 0,
                       has_columns ? stride_of(from_end(view, 1)) : 0};
}

static long step_of(const th_view *view, int back)
{
    return stride_of(from_end(view, back)) * th_item_size(view->dtype);
}

static void describe_factors(th_matmul_job *job, const th_view *left, const th_view *right)
{
    job->block.k = from_end(left, 1).size;
    job->block.matrix[TH_LEFT] =
        (th_matrix){th_view_data(left), stride_of(from_end(left, 2)), stride_of(from_end(left, 1))};
    job->block.matrix[TH_RIGHT] =
        (th_matrix){th_view_data(right), stride_of(inner_dim_of_right(right)),
                    right->rank > 1 ? stride_of(from_end(right, 1)) : 0};
}

static void describe_batch(th_loop *batch, const th_view *const *views, int matrix_rank)
{
    batch->operands = TH_MATRICES;
    batch->rank = 0;
    batch->count = 1;
    for (int back = 1; matrix_rank + back <= views[TH_RESULT]->rank; back++) {
        th_axis axis = {from_end(views[TH_RESULT], matrix_rank + back).size, {0}};
        if (axis.size == 1)
            continue;
        for (int i = 0; i < TH_MATRICES; i++)
            axis.step[i] =
                step_of(views[i], back + (i == TH_LEFT || i == TH_RIGHT ? 2 : matrix_rank));
        batch->axis[batch->rank++] = axis;
        batch->count *= axis.size;
    }
    th_loop_merge(batch);
}

static void transpose(th_matmul_job *job)
{
#define SWAP_FACTORS(pair)                                                                         \
    do {                                                                                           \
        __auto_type left = (pair)[TH_LEFT];                                                        \
        (pair)[TH_LEFT] = (pair)[TH_RIGHT];                                                        \
        (pair)[TH_RIGHT] = left;                                                                   \
    } while (0)
    th_transpose_gemm(&job->block);
    SWAP_FACTORS(job->batch.dtype);
    SWAP_FACTORS(job->aligned);
    SWAP_FACTORS(job->terms.step);
    for (int a = 0; a < job->batch.rank; a++)
        SWAP_FACTORS(job->batch.axis[a].step);
}

/* Matrices that share a right factor, and whose rows are evenly spaced, are one tall matrix. */
static void fold_batch_into_rows(th_matmul_job *job)
{
    static const int tall[] = {TH_RESULT, TH_LEFT, TH_ADDEND};
    th_gemm_block *block = &job->block;
    th_axis *axis = &job->batch.axis[0];
    if (axis->size == 1 || axis->step[TH_RIGHT] != 0)
        return;
    for (int t = 0; t < 3 && block->m > 1; t++) {
        long row_step = block->matrix[tall[t]].row_stride * th_item_size(job->batch.dtype[tall[t]]);
        if (axis->step[tall[t]] != block->m * row_step)
            return;
    }
    for (int t = 0; t < 3 && block->m == 1; t++)
        block->matrix[tall[t]].row_stride =
            axis->step[tall[t]] / th_item_size(job->batch.dtype[tall[t]]);
    block->m *= axis->size;
    job->batch.count /= axis->size;
    job->batch.rank--;
    memmove(axis, axis + 1, job->batch.rank * sizeof *axis);
    th_loop_merge(&job->batch);
}

/* Makes a skinny result tall rather than wide, and any other one row-major. */
TH_INLINE void simplify(th_matmul_job *job)
{
    th_gemm_block *block = &job->block;
    fold_batch_into_rows(job);
    if (job->batch.count > 1 && block->n == 1) {
        transpose(job);
        fold_batch_into_rows(job);
    }
    th_matrix result = block->matrix[TH_RESULT];
    if (block->m > 1 && block->n > 1 && result.row_stride < result.col_stride)
        transpose(job);
    if (block->m < block->n) {
        th_gemm_block transposed = *block;
        th_transpose_gemm(&transposed);
        if (th_is_skinny(&transposed))
            transpose(job);
    }
}

static th_status matmul_disjoint(const th_view *dst, const th_view *addend,
                                 const th_matmul_args *args, bool conjugates_left)
{
    /* What is never read is described as `dst`, which has an address. */
    bool has_terms = th_view_count(args->left) > 0;
    const th_view *views[] = {dst, has_terms ? args->left : dst, has_terms ? args->right : dst,
                              addend ? addend : dst};
    th_matmul_job job;
    job.block.dtype = th_matmul_compute_type(dst->dtype);
    job.block.has_addend = addend != NULL;
    job.block.conjugates_left = conjugates_left;
    job.block.alpha = has_terms ? args->alpha : (th_element){.parts = {0, 0}};
    job.block.beta = args->beta;
    for (int i = 0; i < TH_MATRICES; i++) {
        job.batch.dtype[i] = views[i]->dtype;
        job.aligned[i] = th_view_is_aligned(views[i]);
    }
    job.block.m = from_end(args->left, 2).size;
    job.block.n = args->right->rank > 1 ? from_end(args->right, 1).size : 1;
    job.block.matrix[TH_RESULT] = output_matrix(dst, args);
    job.block.matrix[TH_ADDEND] = output_matrix(views[TH_ADDEND], args);
    describe_factors(&job, views[TH_LEFT], views[TH_RIGHT]);
    describe_batch(&job.batch, views, (args->left->rank > 1) + (args->right->rank > 1));
    job.terms = (th_axis){.size = 1};
    if (!has_terms)
        job.block.k = 0;
    else if (args->sums_batch)
        job.terms = (th_axis){args->left->dim[0].size,
                              {0, step_of(args->left, 3), step_of(args->right, 3), 0}};
    simplify(&job);
    th_device *device = th_view_device(dst);
    return device ? device->backend->matmul(device, &job) : th_run_matmul(&job);
}

static TH_NOINLINE th_status plan_block(const th_gemm_block *block)
{
    th_matmul_job job;
    job.block = *block;
    job.terms = (th_axis){.size = 1};
    job.batch.operands = TH_MATRICES;
    job.batch.rank = 0;
    job.batch.count = 1;
    th_loop_merge(&job.batch);
    for (int i = 0; i < TH_MATRICES; i++) {
        job.batch.dtype[i] = block->dtype;
        job.aligned[i] = true;
    }
    simplify(&job);
    return th_run_matmul(&job);
}

th_status th_run_gemm_block(th_gemm_block *block)
{
    if (block->m * block->n * block->k > TH_MAX_SCALAR_FLOPS)
        return plan_block(block);
    /* Our loops take vectors along rows, and give the same bits either way round. */
    if (block->matrix[TH_RESULT].row_stride == 1 && block->matrix[TH_LEFT].row_stride == 1)
        th_transpose_gemm(block);
    static const th_axis once = {.size = 1};
    TH_WIDEST(th_gemm_batched)(block, &once);
    return TH_OK;
}

static th_status matmul_via_temporary(const th_view *dst, const th_view *addend,
                                      const th_matmul_args *args, bool conjugates_left)
{
    th_view temporary;
    TH_TRY(th_empty_like(&temporary, dst, dst->dtype));
    th_status status = matmul_disjoint(&temporary, addend, args, conjugates_left);
    if (status == TH_OK)
        status = th_copy_paired(dst, &temporary);
    th_storage_release(temporary.storage);
    return status;
}

static th_status multiply(const th_view *dst, const th_matmul_args *args, bool conjugates_left)
{
    th_device *device = th_view_device(args->left);
    TH_TRY(th_view_check_on(dst, device));
    TH_TRY(th_view_check_on(args->left, device));
    TH_TRY(th_view_check_on(args->right, device));
    TH_TRY(th_check_no_internal_overlap(dst));
    const th_view *addend = th_is_zero_scale(dst->dtype, &args->beta) ? NULL : args->addend;
    if (addend)
        TH_TRY(th_view_check_on(addend, device));
    if (th_view_count(dst) == 0)
        return TH_OK;

    bool overlaps = th_views_may_overlap(dst, args->left) ||
                    th_views_may_overlap(dst, args->right) ||
                    (addend && !th_view_same(dst, addend) && th_views_may_overlap(dst, addend));
    return (overlaps ? matmul_via_temporary : matmul_disjoint)(dst, addend, args, conjugates_left);
}

th_status th_matmul(const th_view *dst, const th_matmul_args *args)
{
    return multiply(dst, args, false);
}

th_status th_vdot(const th_view *dst, const th_matmul_args *args)
{
    return multiply(dst, args, true);
}
