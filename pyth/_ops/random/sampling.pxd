from pyth._core.engine cimport THGenerator, th_dtype, th_plan, th_status, th_stream, th_view
from pyth._core.generator cimport Generator
from pyth._core.tensor cimport Tensor
from pyth._core.tensor_options cimport TensorOptions


cdef extern from "ops/random/random.h" nogil:
    ctypedef enum th_distribution:
        TH_UNIFORM
        TH_NORMAL
        TH_LOG_NORMAL
        TH_EXPONENTIAL
        TH_CAUCHY
        TH_GEOMETRIC
        TH_BERNOULLI
        TH_INTEGER
        TH_ANY_INTEGER

    ctypedef struct th_param_array:
        const void *data
        th_dtype dtype

    ctypedef struct th_random_source:
        THGenerator *rng
        th_stream stream
        th_distribution distribution
        double a, b
        long low
        unsigned long range
        th_param_array array_a, array_b
        unsigned long seed, turn

    th_status th_plan_random(th_plan *plan, const th_view *dst, th_random_source *source)
    th_status th_check_param_range(th_param_array, long n, const char *, double low, double high)


cdef extern from "ops/random/permutation.h" nogil:
    th_status th_plan_permutation(th_plan *plan, const th_view *dst, th_random_source *source)


cdef extern from "ops/random/poisson.h" nogil:
    th_status th_plan_poisson(th_plan *plan, const th_view *dst, th_random_source *source)


cdef extern from "ops/random/multinomial.h" nogil:
    ctypedef struct th_multinomial_job:
        th_random_source source
        th_param_array weights
        bint by_columns
        long rows, categories, samples
        bint replacement

    th_status th_check_multinomial(const th_multinomial_job *job)
    th_status th_plan_multinomial(th_plan *plan, const th_view *dst, th_multinomial_job *job)


# `source` may be the first member of a larger description.
ctypedef th_status (*Planner)(th_plan *, const th_view *, th_random_source *source) noexcept nogil


cdef int require_real(th_dtype dtype, str op) except -1
cdef th_random_source make_source(th_distribution distribution, double a, double b) noexcept
cdef Tensor sample_with(
    Planner planner, Tensor tensor, Generator rng, th_random_source *source, long count, str op
)
cdef Tensor sample(Tensor tensor, generator, th_random_source source, str op)
cdef Tensor create_output(TensorOptions opts, th_view *view)
cdef Tensor sample_new(TensorOptions opts, th_view *view, th_random_source source)
cdef th_random_source normal_source(mean, std, str op) except *
