from pyth._core.engine cimport th_dtype, th_plan, th_status, th_view
from pyth._core.tensor cimport Tensor
from pyth._core.tensor_options cimport TensorOptions


cdef extern from "ops/factories/sequence.h" nogil:
    ctypedef enum th_formula:
        TH_ARANGE_INTEGERS
        TH_ARANGE
        TH_LINSPACE
        TH_LOGSPACE
        TH_FFTFREQ
        TH_BARTLETT
        TH_COSINE_SUM
        TH_KAISER

    ctypedef struct th_sequence:
        th_formula formula
        long count
        long integer_start, integer_step
        double a, b, c, period

    ctypedef struct th_triangle:
        long rows, columns, offset
        bint upper

    th_status th_plan_sequence(th_plan *plan, const th_view *dst, th_sequence *sequence)
    th_status th_plan_triangle_indices(th_plan *plan, const th_view *dst, th_triangle *triangle)


cdef inline th_sequence sequence_of(
    th_formula formula, long count, double a, double b, double c
) noexcept:
    return th_sequence(formula, count, 0, 0, a, b, c, 0)


cdef Tensor generate(TensorOptions opts, th_dtype dtype, th_sequence sequence)
