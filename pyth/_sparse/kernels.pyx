"""What sparse tensors need of the engine. `matmul_autograd` gives the kernels derivatives."""

cimport cython

from pyth._core cimport engine as th
from pyth._core.engine cimport th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, release_gil
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, allocate, read


cdef extern from "ops/linalg/spmm.h" nogil:
    ctypedef struct th_spmm_operands:
        const th_view *rows
        const th_view *columns
        const th_view *values
        const th_view *left
        const th_view *right

    void th_spmm(const th_spmm_operands *operands)
    void th_sddmm(const th_spmm_operands *operands)


cdef extern from "ops/linalg/spgemm.h" nogil:
    ctypedef struct th_spgemm_job:
        long counts[3]
        void *values[3]
        const long *left_rows
        const long *begins
        const long *ends
        const long *right_columns
        long width
        long *row_ends
        long *rows
        long *columns

    th.th_status th_spgemm_pattern(th_spgemm_job *job)
    th.th_status th_spgemm_values(const th_spgemm_job *job, th.th_dtype, int target)


cdef int read_contiguous(Tensor tensor, th_view *view, int rank, th.th_dtype dtype) except -1:
    read(tensor, view)
    if view.rank != rank or view.dtype != dtype or not th.th_view_is_contiguous(view):
        raise ValueError("mm: an operand has the wrong rank, dtype or strides for the kernel")
    return check(th.th_view_check_addressable(view), "mm")


def spmm_or_sddmm(
    Tensor rows not None, Tensor columns not None, Tensor values not None,
    Tensor left not None, Tensor right not None, *, bint sampled,
):
    """Add `values[i] * right[columns[i]]` to `left[rows[i]]`, for each i.

    With `sampled`, set `values[i]` to the dot product of those two rows instead. Without
    it, float32 terms may be added to a float64 `left`.
    """
    cdef th_view row, column, value, a, b
    cdef Released gil
    cdef th.th_dtype dtype = values.ref.dtype
    if dtype != th.TH_Float and dtype != th.TH_Double and (sampled or not th.th_is_integer(dtype)):
        raise TypeError(f"mm: there is no kernel for {values.dtype}")
    read_contiguous(rows, &row, 1, th.TH_Long)
    read_contiguous(columns, &column, 1, th.TH_Long)
    read_contiguous(values, &value, 1, dtype)
    cdef bint widens = not sampled and dtype == th.TH_Float and left.ref.dtype == th.TH_Double
    read_contiguous(left, &a, 2, th.TH_Double if widens else dtype)
    read_contiguous(right, &b, 2, dtype)
    cdef long count = value.dim[0].size, width = a.dim[1].size
    if row.dim[0].size != count or column.dim[0].size != count or b.dim[1].size != width:
        raise ValueError("mm: the shapes of the kernel's operands disagree")
    if count == 0 or th.th_view_count(&a) == 0 or th.th_view_count(&b) == 0:
        return

    cdef th_spmm_operands operands = th_spmm_operands(&row, &column, &value, &a, &b)
    cdef long work = min(count, 1 << 30) * min(width, 1 << 30)
    release_gil(&gil, work, "mm", HOST_ONLY, &row, &column, &value, &a, &b)
    if sampled:
        th_sddmm(&operands)
    else:
        th_spmm(&operands)
    acquire_gil(&gil, th.TH_OK, "mm")


cdef Tensor new_vector(long count, th.th_dtype dtype):
    cdef th_view view
    th.th_view_init(&view, dtype, NULL)
    view.rank, view.dim[0] = 1, th.th_dim(count, 1)
    return allocate(&view, "mm")


cdef void *vector_data(Tensor vector, long count, th.th_dtype dtype) except? NULL:
    cdef th_view view
    read_contiguous(vector, &view, 1, dtype)
    if view.dim[0].size != count:
        raise ValueError("mm: the shapes of the kernel's operands disagree")
    return th.th_view_data(&view) if count else NULL


@cython.final
cdef class SpgemmPattern:
    """The sparsity patterns of two coalesced matrices, and of their product."""

    cdef th_spgemm_job job
    cdef list vectors  # that the job points into. Nobody else holds them

    cdef long *keep_alive(self, Tensor vector, long count) except? NULL:
        self.vectors.append(vector)
        return <long *>vector_data(vector, count, th.TH_Long)

    def values(self, tuple given not None):
        """Given two of the left, the right and the product's values, compute the one that is None.

        Given the product's gradient, this gives an operand's gradient.
        """
        cdef th_spgemm_job job = self.job
        cdef th.th_status status
        cdef int i, target = [vector is None for vector in given].index(True)
        cdef th.th_dtype dtype = (<Tensor?>given[target - 1]).ref.dtype
        if dtype not in (th.TH_Float, th.TH_Double, th.TH_Long):
            raise TypeError(f"mm: there is no kernel for {given[target - 1].dtype}")
        result = new_vector(job.counts[target], dtype).zero_()
        exports = []  # which pin the memory
        for i in range(3):
            vector = result if i == target else given[i]
            exports.append(memoryview(vector))
            job.values[i] = vector_data(vector, job.counts[i], dtype)
        with nogil:
            status = th_spgemm_values(&job, dtype, target)
        check(status, "mm")
        return result


cdef int find_pattern(th_spgemm_job *job) except -1:
    cdef th.th_status status
    with nogil:
        status = th_spgemm_pattern(job)
    return check(status, "mm")


def spgemm_pattern(left_rows, begins, ends, right_columns, long width):
    """Return the pattern of a product, and its indices. It takes ownership of the tensors.

    Each left entry multiplies the right ones from its `begins` to its `ends`, whose columns are
    below `width`.
    """
    cdef SpgemmPattern pattern = SpgemmPattern.__new__(SpgemmPattern)
    cdef th_spgemm_job *job = &pattern.job
    cdef long count = len(left_rows)
    pattern.vectors = []
    job.width, job.counts[0], job.counts[1] = width, count, len(right_columns)
    job.left_rows = pattern.keep_alive(left_rows, count)
    job.begins, job.ends = pattern.keep_alive(begins, count), pattern.keep_alive(ends, count)
    job.right_columns = pattern.keep_alive(right_columns, job.counts[1])
    job.row_ends = pattern.keep_alive(new_vector(count, th.TH_Long), count)
    find_pattern(job)

    count = job.counts[2]
    index, columns = new_vector(2 * count, th.TH_Long).view(2, count), new_vector(count, th.TH_Long)
    job.rows = <long *>vector_data(index[0], count, th.TH_Long)
    job.columns = pattern.keep_alive(columns, count)
    find_pattern(job)
    job.rows, index[1] = NULL, columns
    return pattern, index
