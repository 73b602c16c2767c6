/* Matmul by cuBLAS, which sees each row-major matrix as its transpose. */
#include "core/element.h"
#include "core/overlap.h"
#include "cuda/backend.h"
#include "cuda/copy.h"

static th_status check(int result, const char *function)
{
    if (result == 0)
        return TH_OK;
    return th_fail(result == TH_CUBLAS_STATUS_ALLOC_FAILED ? TH_EDEVICE_FULL : TH_EDEVICE,
                   "cuBLAS error in %s: %s", function, th_cublas.cublasGetStatusString(result));
}

#define CALL(function, ...) check(th_cublas.function(__VA_ARGS__), #function)

static long rows_of(const th_gemm_block *block, int matrix)
{
    return matrix == TH_RIGHT ? block->k : block->m;
}

static long columns_of(const th_gemm_block *block, int matrix)
{
    return matrix == TH_LEFT ? block->k : block->n;
}

/* Loops over matrices of the job, for the whole batch, in the shape of the first that is listed. */
static void loop_over_matrices(th_loop *loop, const th_matmul_job *job, const int *listed,
                               int count)
{
    const th_gemm_block *block = &job->block;
    th_axis axes[2 + TH_MAX_LOOP_RANK] = {{.size = columns_of(block, listed[0])},
                                          {.size = rows_of(block, listed[0])}};
    for (int i = 0; i < count; i++) {
        th_matrix matrix = block->matrix[listed[i]];
        loop->data[i] = matrix.data;
        loop->dtype[i] = job->batch.dtype[listed[i]];
        axes[0].step[i] = matrix.col_stride * th_item_size(loop->dtype[i]);
        axes[1].step[i] = matrix.row_stride * th_item_size(loop->dtype[i]);
        for (int a = 0; a < job->batch.rank; a++) {
            axes[2 + a].size = job->batch.axis[a].size;
            axes[2 + a].step[i] = job->batch.axis[a].step[listed[i]];
        }
    }
    loop->operands = count;
    loop->rank = 0;
    loop->count = 1;
    for (int a = 0; a < 2 + job->batch.rank; a++)
        if (axes[a].size > 1) {
            loop->axis[loop->rank++] = axes[a];
            loop->count *= axes[a].size;
        }
}

static th_element scale_as(th_dtype type, th_element scale)
{
    th_element narrowed = {0};
    th_convert_element(type, &narrowed, th_is_floating(type) ? TH_Double : TH_Long, &scale);
    return narrowed;
}

/* A matmul with k <= 1 is pointwise, and so takes any dtypes. */
static th_status multiply_pointwise(th_gpu *gpu, th_matmul_job *job)
{
    static const char *const formulas[2][2] = {
        {"0", "WRAP(q) * WRAP(c)"},
        {"WRAP(p) * (WRAP(a) * WRAP(b))", "WRAP(q) * WRAP(c) + WRAP(p) * (WRAP(a) * WRAP(b))"}};
    th_gemm_block *block = &job->block;
    th_dtype type = block->dtype;
    block->matrix[TH_LEFT].col_stride = block->matrix[TH_RIGHT].row_stride = 0;
    th_cuda_op op = {formulas[block->k][block->has_addend], type, .via = {type, type, type, type},
                     .parameters = {scale_as(type, block->alpha), scale_as(type, block->beta)}};
    th_loop loop;
    loop_over_matrices(&loop, job, (int[]){TH_RESULT, TH_LEFT, TH_RIGHT, TH_ADDEND}, TH_MATRICES);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    return th_cuda_run_op(gpu, &loop, &op);
}

static bool has_dense_rows(const th_gemm_block *block, int which)
{
    th_matrix matrix = block->matrix[which];
    long columns = columns_of(block, which);
    return (matrix.col_stride == 1 || columns == 1) &&
           (matrix.row_stride >= columns || rows_of(block, which) == 1);
}

static bool has_dense_columns(const th_gemm_block *block, int which)
{
    th_matrix matrix = block->matrix[which];
    long rows = rows_of(block, which);
    return (matrix.row_stride == 1 || rows == 1) &&
           (matrix.col_stride >= rows || columns_of(block, which) == 1);
}

/* Whether cuBLAS can take the matrices where they lie, one step apart. */
static bool is_usable(const th_matmul_job *job, int which)
{
    const th_axis *axis = job->batch.axis;
    for (int a = 1; a < job->batch.rank; a++)
        if (axis[a].step[which] != axis[a - 1].size * axis[a - 1].step[which])
            return false;
    return has_dense_rows(&job->block, which) ||
           (which != TH_RESULT && has_dense_columns(&job->block, which));
}

/* Points a matrix of the job at new dense memory. The slot of the addend keeps where it was. */
static th_status relocate(th_gpu *gpu, th_matmul_job *job, int which, th_storage **scratch)
{
    th_gemm_block *block = &job->block;
    th_dtype dtype = job->batch.dtype[which];
    long columns = columns_of(block, which), count = rows_of(block, which) * columns;
    ptrdiff_t size;
    if (__builtin_mul_overflow(count, job->batch.count, &size))
        size = PTRDIFF_MAX;
    TH_TRY(th_storage_new_on(scratch, &gpu->device, dtype, size));
    block->matrix[TH_ADDEND] = block->matrix[which];
    job->batch.dtype[TH_ADDEND] = dtype;
    block->matrix[which] = (th_matrix){(*scratch)->data, columns, 1};
    for (th_axis *axis = job->batch.axis; axis < job->batch.axis + job->batch.rank; axis++) {
        axis->step[TH_ADDEND] = axis->step[which];
        axis->step[which] = count * th_item_size(dtype);
        count *= axis->size;
    }
    return TH_OK;
}

/* Copies to a matrix from the slot of the addend, or the other way. */
static th_status copy_with_addend(th_gpu *gpu, const th_matmul_job *job, int which, bool backwards)
{
    th_loop loop;
    loop_over_matrices(&loop, job,
                       backwards ? (int[]){TH_ADDEND, which} : (int[]){which, TH_ADDEND}, 2);
    return th_loop_fully_overlaps(&loop, 1) ? TH_OK : th_cuda_copy(gpu, &loop);
}

typedef struct {
    void *data;
    int operation;
    long lead, stride;
} operand;

static operand describe(const th_matmul_job *job, int which)
{
    const th_gemm_block *block = &job->block;
    th_matrix matrix = block->matrix[which];
    long rows = rows_of(block, which), columns = columns_of(block, which);
    long stride = job->batch.axis[0].step[which] / th_item_size(job->batch.dtype[which]);
    if (has_dense_rows(block, which))
        return (operand){matrix.data, TH_CUBLAS_OP_N, rows == 1 ? columns : matrix.row_stride,
                         stride};
    return (operand){matrix.data, TH_CUBLAS_OP_T, columns == 1 ? rows : matrix.col_stride, stride};
}

static th_status call_gemm(th_gpu *gpu, const th_matmul_job *job)
{
    static const int types[TH_DTYPE_COUNT] = {[TH_Half] = TH_CUDA_R_16F,
                                              [TH_BFloat16] = TH_CUDA_R_16BF,
                                              [TH_Float] = TH_CUDA_R_32F,
                                              [TH_Double] = TH_CUDA_R_64F};
    if (!gpu->cublas) {
        void *handle;
        TH_TRY(CALL(cublasCreate, &handle));
        TH_TRY(
            CALL(cublasSetMathMode, handle, TH_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
        gpu->cublas = handle;
    }
    const th_gemm_block *block = &job->block;
    int type = types[job->batch.dtype[TH_RESULT]];
    int arithmetic = block->dtype == TH_Double ? TH_CUBLAS_COMPUTE_64F : TH_CUBLAS_COMPUTE_32F;
    th_element alpha = scale_as(block->dtype, block->alpha);
    th_element beta = scale_as(block->dtype, block->has_addend ? block->beta : (th_element){0});
    operand a = describe(job, TH_LEFT), b = describe(job, TH_RIGHT), c = describe(job, TH_RESULT);
    if (job->batch.count == 1)
        return CALL(cublasGemmEx_64, gpu->cublas, b.operation, a.operation, block->n, block->m,
                    block->k, &alpha, b.data, type, b.lead, a.data, type, a.lead, &beta, c.data,
                    type, c.lead, arithmetic, TH_CUBLAS_GEMM_DEFAULT);
    return CALL(cublasGemmStridedBatchedEx_64, gpu->cublas, b.operation, a.operation, block->n,
                block->m, block->k, &alpha, b.data, type, b.lead, b.stride, a.data, type, a.lead,
                a.stride, &beta, c.data, type, c.lead, c.stride, job->batch.count, arithmetic,
                TH_CUBLAS_GEMM_DEFAULT);
}

/* cuBLAS wants a batch's results not to interleave. */
static bool results_are_apart(const th_matmul_job *job)
{
    operand result = describe(job, TH_RESULT);
    return job->batch.count == 1 || result.stride >= job->block.m * result.lead;
}

/* All memory is found before the result is touched. */
static th_status multiply_once(th_gpu *gpu, const th_matmul_job *given, th_storage **scratch)
{
    th_matmul_job job = *given;
    for (int factor = TH_LEFT; factor <= TH_RIGHT; factor++)
        if (!is_usable(&job, factor)) {
            TH_TRY(relocate(gpu, &job, factor, &scratch[factor]));
            TH_TRY(copy_with_addend(gpu, &job, factor, false));
        }
    if (!is_usable(&job, TH_RESULT) || !results_are_apart(&job))
        TH_TRY(relocate(gpu, &job, TH_RESULT, &scratch[TH_RESULT]));
    if (job.block.has_addend) {
        th_matmul_job start = *given;
        start.block.matrix[TH_RESULT] = job.block.matrix[TH_RESULT];
        for (int a = 0; a < job.batch.rank; a++)
            start.batch.axis[a].step[TH_RESULT] = job.batch.axis[a].step[TH_RESULT];
        TH_TRY(copy_with_addend(gpu, &start, TH_RESULT, false));
    }
    pthread_mutex_lock(&gpu->handles);
    th_status status = TH_IN_CONTEXT(gpu, TH_RETRY_ON_OOM(gpu, call_gemm(gpu, &job)));
    pthread_mutex_unlock(&gpu->handles);
    TH_TRY(status);
    return scratch[TH_RESULT] ? copy_with_addend(gpu, &job, TH_RESULT, true) : TH_OK;
}

static th_status multiply_term(th_gpu *gpu, const th_matmul_job *job)
{
    th_storage *scratch[TH_ADDEND] = {0};
    th_status status = multiply_once(gpu, job, scratch);
    for (int i = 0; i < TH_ADDEND; i++)
        th_storage_release(scratch[i]);
    return status;
}

th_status th_cuda_matmul(th_device *device, th_matmul_job *job)
{
    th_gpu *gpu = th_gpu_of(device);
    th_gemm_block *block = &job->block;
    TH_TRY(th_cuda_check_process());
    if (block->k <= 1 && job->terms.size == 1)
        return multiply_pointwise(gpu, job);
    if (!th_is_floating(block->dtype))
        return th_fail(TH_EHOST_ONLY,
                       "there is no GPU kernel for matmul of pyth.%s; use a floating-point dtype",
                       th_dtypes[block->dtype].name);
    TH_TRY(th_cuda_open(TH_CUBLAS));
    for (long term = 0; term < job->terms.size; term++) {
        TH_TRY(multiply_term(gpu, job));
        for (int factor = TH_LEFT; factor <= TH_RIGHT; factor++)
            block->matrix[factor].data += job->terms.step[factor];
        block->matrix[TH_ADDEND] = block->matrix[TH_RESULT];
        block->beta.floating = block->has_addend = 1;
    }
    return TH_OK;
}
