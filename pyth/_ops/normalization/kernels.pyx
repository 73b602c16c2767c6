"""Binds the one kernel that serves batch, group, instance, layer and RMS normalization."""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.dispatch cimport grad_enabled
from pyth._core.dtypes cimport dtype_object
from pyth._core.elements cimport plain_number
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, release_gil
from pyth._core.runtime cimport check
from pyth._core.shapes cimport apply_format, as_int_tuple, as_long, has_format, sizes_of
from pyth._core.tensor cimport Tensor, allocate, is_tracked, read
from pyth._ops.bindings cimport as_tensor, as_type, compute_type, read_as

from pyth._core.declare import operation
from pyth._core.options import channels_last, channels_last_3d


cdef extern from "ops/normalize/normalize.h" nogil:
    enum: TH_VARIANCES, TH_STATISTICS

    ctypedef struct th_normalization:
        th_dtype dtype
        long samples, rows, channels, plane, group
        bint is_layer, is_centered, is_fixed
        double eps
        char *dst
        const char *src
        const char *grad
        const char *weight
        const char *bias
        char *weight_grad
        char *bias_grad
        double *statistics

    th_status th_normalize(const th_normalization *job)
    th_status th_normalize_backward(const th_normalization *job)
    long th_set_count(const th_normalization *job)
    long th_set_size(const th_normalization *job)

cdef extern from "ops/normalize/running.h" nogil:
    void th_load_running(const th_normalization *job, const th_view *mean, const th_view *variance)
    void th_update_running(
        const th_normalization *job, const th_view *mean, const th_view *variance, double momentum
    )


cdef enum Kind:
    BATCH, INSTANCE, GROUP, LAYER, RMS

cdef dict KINDS = {
    "batch_norm": BATCH, "instance_norm": INSTANCE, "group_norm": GROUP, "layer_norm": LAYER,
    "rms_norm": RMS,
}
cdef dict CHANNELS_LAST = {4: channels_last, 5: channels_last_3d}


cdef inline char *data_of(const th_view *view) noexcept nogil:
    return NULL if view == NULL else th.th_view_data(view)


cdef bint may_have_overflowed(const th_normalization *job) noexcept:
    """The squares of doubles can, and near the end of their range the differences of floats."""
    cdef long i, sets = th_set_count(job)
    cdef const double *variances = job.statistics + TH_VARIANCES * sets
    for i in range(sets):
        if variances[i] > 1e60 if job.dtype == th.TH_Float else not isfinite(variances[i]):
            return True
    return False


@cython.final
cdef class Normalization:
    """One call of the function `name`. It keeps the statistics, for the backward pass.

    `extent` is the number of groups, or the normalized shape. With `fixed`, which is a running mean
    and variance, the input's own statistics are not used.
    """

    cdef readonly str name
    cdef readonly tuple normalized_shape  # or None
    cdef readonly double eps
    cdef readonly bint has_weight, has_bias, is_fixed
    cdef readonly bint overflowed  # the result may be wrong, as some elements are huge
    cdef Kind kind
    cdef long groups
    cdef tuple fixed
    cdef Tensor statistics  # or None, until there has been an element
    cdef th_normalization geometry  # of the input that gave those

    def __cinit__(self, str name not None, extent, eps, tuple fixed=None):
        self.name, self.kind, self.eps = name, KINDS[name], plain_number(eps, name)
        self.fixed, self.is_fixed = fixed, fixed is not None
        if self.is_fixed and self.kind != BATCH:
            raise ValueError(f"{name}: only batch_norm takes fixed statistics")
        if self.kind == GROUP:
            self.groups = as_long(extent, name, "num_groups")
            if self.groups < 1:
                raise ValueError(f"{name}: num_groups must be positive, got {extent}")
        elif self.kind >= LAYER:
            sizes = as_int_tuple(extent, name, "normalized_shape")
            self.normalized_shape = tuple([as_long(size, name, "each size") for size in sizes])

    def apply(self, input, weight, bias):
        """Call `normalization`, which records the call if it must."""
        operands = [as_tensor(input, self.name, "input")]
        self.has_weight, self.has_bias = weight is not None, bias is not None
        if self.has_weight:
            operands.append(as_tensor(weight, self.name, "weight"))
        if self.has_bias:
            operands.append(as_tensor(bias, self.name, "bias"))
        for running in self.fixed or ():
            if is_tracked(as_tensor(running, self.name, "a running statistic")) and grad_enabled():
                raise RuntimeError(f"{self.name}: a running statistic cannot require gradients")
        return normalization(operands, self)

    @property
    def set_size(self):
        """How many elements were standardized together, or 0 if the input had none."""
        return 0 if self.statistics is None else th_set_size(&self.geometry)

    def moments(self):
        """The mean and the biased variance of each set, as float64."""
        # A copy, since the kernels keep the address of the original.
        centers, offsets, variances = (<Tensor?>self.statistics).clone()
        return centers + offsets, variances

    def sets_of(self, Tensor input not None):
        """A shape for the input, the dimensions of a set in that, and a shape for a parameter."""
        cdef th_normalization job
        cdef th_view layout
        self.describe(&job, &layout, input)
        if job.is_layer:
            return (job.channels, job.plane), (1,), (job.plane,)
        parameter = job.channels // job.group, job.group, 1
        dims = (0, 3) if self.kind == BATCH else (2, 3)
        return (layout.dim[0].size, *parameter[:2], -1), dims, parameter

    cdef int describe(self, th_normalization *job, th_view *layout, Tensor input) except -1:
        """Check the input, and give its geometry and the layout in which the kernel takes it."""
        cdef int d, first = 2
        read(input, layout)
        layout.dtype = compute_type(layout.dtype, self.name)
        check(th.th_view_check_on_host(layout), self.name)
        memset(job, 0, sizeof(th_normalization))
        job.dtype = layout.dtype
        job.is_layer, job.is_centered = self.kind >= LAYER, self.kind != RMS
        job.is_fixed, job.eps = self.is_fixed, self.eps
        job.samples = job.rows = job.channels = job.plane = job.group = 1
        if job.is_layer:
            first = layout.rank - len(self.normalized_shape)
            if not 0 <= first < layout.rank or sizes_of(layout)[first:] != self.normalized_shape:
                raise ValueError(
                    f"{self.name}: normalized_shape must be the last one or more sizes of "
                    f"{sizes_of(layout)}, got {self.normalized_shape}"
                )
            for d in range(first):
                job.channels *= layout.dim[d].size
        elif self.kind == BATCH and layout.rank == 1 and layout.dim[0].size == 0:
            job.channels = 0
        elif layout.rank < 2:
            raise ValueError(f"{self.name}: expected (N, C, ...), got shape {sizes_of(layout)}")
        elif self.kind == BATCH:
            job.rows, job.channels = layout.dim[0].size, layout.dim[1].size
        else:
            job.samples, job.channels = layout.dim[0].size, layout.dim[1].size
        for d in range(first, layout.rank):
            job.plane *= layout.dim[d].size
        if self.kind == GROUP:
            if job.channels % self.groups:
                raise ValueError(
                    f"{self.name}: the channels of shape {sizes_of(layout)} do not make "
                    f"{self.groups} equal groups"
                )
            job.group = max(job.channels // self.groups, 1)

        # As in PyTorch, only these two keep the channels last.
        if self.kind in (BATCH, GROUP) and not th.th_view_is_contiguous(layout):
            memory_format = CHANNELS_LAST.get(layout.rank)
            if memory_format is not None and has_format(layout, memory_format, self.name):
                job.rows, job.plane = job.rows * job.plane, 1
                return apply_format(layout, memory_format, self.name)
        return check(th.th_view_pack(layout), self.name)

    cdef int check_parameter(
        self, const th_view *view, const th_normalization *job, th_dtype dtype, str name
    ) except -1:
        """Check a parameter or a running statistic, for an input of this dtype."""
        if view.dtype != dtype and view.dtype != job.dtype:
            if self.kind != RMS or not th.th_is_floating(view.dtype):
                raise TypeError(
                    f"{self.name}: the input is {dtype_object(dtype)}, "
                    f"but {name} is {dtype_object(view.dtype)}"
                )
        if not job.is_layer and th.th_view_count(view) == job.channels:
            return 0
        cdef tuple expected = self.normalized_shape or (<object>job.channels,)
        if sizes_of(view) != expected:
            raise ValueError(f"{self.name}: {name} needs shape {expected}, got {sizes_of(view)}")
        return 0

    cdef Tensor read_parameter(
        self, th_view *view, value, const th_normalization *job, th_dtype dtype, str name
    ):
        tensor = as_tensor(value, self.name, name)
        read(tensor, view)
        self.check_parameter(view, job, dtype, name)
        view.dtype = job.dtype
        check(th.th_view_pack(view), self.name)
        return read_as(tensor, view, None, self.name, name)

    cdef int read_running(
        self, th_view *view, value, const th_normalization *job, th_dtype dtype, str name
    ) except -1:
        """Describe it as a vector."""
        read(as_tensor(value, self.name, name), view)
        check(th.th_view_check_on_host(view), self.name)
        self.check_parameter(view, job, dtype, name)
        if view.rank != 1:
            if not th.th_view_is_contiguous(view):
                raise ValueError(f"{self.name}: {name} must be a vector, got {sizes_of(view)}")
            view.rank, view.dim[0].size, view.dim[0].stride = 1, job.channels, 1
        return 0

    cdef Tensor start_statistics(self, th_normalization *job, th_dtype dtype, bint is_empty):
        cdef th_view view, mean, variance
        if self.is_fixed:
            running_mean, running_var = self.fixed
            self.read_running(&mean, running_mean, job, dtype, "running_mean")
            self.read_running(&variance, running_var, job, dtype, "running_var")
        if is_empty:
            return None
        th.th_view_init(&view, th.TH_Double, NULL)
        view.rank, view.dim[0].size, view.dim[1].size = 2, TH_STATISTICS, th_set_count(job)
        check(th.th_view_pack(&view), self.name)
        statistics = allocate(&view, self.name)
        job.statistics = <double *>th.th_view_data(&view)
        if self.is_fixed:
            th_load_running(job, &mean, &variance)
        return statistics


@operation(module=None, tensor_lists="operands")
def normalization(list operands not None, Normalization call not None) -> Tensor:
    """`operands` holds the input, then the weight and the bias if the call has them."""
    cdef th_normalization job
    cdef th_view dst, src, weights, biases
    cdef th_view *weight = &weights if call.has_weight else NULL
    cdef th_view *bias = &biases if call.has_bias else NULL
    cdef Released gil
    op, input = call.name, as_tensor(operands[0], call.name, "input")
    cdef th_dtype dtype = input.ref.dtype
    call.describe(&job, &dst, input)
    cdef long count = th.th_view_count(&dst)
    _weight = call.read_parameter(weight, operands[1], &job, dtype, "weight") if weight else None
    _bias = call.read_parameter(bias, operands[-1], &job, dtype, "bias") if bias else None
    statistics = call.start_statistics(&job, dtype, count == 0)
    result = allocate(&dst, op)
    if count > 0:
        th.th_view_copy(&src, &dst)
        _input = read_as(input, &src, result, op, "input")
        release_gil(&gil, count, op, HOST_ONLY, &src, weight, bias)
        job.dst, job.src = data_of(&dst), data_of(&src)
        job.weight, job.bias = data_of(weight), data_of(bias)
        acquire_gil(&gil, th_normalize(&job), op)
        call.overflowed = not job.is_fixed and may_have_overflowed(&job)
    call.statistics, call.geometry = statistics, job
    return as_type(result, dtype, op)


cdef Tensor new_gradient(char **data, const th_normalization *job, Tensor parameter, str op):
    cdef th_view view
    read(parameter, &view)
    if th.th_view_count(&view) != (job.plane if job.is_layer else job.channels):
        raise ValueError(f"{op}: a parameter has changed to shape {sizes_of(&view)}")
    view.dtype = job.dtype
    check(th.th_view_pack(&view), op)
    gradient = allocate(&view, op)
    data[0] = data_of(&view)
    return gradient


def normalization_backward(
    Tensor grad not None, list operands not None, Normalization call not None
):
    """The gradients of the operands, without history. The input must have elements."""
    cdef th_normalization job
    cdef th_view dst, src, given, weights
    cdef th_view *weight = &weights if call.has_weight else NULL
    cdef Released gil
    op, input = call.name, as_tensor(operands[0], call.name, "input")
    call.describe(&job, &dst, input)
    statistics, job.statistics = call.statistics, call.geometry.statistics
    cdef long count = th.th_view_count(&dst)
    if statistics is None or count == 0 or th_set_count(&job) != th_set_count(&call.geometry):
        raise ValueError(f"{op}: there are no statistics for shape {sizes_of(&dst)}")
    gradients = [allocate(&dst, op)]
    if weight:
        _weight = call.read_parameter(weight, operands[1], &job, input.ref.dtype, "weight")
        gradients.append(new_gradient(&job.weight_grad, &job, <Tensor?>operands[1], op))
    if call.has_bias:
        gradients.append(new_gradient(&job.bias_grad, &job, <Tensor?>operands[-1], op))
    th.th_view_copy(&given, &dst)
    th.th_view_copy(&src, &dst)
    _grad = read_as(grad, &given, gradients[0], op, "grad")
    _input = read_as(input, &src, None if _grad is gradients[0] else gradients[0], op, "input")
    release_gil(&gil, count, op, HOST_ONLY, &src, &given, weight)
    job.dst, job.src, job.grad = data_of(&dst), data_of(&src), data_of(&given)
    job.weight = data_of(weight)
    acquire_gil(&gil, th_normalize_backward(&job), op)
    return gradients


@operation(module=None, mutates=("running_mean", "running_var"))
def update_running(
    Normalization call not None, running_mean, running_var, Tensor like not None, momentum
) -> None:
    """Move the running statistics towards those of a call that has been applied to `like`."""
    cdef th_view mean, variance
    cdef double share = plain_number(momentum, call.name)
    cdef th_normalization job = call.geometry
    call.read_running(&mean, running_mean, &job, like.ref.dtype, "running_mean")
    call.read_running(&variance, running_var, &job, like.ref.dtype, "running_var")
    check(th.th_view_check_writable(&mean), call.name)
    check(th.th_view_check_writable(&variance), call.name)
    check(th.th_check_no_internal_overlap(&mean), call.name)
    check(th.th_check_no_internal_overlap(&variance), call.name)
    if call.statistics is not None and call.kind <= INSTANCE:
        th_update_running(&job, &mean, &variance, share)
