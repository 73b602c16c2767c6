"""Draws whose parameters can be tensors: `normal`, `bernoulli` and `multinomial`.

Parameters are copied first. The copy is what is checked and used, so neither writing the result
nor another thread can change it, and it can be read without the GIL.
"""

from libc.math cimport INFINITY

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, require_floating
from pyth._core.dtypes cimport default_dtype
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
    TH_BERNOULLI, create_distinct, draw, draw_new, draw_with, normal_source, source_of,
    th_check_param_range, th_check_multinomial, th_param_array, th_multinomial_job, th_plan_multinomial, th_plan_random,
    th_random_source
)

import pyth
from pyth._core.declare import method, operation
from pyth._core.tensor_options import factory


# Less is checked sooner than the GIL could change hands.
cdef long MIN_CHECKED_WITHOUT_GIL = 1 << 15


cdef Tensor dense_copy(th_param_array *each, Tensor parameter, const th_view *layout, str op):
    """Broadcast to `layout`, which is dense. The result keeps the memory that `each` points to."""
    cdef th_view dst, src
    th.th_view_copy(&dst, layout)
    dst.dtype = parameter.ref.dtype
    copy = allocate(&dst, op)
    read(parameter, &src)
    copy_view(&dst, &src, op)
    each.data = th.th_view_data(&dst) if th.th_view_count(&dst) else NULL
    each.dtype = dst.dtype
    return copy


cdef int check_each(th_param_array each, long count, const char *name, double high, str op) except -1:
    cdef th_status status
    if count < MIN_CHECKED_WITHOUT_GIL:
        return check(th_check_param_range(each, count, name, 0, high), op)
    with nogil:
        status = th_check_param_range(each, count, name, 0, high)
    return check(status, op)


cdef int visiting_layout(
    th_view *layout, const th_view *shape, Tensor out, Generator generator, str op
) except -1:
    """Dense strides in the order in which a result of this shape will be drawn."""
    if out is not None and generator.stream_kind == th.TH_STREAM_PYTORCH:
        read(out, layout)
        if th.th_view_same_shape(layout, shape):
            return check(th.th_view_pack_in_order(layout), op)
    th.th_view_copy(layout, shape)
    return check(th.th_view_pack(layout), op)


cdef int describe_packed(th_view *view, Tensor model, th_dtype dtype, str op) except -1:
    read(model, view)
    view.dtype, view.storage, view.offset = dtype, NULL, 0
    return check(th.th_view_pack(view), op)


cdef TensorOptions output_request(str op, Tensor input, generator, out):
    """For a function whose only keywords are the last two."""
    how = parse_options(op, None)
    how.follow(input)
    how.generator, how.out = generator, None if out is None else as_output(out, op)
    return how


cdef Tensor noise_on_gpu(str law, TensorOptions how, const th_view *view, Tensor bounded, str name, high):
    """A GPU has no kernel whose parameters vary, so it combines them with plain draws."""
    if bounded is not None:
        check_on(bounded, how.device, how.op)
        for value in (bounded.min().item(), bounded.max().item()) if bounded.numel() else ():
            if not 0 <= value <= high:
                raise ValueError(f"{how.op}: every {name} must be from 0 to {high}, got {value}")
    wide = pyth.float64 if view.dtype == th.TH_Double else pyth.float32
    return getattr(pyth, law)(
        sizes_of(view), dtype=wide, device=device_object(how.device), generator=how.generator
    )


cdef Tensor filled_from(Tensor result, Tensor values, str op):
    cdef th_view dst, src
    read(result, &dst)
    read(values, &src)
    copy_view(&dst, &src, op)
    return result


cdef Tensor varying_normal(TensorOptions how, mean, std):
    cdef th_view view, layout
    cdef bint each_mean = isinstance(mean, Tensor), each_std = isinstance(std, Tensor)
    source = normal_source(0 if each_mean else mean, 1 if each_std else std, "normal")
    cdef Tensor model = mean if each_mean else std
    how.follow(model)
    generator = chosen_generator(how.generator, how.device, "normal")
    require_floating(model.ref.dtype, "normal")
    describe_packed(&view, model, how.dtype_or(model.ref.dtype), "normal")
    require_floating(view.dtype, "normal")
    if each_mean and each_std:
        read(std, &layout)
        check(th.th_shape_broadcast(&view, &layout), "normal")
        check(th.th_view_pack(&view), "normal")
    if how.device != NULL:
        noise = noise_on_gpu("randn", how, &view, std if each_std else None, "std", INFINITY)
        noise.mul_(std).add_(mean)
        return filled_from(create_distinct(how, &view), noise, "normal")

    visiting_layout(&layout, &view, how.out, generator, "normal")
    cdef long count = th.th_view_count(&view)
    copies = []
    if each_std:
        copies.append(dense_copy(&source.array_b, std, &layout, "normal"))
        check_each(source.array_b, count, "std", INFINITY, "normal")
    if each_mean:
        copies.append(dense_copy(&source.array_a, mean, &layout, "normal"))
    result = create_distinct(how, &view)
    return draw_with(th_plan_random, result, generator, &source, count, "normal")


@factory("generator", "out")
def normal(
    mean: float | Tensor, std: float | Tensor = 1, size: Sequence[int] | None = None, **options: Any
) -> Tensor:
    """Return normal numbers. A deviation of 0 is allowed.

    Give two numbers and a `size`, or else at least one tensor. Tensors broadcast together, and the
    result has the type of the first.
    """
    cdef th_view view
    how = parse_options("normal", options)
    if size is None:
        if not isinstance(mean, Tensor) and not isinstance(std, Tensor):
            raise TypeError(f"normal: mean {mean!r:.80} and std {std!r:.80} need a size")
        return varying_normal(how, mean, std)
    source = normal_source(mean, std, "normal")
    how.describe(&view, (size,), default_dtype())
    require_floating(view.dtype, "normal")
    return draw_new(how, &view, source)


cdef th_random_source bernoulli_source(p, str op) except *:
    cdef double chance = plain_number(p, op)
    if not 0 <= chance <= 1:
        raise ValueError(f"{op}: p must be from 0 to 1, got {p}")
    return source_of(TH_BERNOULLI, chance, 0)


cdef Tensor varying_bernoulli(TensorOptions how, th_view *view, Tensor chances, bint in_place):
    cdef th_view layout
    cdef th_random_source source = source_of(TH_BERNOULLI, 0, 0)
    cdef long count = th.th_view_count(view)
    generator = chosen_generator(how.generator, how.device, how.op)
    require_floating(chances.ref.dtype, how.op)
    if how.device != NULL:
        noise = noise_on_gpu("rand", how, view, chances, "p", 1).lt_(chances)
        return filled_from(how.out if in_place else create_distinct(how, view), noise, how.op)
    visiting_layout(&layout, view, how.out, generator, how.op)
    _copy = dense_copy(&source.array_a, chances, &layout, how.op)
    check_each(source.array_a, count, "p", 1, how.op)
    result = how.out if in_place else create_distinct(how, view)
    return draw_with(th_plan_random, result, generator, &source, count, how.op)


@method(mutates="self")
def bernoulli_(
    Tensor self not None, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Self:
    """Fill with 1 at chance `p`, and 0 otherwise. A tensor of chances broadcasts."""
    cdef th_view view
    if not isinstance(p, Tensor):
        return draw(self, generator, bernoulli_source(p, "bernoulli_"), "bernoulli_")
    read(self, &view)
    return varying_bernoulli(output_request("bernoulli_", self, generator, self), &view, p, True)


@operation(method=True)
def bernoulli(
    Tensor input not None,
    p: float | None = None,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return 1 at the chance that each element of `input` gives, and 0 otherwise.

    With `p`, that is the chance throughout, and `input` gives only the shape and type.
    """
    cdef th_view view
    cdef th_random_source source
    how = output_request("bernoulli", input, generator, out)
    if p is not None:
        source = bernoulli_source(p, "bernoulli")
    describe_packed(&view, input, (input if out is None else how.out).ref.dtype, "bernoulli")
    if p is None:
        return varying_bernoulli(how, &view, input, False)
    return draw_new(how, &view, source)


cdef th_status plan_lottery(th_plan *plan, const th_view *dst, th_random_source *source) noexcept nogil:
    return th_plan_multinomial(plan, dst, <th_multinomial_job *>source)


cdef int check_lottery(const th_multinomial_job *lottery) except -1:
    cdef th_status status
    if lottery.rows * lottery.categories < MIN_CHECKED_WITHOUT_GIL:
        return check(th_check_multinomial(lottery), "multinomial")
    with nogil:
        status = th_check_multinomial(lottery)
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
    cdef th_multinomial_job lottery
    op = "multinomial"
    lottery.samples = as_long(num_samples, op, "num_samples")
    lottery.replacement = as_flag(replacement, op, "replacement")
    how = output_request(op, input, generator, out)
    chosen = chosen_generator(generator, how.device, op)
    require_floating(input.ref.dtype, op)
    if lottery.samples < 1:
        raise ValueError(f"{op}: num_samples must be at least 1, got {lottery.samples}")
    read(input, &view)
    if view.rank not in (1, 2):
        raise ValueError(f"{op}: weights must be a vector or a matrix, got size {sizes_of(&view)}")

    # PyTorch's noise for each weight is drawn in the weights' memory order.
    check(th.th_view_pack_in_order(&view), op)
    lottery.by_columns = not th.th_view_is_contiguous(&view)
    lottery.rows = view.dim[0].size if view.rank == 2 else 1
    lottery.categories = view.dim[view.rank - 1].size
    _copy = dense_copy(&lottery.weights, input, &view, op)
    check_lottery(&lottery)

    view.dtype, view.storage, view.offset = th.TH_Long, NULL, 0
    view.dim[view.rank - 1].size = lottery.samples
    check(th.th_view_pack(&view), op)
    return draw_with(plan_lottery, create_distinct(how, &view), chosen, &lottery.source, -1, op)
