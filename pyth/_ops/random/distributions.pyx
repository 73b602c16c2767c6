"""Distributions whose parameters can be tensors: `normal`, `bernoulli`, `poisson`, `multinomial`.

Parameters are copied first. The copy is what is checked and used, so neither writing the result
nor another thread can change it, and it can be read without the GIL.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, require_floating, require_inexact
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.elements cimport plain_number
from pyth._core.engine cimport th_dtype, th_plan, th_status, th_view
from pyth._core.generator cimport Generator, chosen_generator
from pyth._core.operands cimport as_output
from pyth._core.runtime cimport check, device_object
from pyth._core.shapes cimport as_long, sizes_of
from pyth._core.tensor cimport Tensor, allocate, check_on, read
from pyth._core.tensor_options cimport TensorOptions, parse_options
from pyth._core.writing cimport copy_view
from pyth._ops.random.sampling cimport (
    TH_BERNOULLI, create_output, make_source, normal_source, require_real, sample, sample_new,
    sample_with, th_check_multinomial, th_check_param_range, th_multinomial_job, th_param_array,
    th_plan_multinomial, th_plan_poisson, th_plan_random, th_random_source
)

import pyth
from pyth._core.declare import method, operation
from pyth._core.tensor_options import factory


# Checking fewer elements takes less time than releasing the GIL.
cdef long MIN_CHECKED_WITHOUT_GIL = 1 << 15


cdef Tensor dense_copy(th_param_array *array, Tensor parameter, const th_view *layout, str op):
    """Broadcast to `layout`, which is dense. The result owns the memory that `array` points to."""
    cdef th_view dst, src
    th.th_view_copy(&dst, layout)
    dst.dtype = parameter.ref.dtype
    copy = allocate(&dst, op)
    read(parameter, &src)
    copy_view(&dst, &src, op)
    array.data = th.th_view_data(&dst) if th.th_view_count(&dst) else NULL
    array.dtype = dst.dtype
    return copy


cdef int check_range(
    th_param_array array, long count, const char *name, double high, str op
) except -1:
    cdef th_status status
    if count < MIN_CHECKED_WITHOUT_GIL:
        return check(th_check_param_range(array, count, name, 0, high), op)
    with nogil:
        status = th_check_param_range(array, count, name, 0, high)
    return check(status, op)


cdef int sampling_layout(
    th_view *layout, const th_view *shape, Tensor out, Generator generator, str op
) except -1:
    """Dense strides in the order in which a result of this shape will be drawn."""
    if out is not None and generator.stream_kind == th.TH_STREAM_PYTORCH:
        read(out, layout)
        if th.th_view_same_shape(layout, shape):
            return check(th.th_view_pack_in_order(layout), op)
    th.th_view_copy(layout, shape)
    return check(th.th_view_pack(layout), op)


cdef int describe_contiguous(th_view *view, Tensor like, th_dtype dtype, str op) except -1:
    read(like, view)
    view.dtype, view.storage, view.offset = dtype, NULL, 0
    return check(th.th_view_pack(view), op)


cdef TensorOptions output_options(str op, Tensor input, generator, out):
    """For a function whose only options are `generator` and `out`."""
    opts = parse_options(op, None)
    opts.follow(input)
    opts.generator, opts.out = generator, None if out is None else as_output(out, op)
    return opts


cdef Tensor standard_noise(
    str sampler, TensorOptions opts, const th_view *view, Tensor parameter, str name, high
):
    """A GPU, or a complex dtype, has no kernel for tensor parameters, and transforms these."""
    if parameter is not None:
        check_on(parameter, opts.device, opts.op)
        for value in (parameter.min().item(), parameter.max().item()) if parameter.numel() else ():
            if not 0 <= value <= high:
                raise ValueError(f"{opts.op}: every {name} must be from 0 to {high}, got {value}")
    wide = dtype_object(th.th_promote(view.dtype, th.TH_Float))
    return getattr(pyth, sampler)(
        sizes_of(view), dtype=wide, device=device_object(opts.device), generator=opts.generator
    )


cdef Tensor copy_into(Tensor result, Tensor values, str op):
    cdef th_view dst, src
    read(result, &dst)
    read(values, &src)
    copy_view(&dst, &src, op)
    return result


cdef Tensor normal_tensor(TensorOptions opts, mean, std):
    cdef th_view view, layout
    cdef bint mean_is_tensor = isinstance(mean, Tensor), std_is_tensor = isinstance(std, Tensor)
    source = normal_source(0 if mean_is_tensor else mean, 1 if std_is_tensor else std, "normal")
    cdef Tensor like = mean if mean_is_tensor else std
    opts.follow(like)
    generator = chosen_generator(opts.generator, opts.device, "normal")
    require_inexact(like.ref.dtype, "normal")
    if std_is_tensor:
        require_real((<Tensor>std).ref.dtype, "normal")
    describe_contiguous(&view, like, opts.dtype_or(like.ref.dtype), "normal")
    require_inexact(view.dtype, "normal")
    if th.th_is_complex(like.ref.dtype) and not th.th_is_complex(view.dtype):
        raise TypeError(f"normal: the mean is {like.dtype}, so the result must be complex too")
    if mean_is_tensor and std_is_tensor:
        read(std, &layout)
        check(th.th_shape_broadcast(&view, &layout), "normal")
        check(th.th_view_pack(&view), "normal")
    if opts.device != NULL or th.th_is_complex(view.dtype):
        scales = std if std_is_tensor else None
        noise = standard_noise("randn", opts, &view, scales, "std", INFINITY)
        noise.mul_(std).add_(mean)
        return copy_into(create_output(opts, &view), noise, "normal")

    sampling_layout(&layout, &view, opts.out, generator, "normal")
    cdef long count = th.th_view_count(&view)
    copies = []
    if std_is_tensor:
        copies.append(dense_copy(&source.array_b, std, &layout, "normal"))
        check_range(source.array_b, count, "std", INFINITY, "normal")
    if mean_is_tensor:
        copies.append(dense_copy(&source.array_a, mean, &layout, "normal"))
    result = create_output(opts, &view)
    return sample_with(th_plan_random, result, generator, &source, count, "normal")


@factory("generator", "out")
def normal(
    mean: float | Tensor, std: float | Tensor = 1, size: Sequence[int] | None = None, **options: Any
) -> Tensor:
    """Return numbers drawn from the normal distribution. `std` may be 0.

    Give two numbers and a `size`, or else at least one tensor. Tensors broadcast together, and the
    result has the dtype of the first.
    """
    cdef th_view view
    opts = parse_options("normal", options)
    if size is None:
        if not isinstance(mean, Tensor) and not isinstance(std, Tensor):
            raise TypeError(f"normal: mean {mean!r:.80} and std {std!r:.80} need a size")
        return normal_tensor(opts, mean, std)
    source = normal_source(mean, std, "normal")
    opts.describe(&view, (size,), default_dtype())
    require_inexact(view.dtype, "normal")
    return sample_new(opts, &view, source)


cdef th_random_source bernoulli_source(p, str op) except *:
    cdef double probability = plain_number(p, op)
    if not 0 <= probability <= 1:
        raise ValueError(f"{op}: p must be from 0 to 1, got {p}")
    return make_source(TH_BERNOULLI, probability, 0)


cdef Tensor bernoulli_tensor(TensorOptions opts, th_view *view, Tensor p, bint in_place):
    cdef th_view layout
    cdef th_random_source source = make_source(TH_BERNOULLI, 0, 0)
    cdef long count = th.th_view_count(view)
    generator = chosen_generator(opts.generator, opts.device, opts.op)
    require_floating(p.ref.dtype, opts.op)
    require_real(view.dtype, opts.op)
    if opts.device != NULL:
        noise = standard_noise("rand", opts, view, p, "p", 1).lt_(p)
        return copy_into(opts.out if in_place else create_output(opts, view), noise, opts.op)
    sampling_layout(&layout, view, opts.out, generator, opts.op)
    _copy = dense_copy(&source.array_a, p, &layout, opts.op)
    check_range(source.array_a, count, "p", 1, opts.op)
    result = opts.out if in_place else create_output(opts, view)
    return sample_with(th_plan_random, result, generator, &source, count, opts.op)


@method(mutates="self")
def bernoulli_(
    Tensor self not None, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Self:
    """Fill with 1 with probability `p`, and 0 otherwise. A tensor `p` broadcasts."""
    cdef th_view view
    if not isinstance(p, Tensor):
        return sample(self, generator, bernoulli_source(p, "bernoulli_"), "bernoulli_")
    read(self, &view)
    return bernoulli_tensor(output_options("bernoulli_", self, generator, self), &view, p, True)


@operation(method=True)
def bernoulli(
    Tensor input not None,
    p: float | None = None,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return 1 with the probability that each element of `input` gives, and 0 otherwise.

    With `p`, that is the probability throughout, and `input` gives only the shape and dtype.
    """
    cdef th_view view
    cdef th_random_source source
    opts = output_options("bernoulli", input, generator, out)
    if p is not None:
        source = bernoulli_source(p, "bernoulli")
    describe_contiguous(&view, input, (input if out is None else opts.out).ref.dtype, "bernoulli")
    if p is None:
        return bernoulli_tensor(opts, &view, input, False)
    require_real(view.dtype, "bernoulli")
    return sample_new(opts, &view, source)


@operation
def poisson(Tensor input not None, generator: Generator | None = None) -> Tensor:
    """Return a count drawn from the Poisson distribution for each rate in `input`."""
    cdef th_view view
    cdef th_random_source source = make_source(TH_BERNOULLI, 0, 0)  # only its rates are read
    op = "poisson"
    require_floating(input.ref.dtype, op)
    read(input, &view)
    check(th.th_view_check_on_host(&view), op)
    rng = chosen_generator(generator, NULL, op)
    describe_contiguous(&view, input, input.ref.dtype, op)
    cdef long count = th.th_view_count(&view)
    _copy = dense_copy(&source.array_a, input, &view, op)
    check_range(source.array_a, count, "rate", DBL_MAX, op)
    return sample_with(th_plan_poisson, allocate(&view, op), rng, &source, count, op)


cdef th_status plan_job(th_plan *plan, const th_view *dst, th_random_source *source) noexcept nogil:
    return th_plan_multinomial(plan, dst, <th_multinomial_job *>source)


cdef int check_multinomial(const th_multinomial_job *job) except -1:
    cdef th_status status
    if job.rows * job.categories < MIN_CHECKED_WITHOUT_GIL:
        return check(th_check_multinomial(job), "multinomial")
    with nogil:
        status = th_check_multinomial(job)
    return check(status, "multinomial")


@operation(method=True)
def multinomial(
    Tensor input not None,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return `num_samples` int64 indices drawn from each row of weights, in the order drawn.

    `input` is a vector or a matrix. Weights are finite and not negative, and need not add up to 1.
    A weight of 0 is never drawn, so without replacement a row needs `num_samples` above 0.
    """
    cdef th_view view
    cdef th_multinomial_job job
    op = "multinomial"
    job.samples = as_long(num_samples, op, "num_samples")
    job.replacement = as_flag(replacement, op, "replacement")
    opts = output_options(op, input, generator, out)
    rng = chosen_generator(generator, opts.device, op)
    require_floating(input.ref.dtype, op)
    if job.samples < 1:
        raise ValueError(f"{op}: num_samples must be at least 1, got {job.samples}")
    read(input, &view)
    if view.rank not in (1, 2):
        raise ValueError(f"{op}: weights must be a vector or a matrix, got shape {sizes_of(&view)}")

    # PyTorch's noise for each weight is drawn in the weights' memory order.
    check(th.th_view_pack_in_order(&view), op)
    job.by_columns = not th.th_view_is_contiguous(&view)
    job.rows = view.dim[0].size if view.rank == 2 else 1
    job.categories = view.dim[view.rank - 1].size
    _copy = dense_copy(&job.weights, input, &view, op)
    check_multinomial(&job)

    view.dtype, view.storage, view.offset = th.TH_Long, NULL, 0
    view.dim[view.rank - 1].size = job.samples
    check(th.th_view_pack(&view), op)
    return sample_with(plan_job, create_output(opts, &view), rng, &job.source, -1, op)
