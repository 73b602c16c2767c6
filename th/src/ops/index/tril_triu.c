#include "ops/index/triangle.h"

#include "base/threads.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/copy/copy.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/copy/kernels/move.h"

enum { MASK_BYTES = 4096, TASK_BYTES = 16 << 10 };

typedef struct {
    th_loop matrices; /* the first element of each, in both operands */
    th_axis row, column;
    long size, diagonal;
    bool upper, copying;
    long rows_per_task, tasks_per_matrix;
    /* Small contiguous matrices are treated as one span of bytes, and ANDed with this. */
    long mask_bytes;
    char mask[MASK_BYTES];
} triangle_job;

typedef struct {
    const triangle_job *job;
    long begin, end;
} row_range;

/* The column at which a row changes between kept and cleared. */
static long edge_of(const triangle_job *job, long row)
{
    return th_max(0, th_min(row + job->diagonal + !job->upper, job->column.size));
}

static void clear_rows(void *context, char *const *data, th_tile one)
{
    (void)one;
    const row_range *rows = context;
    const triangle_job *job = rows->job;
    long size = job->size, step = job->column.step[0], columns = job->column.size;
    for (long row = rows->begin; row < rows->end; row++) {
        char *dst = data[0] + row * job->row.step[0], *src = data[1] + row * job->row.step[1];
        long edge = edge_of(job, row), cleared = job->upper ? edge : columns - edge;
        long first_kept = job->upper ? edge : 0, first_cleared = job->upper ? 0 : edge;
        if (job->copying)
            th_copy_bytes(dst + first_kept * size, src + first_kept * size,
                          (columns - cleared) * size);
        if (step == size)
            memset(dst + first_cleared * size, 0, cleared * size);
        else
            TH_BEST(th_move_blocks)(size, &(th_block_array){dst + first_cleared * step, step, NULL},
                                    &(th_block_array){(char[sizeof(th_element)]){0}, 0, NULL},
                                    cleared, false);
    }
}

static void clear_matrices(void *context, long begin, long end)
{
    const triangle_job *job = context;
    long each = job->tasks_per_matrix;
    if (each == 1) {
        th_loop_visit(&job->matrices, (th_tile){1, 1}, begin, end, clear_rows,
                      &(row_range){job, 0, job->row.size});
        return;
    }
    for (long matrix = begin / each; matrix * each < end; matrix++) {
        row_range rows = {job, th_max(begin - matrix * each, 0) * job->rows_per_task,
                          th_min((end - matrix * each) * job->rows_per_task, job->row.size)};
        th_loop_visit(&job->matrices, (th_tile){1, 1}, matrix, matrix + 1, clear_rows, &rows);
    }
}

static void apply_masks(void *context, long begin, long end)
{
    typedef TH_UNALIGNED_VECTOR(char, 16) lane;
    const triangle_job *job = context;
    long total = job->matrices.count * job->row.size * job->row.step[0];
    for (long at = begin * job->mask_bytes; begin < end; begin++, at += job->mask_bytes) {
        char *dst = job->matrices.data[0] + at, *src = job->matrices.data[1] + at;
        long bytes = th_min(job->mask_bytes, total - at), i = 0;
#pragma GCC unroll 4
        for (; i + (long)sizeof(lane) <= bytes; i += sizeof(lane))
            *(lane *)(dst + i) = *(const lane *)(src + i) & *(const lane *)(job->mask + i);
        for (; i < bytes; i++)
            dst[i] = src[i] & job->mask[i];
    }
}

/* For contiguous operands, whose matrices have `bytes` each. */
static void clear_by_mask(triangle_job *job, long bytes, long work)
{
    long repeats = th_min(MASK_BYTES / bytes, job->matrices.count);
    job->row.step[0] = job->column.size * job->size;
    job->column.step[0] = job->size;
    job->copying = false;
    memset(job->mask, -1, bytes);
    clear_rows(&(row_range){job, 0, job->row.size}, (char *[]){job->mask, job->matrices.data[1]},
               (th_tile){1, 1});
    job->mask_bytes = repeats * bytes;
    for (long done = bytes; done < job->mask_bytes; done *= 2)
        memcpy(job->mask + done, job->mask, th_min(done, job->mask_bytes - done));
    th_parallel_for(th_ceil_div(job->matrices.count, repeats), work, apply_masks, job);
}

static th_axis axis_of(const th_view *dst, const th_view *src, int d)
{
    long size = th_item_size(dst->dtype);
    if (dst->dim[d].size == 1)
        return (th_axis){1, {size, size}};
    return (th_axis){dst->dim[d].size, {dst->dim[d].stride * size, src->dim[d].stride * size}};
}

/* `src` is `dst` itself, or else does not overlap it, and both have contiguous rows. */
static void clear_triangle(const th_view *dst, const th_view *src, long diagonal, bool upper)
{
    triangle_job job;
    job.row = axis_of(dst, src, dst->rank - 2);
    job.column = axis_of(dst, src, dst->rank - 1);
    job.size = th_item_size(dst->dtype);
    job.diagonal = diagonal;
    job.upper = upper;
    job.copying = src != dst;

    th_view corners;
    th_view_copy(&corners, dst);
    corners.dim[dst->rank - 2].size = corners.dim[dst->rank - 1].size = 1;
    th_loop_start(&job.matrices, &corners);
    th_loop_add_broadcast(&job.matrices, &corners, src);
    th_loop_merge(&job.matrices);

    long row_bytes = job.column.size * job.size, bytes = job.row.size * row_bytes;
    long work = (1 + job.copying) * job.matrices.count * bytes;
    if (bytes <= MASK_BYTES && job.matrices.count > 1 && th_view_is_contiguous(dst) &&
        th_view_is_contiguous(src)) {
        clear_by_mask(&job, bytes, work);
        return;
    }
    job.rows_per_task = th_ceil_div(TASK_BYTES, row_bytes);
    job.tasks_per_matrix = th_ceil_div(job.row.size, job.rows_per_task);
    th_parallel_for(job.matrices.count * job.tasks_per_matrix, work, clear_matrices, &job);
}

th_status th_tril_triu(const th_view *dst, const th_view *src, long diagonal, bool upper)
{
    if (src->rank < 2)
        return th_fail(TH_EVALUE, "needs at least 2 dimensions, got shape %s",
                       th_view_text(src).str);
    TH_TRY(th_view_check_on_host(dst));
    TH_TRY(th_view_check_on_host(src));
    TH_TRY(th_check_no_internal_overlap(dst));
    if (th_view_count(dst) == 0)
        return TH_OK;
    int row = dst->rank - 2, column = dst->rank - 1;
    diagonal = th_max(-dst->dim[row].size, th_min(diagonal, dst->dim[column].size));
    if (dst->dim[column].stride == 1 && src->dim[column].stride == 1 &&
        !th_views_may_overlap(dst, src)) {
        clear_triangle(dst, src, diagonal, upper);
        return TH_OK;
    }

    if (!th_view_same(dst, src))
        TH_TRY(th_copy_paired(dst, src));
    th_view matrices;
    th_view_copy(&matrices, dst);
    bool transposed = dst->dim[row].stride < dst->dim[column].stride;
    if (transposed)
        th_view_transpose(&matrices, row, column);
    clear_triangle(&matrices, &matrices, transposed ? -diagonal : diagonal, upper != transposed);
    return TH_OK;
}
