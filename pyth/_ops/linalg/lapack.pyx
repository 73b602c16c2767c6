"""The LAPACK binding. th/src/ops/linalg/lapack.h says what each routine takes."""

from pyth._core cimport engine as th
from pyth._core.engine cimport th_status, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, converted, release_gil
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, read

from pyth._core.options import contiguous_format


cdef extern from "base/openblas.h" nogil:
    th_status th_blas_open()

cdef extern from "ops/linalg/lapack.h" nogil:
    ctypedef enum th_lapack_routine:
        TH_LU, TH_LU_FACTORS, TH_LU_SOLVE, TH_INVERSE, TH_DETERMINANT
        TH_TRIANGULAR, TH_CHOLESKY, TH_QR, TH_REFLECTORS, TH_FORM_Q
        TH_APPLY_Q, TH_CHOLESKY_INVERSE, TH_LDL, TH_LDL_SOLVE, TH_SVD
        TH_EIGH, TH_EIG, TH_LEAST_SQUARES, TH_MATRIX_EXP

    enum: TH_MAX_LAPACK_OPERANDS, TH_NOT_FINITE, TH_BADLY_SCALED

    ctypedef struct th_lapack_job:
        th_lapack_routine routine
        const th_view **operands
        int batch_rank
        const char *letters
        double tolerance
        bint checks_scale
        int *infos
        long failed
        int reason

    th_status th_lapack_run(th_lapack_job *job)


LU, LU_FACTORS, LU_SOLVE = TH_LU, TH_LU_FACTORS, TH_LU_SOLVE
INVERSE, DETERMINANT, TRIANGULAR = TH_INVERSE, TH_DETERMINANT, TH_TRIANGULAR
CHOLESKY, QR, REFLECTORS = TH_CHOLESKY, TH_QR, TH_REFLECTORS
FORM_Q, APPLY_Q, CHOLESKY_INVERSE = TH_FORM_Q, TH_APPLY_Q, TH_CHOLESKY_INVERSE
LDL, LDL_SOLVE, SVD = TH_LDL, TH_LDL_SOLVE, TH_SVD
EIGH, EIG, LEAST_SQUARES = TH_EIGH, TH_EIG, TH_LEAST_SQUARES
MATRIX_EXP = TH_MATRIX_EXP
NOT_FINITE, BADLY_SCALED = TH_NOT_FINITE, TH_BADLY_SCALED
cdef str OP = "linalg"


def is_square(Tensor matrices not None) -> bool:
    """Two calls of `size` would be a tenth of a small factorisation."""
    cdef th_view view
    read(matrices, &view)
    return view.rank > 1 and view.dim[view.rank - 1].size == view.dim[view.rank - 2].size


def contiguous_copy(Tensor view not None) -> Tensor:
    """A contiguous copy of a dense tensor, with no history."""
    return converted(view, view.ref.dtype, contiguous_format, "clone")


def run(
    int routine, tuple operands not None, bytes letters=b"", bint checks_scale=True,
    Tensor infos=None, double tolerance=0,
):
    """Return None, or else the batch index and reason of the first failure.

    The first operand is a batch of matrices; if it is empty, nothing is done. Shapes are trusted,
    so the operands are tensors that no other thread can reach. So is `infos`, which has an int32
    for each matrix, and gets LAPACK's `info` in place of a failure.
    """
    cdef th_view views[TH_MAX_LAPACK_OPERANDS]
    cdef th_view infos_view
    cdef th_lapack_job job
    cdef Released gil
    cdef int i
    for i in range(TH_MAX_LAPACK_OPERANDS):
        job.operands[i] = NULL
        if i < len(operands):
            read(<Tensor?>operands[i], &views[i])
            job.operands[i] = &views[i]
    cdef long count = th.th_view_count(&views[0])
    if count == 0:
        return None
    job.routine, job.batch_rank = <th_lapack_routine>routine, views[0].rank - 2
    job.letters, job.tolerance, job.checks_scale = letters, tolerance, checks_scale
    job.infos = NULL
    if infos is not None:
        read(infos, &infos_view)
        job.infos = <int *>th.th_view_data(&infos_view)
    check(th_blas_open(), OP)  # with the GIL, so that no thread forks meanwhile
    # An element takes part in at least a row's worth of work.
    cdef long work = min(count, 1 << 20) * min(views[0].dim[views[0].rank - 1].size, 1 << 20)
    cdef const th_view **used = job.operands
    release_gil(&gil, work, OP, HOST_ONLY, used[0], used[1], used[2], used[3])
    acquire_gil(&gil, th_lapack_run(&job), OP)
    return None if job.failed < 0 else (job.failed, job.reason)


def apply_swaps(Tensor order not None, Tensor pivots not None):
    """Fill each row of an int64 tensor with the order that one of LAPACK's pivots gives.

    Both are private and contiguous. The pivots are int32, and no more than the rows that they swap.
    """
    cdef th_view dst, src
    read(order, &dst)
    read(pivots, &src)
    if th.th_view_count(&dst) == 0:
        return order
    cdef long i, pivot, size = dst.dim[dst.rank - 1].size, count = src.dim[src.rank - 1].size
    cdef long *row = <long *>th.th_view_data(&dst)
    cdef int *swaps = NULL
    if count:
        check(th.th_view_check_on_host(&src), OP)
        swaps = <int *>th.th_view_data(&src)
    for _ in range(th.th_view_count(&dst) // size):
        for i in range(size):
            row[i] = i
        for i in range(count):
            pivot = swaps[i]
            if not 1 <= pivot <= size:
                raise ValueError(f"pivots must be from 1 to {size}, got {pivot}")
            row[i], row[pivot - 1] = row[pivot - 1], row[i]
        row, swaps = row + size, swaps + count
    return order
