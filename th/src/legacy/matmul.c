/* THTensorProducts.h: untyped adapters here, casts in generic/tensor_matmul.h. */
#include "ops/linalg/matmul.h"
#include "core/element.h"
#include "core/geometry.h"
#include "legacy/pointwise.h"
#include "legacy/small_matmul.h"
#include "legacy/typed.h"
#include "ops/linalg/distances.h"
#include "ops/reduce/staging.h"

typedef struct {
    int addend_rank, left_rank, right_rank;
    bool numbered; /* errors go to the argument handler */
} form;

static const form ADDMV = {1, 2, 1, false}, ADDMM = {2, 2, 2, false}, ADDR = {2, 1, 1, false},
                  ADDBMM = {2, 3, 3, true}, BADDBMM = {3, 3, 3, true};

/* Clients look for these words in any error about a matmul's shapes. */
static th_status mismatch(int argument, th_status status)
{
    return status == TH_EVALUE
               ? th_fail_argument(argument, status, "size mismatch: %s", th_last_error()->message)
               : status;
}

static th_status read_operand(th_view *view, th_ref ref, int rank, const char *which, int argument)
{
    TH_TRY(legacy_read(view, ref));
    if (ref.tensor->nDimension != rank)
        return th_fail_argument(argument, TH_EVALUE,
                                "the %s factor must be %dD, got %s: size mismatch", which, rank,
                                legacy_size_text(view).str);
    return TH_OK;
}

static th_status add_matmul_in_engine(form form, th_ref self, const void *beta, th_ref x,
                                      const void *alpha, th_ref a, th_ref b)
{
    th_view addend, left, right, shape;
    int first = form.numbered ? 1 : TH_NO_ARGUMENT, second = form.numbered ? 2 : TH_NO_ARGUMENT;
    TH_TRY(read_operand(&left, a, form.left_rank, "first", first));
    TH_TRY(read_operand(&right, b, form.right_rank, "second", second));
    TH_TRY(legacy_read(&addend, x));
    if (form.left_rank == 1) {
        TH_TRY(th_view_unsqueeze(&left, 1));
        TH_TRY(th_view_unsqueeze(&right, 0));
    }
    if (left.rank == 3 && left.dim[0].size != right.dim[0].size)
        return th_fail_argument(2, TH_EVALUE,
                                "size mismatch: the batches %s and %s have %ld and %ld matrices",
                                legacy_size_text(&left).str, legacy_size_text(&right).str,
                                left.dim[0].size, right.dim[0].size);

    th_matmul_args matmul = {&left,
                             &right,
                             NULL,
                             legacy_widened(self.dtype, alpha),
                             legacy_widened(self.dtype, beta),
                             form.addend_rank < form.left_rank && form.right_rank == 3};
    th_view_init(&shape, self.dtype, NULL);
    TH_TRY(mismatch(second, th_matmul_shape(&shape, &matmul)));
    if (!th_view_same_shape(&addend, &shape))
        return th_fail_argument(first, TH_EVALUE, "size mismatch: cannot add %s to a product of %s",
                                legacy_size_text(&addend).str, legacy_size_text(&shape).str);

    LEGACY_OUTPUT(out);
    LEGACY_TEMPORARY(terms);
    TH_TRY(th_view_pack(&shape));
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_OVERLAP_OK, NULL));
    if (out.has_overlap) {
        TH_TRY(legacy_allocate_like(&terms, &shape));
        TH_TRY(th_matmul(&terms.view, &matmul));
        TH_TRY(legacy_add_beta(&out.view, &terms.view, beta, &addend));
    } else {
        matmul.addend = &addend;
        TH_TRY(th_matmul(&out.view, &matmul));
    }
    return legacy_commit_output(&out);
}

/* Reads a matrix, or a vector as a column. Its data is NULL if the tensor is unusual. */
TH_INLINE th_matrix matrix_of(long *sizes, const th_tensor *tensor, int rank, long size)
{
    sizes[0] = sizes[1] = 0;
    if (!tensor || tensor->nDimension != rank)
        return (th_matrix){0};
    long rows = sizes[0] = tensor->size[0], columns = sizes[1] = rank == 2 ? tensor->size[1] : 1;
    long row_stride = tensor->stride[0], col_stride = rank == 2 ? tensor->stride[1] : 0;
    if (!legacy_is_small(rows) || !legacy_is_small(columns) ||
        (unsigned long)(row_stride | col_stride) > INT_MAX)
        return (th_matrix){0};
    return (th_matrix){
        legacy_data_of(tensor, size, (rows - 1) * row_stride + (columns - 1) * col_stride),
        row_stride, col_stride};
}

static bool try_small_matmul(const form *form, th_gemm_block *block, const void *self,
                             const void *x, const void *a, const void *b)
{
    long size = th_item_size(block->dtype), out[2], addend[2], left[2], right[2];
    block->matrix[TH_RESULT] = matrix_of(out, self, form->addend_rank, size);
    block->matrix[TH_ADDEND] = matrix_of(addend, x, form->addend_rank, size);
    block->matrix[TH_LEFT] = matrix_of(left, a, form->left_rank, size);
    block->matrix[TH_RIGHT] = matrix_of(right, b, form->right_rank, size);
    bool outer = form->left_rank == 1;
    if (outer)
        block->matrix[TH_RIGHT] = th_transposed(block->matrix[TH_RIGHT]);
    block->m = left[0], block->k = left[1], block->n = right[!outer];
    return right[outer] == block->k && out[0] == block->m && out[1] == block->n &&
           addend[0] == block->m && addend[1] == block->n && legacy_try_matmul(block);
}

TH_INLINE void add_matmul(const form *form, th_ref self, const void *beta, th_ref x,
                          const void *alpha, th_ref a, th_ref b)
{
    th_gemm_block block;
    block.dtype = self.dtype;
    legacy_set_alpha_beta(&block, alpha, beta);
    if (!try_small_matmul(form, &block, self.tensor, x.tensor, a.tensor, b.tensor))
        th_raise_if(add_matmul_in_engine(*form, self, beta, x, alpha, a, b));
}

static TH_NOINLINE th_status dot_in_engine(void *result, th_ref a, th_ref b)
{
    th_view flat, dst;
    LEGACY_TEMPORARY(left);
    LEGACY_TEMPORARY(right);
    TH_TRY(legacy_read(&left.view, a));
    TH_TRY(legacy_read(&right.view, b));
    LEGACY_SIZED(&flat, a.dtype, th_view_count(&left.view));
    TH_TRY(legacy_reshape(&left, &flat));
    TH_TRY(mismatch(TH_NO_ARGUMENT, legacy_reshape(&right, &flat)));

    /* Floats multiply in BLAS, as they do in Torch7. */
    th_dtype dtype = th_is_floating(a.dtype) ? a.dtype : TH_Long;
    th_element sum, one = legacy_widened(dtype, NULL);
    th_storage storage;
    legacy_wrap_scalar(&dst, &storage, dtype, &sum);
    TH_TRY(th_matmul(&dst, &(th_matmul_args){&left.view, &right.view, .alpha = one}));
    th_convert_element(legacy_accumulator(dtype), result, dtype, &sum);
    return TH_OK;
}

TH_INLINE th_status dot(void *result, th_ref a, th_ref b)
{
    legacy_span x, y;
    long count = legacy_span_of(&x, a.tensor, a.dtype);
    if (count == 0 || legacy_span_of(&y, b.tensor, a.dtype) != count)
        return dot_in_engine(result, a, b);
    int64_t sum = legacy_small_kernels(a.dtype)->dot(x.data, x.step, y.data, y.step, count);
    th_convert_element(legacy_accumulator(a.dtype), result,
                       th_is_floating(a.dtype) ? a.dtype : TH_Long, &sum);
    return TH_OK;
}

/* Copies `input` as `dtype`, unless it has that dtype and is aligned, and contiguous if `dense`. */
static th_status copy_if_needed(legacy_temporary *input, th_dtype dtype, bool dense)
{
    th_view *view = &input->view;
    if (view->dtype == dtype && th_view_is_aligned(view) && (!dense || th_view_is_contiguous(view)))
        return TH_OK;
    return legacy_make_dense(input, dtype);
}

static th_status cross(th_ref self, th_ref a, th_ref b, int dim)
{
    LEGACY_TEMPORARY(left);
    LEGACY_TEMPORARY(right);
    TH_TRY(legacy_read(&left.view, a));
    TH_TRY(legacy_read(&right.view, b));
    if (!th_view_same_shape(&left.view, &right.view))
        return th_fail(TH_EVALUE, "inconsistent tensor size: %s and %s differ",
                       legacy_size_text(&left.view).str, legacy_size_text(&right.view).str);
    for (int d = 0; d < left.view.rank && dim < 0; d++)
        dim = left.view.dim[d].size == 3 ? d : dim;
    if (dim < 0)
        return th_fail(TH_EVALUE, "no dimension of %s has size 3",
                       legacy_size_text(&left.view).str);
    TH_TRY(legacy_check_dim(a.tensor, dim, 3));
    if (left.view.dim[dim].size != 3)
        return th_fail_argument(3, TH_EVALUE, "dimension %d of %s does not have size 3", dim + 1,
                                legacy_size_text(&left.view).str);

    th_dtype dtype = th_compute_dtype(self.dtype);
    TH_TRY(copy_if_needed(&left, dtype, false));
    TH_TRY(copy_if_needed(&right, dtype, false));
    LEGACY_TEMPORARY(wide);
    TH_TRY(legacy_shape_along(&wide.view, &left.view, dim, 3));
    if (dtype != self.dtype) {
        TH_TRY(legacy_allocate(&wide));
        th_cross(&wide.view, &left.view, &right.view, dim);
        return LEGACY_WRITE({self, &wide.view, LEGACY_BY_ROWS});
    }
    LEGACY_OUTPUT(out);
    TH_TRY(legacy_prepare_output(&out, self, &wide.view, LEGACY_ALIGNED,
                                 LEGACY_INPUTS(&left.view, &right.view)));
    th_cross(&out.view, &left.view, &right.view, dim);
    return legacy_commit_output(&out);
}

static th_status read_rows(legacy_temporary *rows, th_ref ref, int argument)
{
    th_view *view = &rows->view;
    TH_TRY(legacy_read_along(view, ref, 0, argument));
    TH_TRY(copy_if_needed(rows, ref.dtype, true));
    long length = th_view_count(view) / view->dim[0].size;
    view->rank = 2;
    view->dim[0].stride = length;
    view->dim[1] = (th_dim){length, 1};
    return TH_OK;
}

static th_status match(th_ref self, th_ref a, th_ref b, const void *gain)
{
    th_view shape;
    LEGACY_TEMPORARY(left);
    LEGACY_TEMPORARY(right);
    LEGACY_OUTPUT(out);
    TH_TRY(read_rows(&left, a, 2));
    TH_TRY(read_rows(&right, b, 3));
    if (left.view.dim[1].size != right.view.dim[1].size)
        return th_fail_argument(3, TH_EVALUE,
                                "size mismatch: cannot match rows of %ld elements with rows of %ld",
                                left.view.dim[1].size, right.view.dim[1].size);
    LEGACY_SIZED(&shape, self.dtype, left.view.dim[0].size, right.view.dim[0].size);
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_THESE_STRIDES,
                                 LEGACY_INPUTS(&left.view, &right.view)));
    th_squared_distances(&out.view, &left.view, &right.view, gain);
    return legacy_commit_output(&out);
}

#define TH_GENERIC_FILE "legacy/generic/tensor_matmul.h"
#include <TH/THGenerateAllTypes.h>
