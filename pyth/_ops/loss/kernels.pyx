"""The fused losses, for float32 and float64, and the kernels of their gradients."""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport TH_OK, th_status, th_view, th_view_count
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, release_gil
from pyth._core.runtime cimport check
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, allocate, read
from pyth._ops.bindings cimport read_as, require_compute_type

import pyth
from pyth._core.declare import operation


cdef extern from "ops/loss/reduction.h" nogil:
    ctypedef enum th_loss_reduction:
        TH_LOSS_NONE
        TH_LOSS_MEAN
        TH_LOSS_SUM

cdef extern from "ops/loss/cross_entropy.h" nogil:
    ctypedef struct th_class_loss:
        const th_view *input
        const th_view *target
        const th_view *weight
        bint from_logits
        double smoothing
        long ignore_index
        th_loss_reduction reduction

    th_status th_class_loss_forward(const th_view *dst, const th_class_loss *loss)
    th_status th_class_loss_backward(const th_view *dst, const th_view *grad, const th_class_loss *)

cdef extern from "ops/loss/pointwise.h" nogil:
    ctypedef enum th_loss_kind:
        TH_SQUARED_ERROR
        TH_ABSOLUTE_ERROR
        TH_SMOOTH_L1
        TH_HUBER
        TH_BINARY_ENTROPY
        TH_BINARY_ENTROPY_OF_LOGITS

    ctypedef struct th_pointwise_loss:
        th_loss_kind kind
        const th_view *input
        const th_view *target
        const th_view *positive
        double threshold

    th_status th_pointwise_loss_forward(const th_view *, th_pointwise_loss *, th_loss_reduction)
    void th_pointwise_loss_slopes(const th_view *dst, const th_pointwise_loss *loss, double scale)

cdef extern from "ops/loss/ctc.h" nogil:
    ctypedef struct th_ctc:
        const th_view *log_probs
        const th_view *labels
        const th_view *sequences
        long blank

    th_status th_ctc_forward(const th_view *dst, const th_ctc *ctc)
    th_status th_ctc_backward(const th_view *dst, const th_view *grad, const th_ctc *ctc)


cdef str OP = "loss"
cdef dict REDUCTIONS = {"none": TH_LOSS_NONE, "mean": TH_LOSS_MEAN, "sum": TH_LOSS_SUM}
cdef dict KINDS = {
    "mse": TH_SQUARED_ERROR,
    "l1": TH_ABSOLUTE_ERROR,
    "smooth_l1": TH_SMOOTH_L1,
    "huber": TH_HUBER,
    "bce": TH_BINARY_ENTROPY,
    "bce_with_logits": TH_BINARY_ENTROPY_OF_LOGITS,
}


cdef Tensor read_operand(Tensor tensor, th_view *view, str name):
    """`read_as`, for a tensor that must have the view's dtype already."""
    if tensor.ref.dtype != view.dtype:
        raise TypeError(f"{name} must be {dtype_object(view.dtype)}, got {tensor.dtype}")
    return read_as(tensor, view, None, OP, name)


cdef Tensor read_packed(Tensor tensor, th_view *view, str name):
    check(th.th_view_pack(view), OP)
    return read_operand(tensor, view, name)


cdef int read_input(Tensor input, th_view *view, int least_rank) except -1:
    read(input, view)
    require_compute_type(view.dtype, OP)
    if view.rank < least_rank:
        raise ValueError(f"input needs {least_rank} dimensions, got shape {sizes_of(view)}")
    return 0


cdef void describe_vector(th_view *view, th.th_dtype dtype, long size) noexcept:
    th.th_view_init(view, dtype, NULL)
    view.rank, view.dim[0].size, view.dim[0].stride = 1, size, 1


cdef Tensor run_class_loss(
    Tensor grad, Tensor input, Tensor target, Tensor weight, long ignore_index, str reduction,
    bint from_logits, double smoothing,
):
    """The loss, or with `grad` its gradient. Without logits, that is written over the input."""
    cdef th_view inputs, targets, weights, losses, dst
    cdef Released gil
    cdef th_class_loss loss = th_class_loss(
        &inputs, &targets, NULL, from_logits, smoothing, ignore_index, REDUCTIONS[reduction]
    )
    read_input(input, &inputs, 2)
    input = read_packed(input, &inputs, "input")
    th.th_view_copy(&targets, &inputs)
    th.th_view_select(&targets, 1, 0)
    targets.dtype, targets.offset = th.TH_Long, 0
    target = read_packed(target, &targets, "target")
    if weight is not None:
        describe_vector(&weights, inputs.dtype, inputs.dim[1].size)
        weight, loss.weight = read_packed(weight, &weights, "weight"), &weights
    th.th_view_copy(&losses, &targets)
    losses.dtype = inputs.dtype
    if loss.reduction != TH_LOSS_NONE:
        losses.rank = 0
    cdef long work = th_view_count(&inputs if from_logits else &targets)
    if grad is None:
        result = allocate(&losses, OP)
        release_gil(&gil, work, OP, HOST_ONLY, &losses, &inputs, &targets, loss.weight)
        acquire_gil(&gil, th_class_loss_forward(&losses, &loss), OP)
        return result
    grad = read_operand(grad, &losses, "grad")
    th.th_view_copy(&dst, &inputs)
    result = allocate(&dst, OP) if from_logits else input
    release_gil(&gil, work, OP, HOST_ONLY, &dst, &losses, &inputs, &targets, loss.weight)
    acquire_gil(&gil, th_class_loss_backward(&dst, &losses, &loss), OP)
    return result


@operation(module=None)
def fused_cross_entropy(
    Tensor input not None, Tensor target not None, Tensor weight, long ignore_index, str reduction,
    double smoothing,
) -> Tensor:
    """For a batch of logits, and class indices. There is no smoothing with a weight."""
    return run_class_loss(None, input, target, weight, ignore_index, reduction, True, smoothing)


def cross_entropy_gradient(
    Tensor grad not None, Tensor input not None, Tensor target not None, Tensor weight,
    long ignore_index, str reduction, double smoothing,
):
    return run_class_loss(grad, input, target, weight, ignore_index, reduction, True, smoothing)


@operation(module=None)
def fused_nll_loss(
    Tensor input not None, Tensor target not None, Tensor weight, long ignore_index, str reduction
) -> Tensor:
    """For a batch of log-probabilities, and class indices."""
    return run_class_loss(None, input, target, weight, ignore_index, reduction, False, 0)


def nll_loss_gradient(
    Tensor grad not None, shape, Tensor target not None, Tensor weight, long ignore_index,
    str reduction,
):
    zeros = pyth.zeros(shape, dtype=dtype_object(grad.ref.dtype))
    return run_class_loss(grad, zeros, target, weight, ignore_index, reduction, False, 0)


cdef Tensor run_pointwise_loss(
    Tensor input, Tensor target, Tensor positive, str kind, double threshold, str reduction,
    double scale,
):
    """The loss, or with no `reduction` its slopes times `scale`."""
    cdef th_view inputs, targets, positives, dst
    cdef Released gil
    cdef th_pointwise_loss loss = th_pointwise_loss(
        KINDS[kind], &inputs, &targets, &targets, threshold
    )
    cdef th_loss_reduction code = TH_LOSS_NONE if reduction is None else REDUCTIONS[reduction]
    read_input(input, &inputs, 0)
    check(th.th_view_pack_in_order(&inputs), OP)
    input = read_operand(input, &inputs, "input")
    th.th_view_copy(&targets, &inputs)
    target = read_operand(target, &targets, "target")
    if positive is not None:
        th.th_view_copy(&positives, &inputs)
        positive, loss.positive = read_operand(positive, &positives, "positive"), &positives
    th.th_view_copy(&dst, &inputs)
    if code != TH_LOSS_NONE:
        dst.rank = 0
    result = allocate(&dst, OP)
    cdef th_status status = TH_OK
    release_gil(&gil, th_view_count(&inputs), OP, HOST_ONLY, &dst, &inputs, &targets, loss.positive)
    if reduction is None:
        th_pointwise_loss_slopes(&dst, &loss, scale)
    else:
        status = th_pointwise_loss_forward(&dst, &loss, code)
    acquire_gil(&gil, status, OP)
    return result


@operation(module=None)
def pointwise_loss(
    Tensor input not None, Tensor target not None, str kind, str reduction not None,
    double threshold=0, Tensor positive=None,
) -> Tensor:
    """For tensors of one shape. With logits, `positive` stands for the target as a weight."""
    return run_pointwise_loss(input, target, positive, kind, threshold, reduction, 1)


def pointwise_slopes(
    Tensor input not None, Tensor target not None, str kind, double threshold, Tensor positive,
    double scale,
):
    return run_pointwise_loss(input, target, positive, kind, threshold, None, scale)


cdef Tensor run_ctc(Tensor grad, Tensor log_probs, Tensor labels, Tensor sequences, long blank):
    """The losses, or with `grad` their gradient."""
    cdef th_view inputs, label_view, sequence_view, losses, dst
    cdef Released gil
    cdef th_ctc ctc = th_ctc(&inputs, &label_view, &sequence_view, blank)
    # These are copies, so that no other thread can change what has been checked.
    labels, sequences = labels.clone(), sequences.clone()
    cdef long label_count = labels.numel()
    read_input(log_probs, &inputs, 3)
    if inputs.rank > 3:
        raise ValueError(f"log_probs must have 3 dimensions, got shape {sizes_of(&inputs)}")
    log_probs = read_packed(log_probs, &inputs, "log_probs")
    describe_vector(&label_view, th.TH_Long, label_count)
    labels = read_packed(labels, &label_view, "labels")
    describe_vector(&sequence_view, th.TH_Long, inputs.dim[1].size)
    sequence_view.rank, sequence_view.dim[1].size = 2, 3
    sequences = read_packed(sequences, &sequence_view, "sequences")
    describe_vector(&losses, inputs.dtype, inputs.dim[1].size)
    cdef long work = th_view_count(&inputs)
    if grad is None:
        result = allocate(&losses, OP)
        release_gil(&gil, work, OP, HOST_ONLY, &losses, &inputs, &label_view, &sequence_view)
        acquire_gil(&gil, th_ctc_forward(&losses, &ctc), OP)
        return result
    grad = read_packed(grad, &losses, "grad")
    th.th_view_copy(&dst, &inputs)
    result = read_packed(log_probs.exp(), &dst, "log_probs")
    release_gil(&gil, work, OP, HOST_ONLY, &dst, &losses, &inputs, &label_view, &sequence_view)
    acquire_gil(&gil, th_ctc_backward(&dst, &losses, &ctc), OP)
    return result


@operation(module=None)
def ctc_losses(
    Tensor log_probs not None, Tensor labels not None, Tensor sequences not None, long blank
) -> Tensor:
    """Each row of `sequences` has a first position in `labels`, their number, and the steps."""
    return run_ctc(None, log_probs, labels, sequences, blank)


@operation(module=None)
def ctc_loss_backward(
    Tensor grad not None, Tensor log_probs not None, Tensor labels not None,
    Tensor sequences not None, long blank,
) -> Tensor:
    """It is an operation with no derivative, so that a second one raises."""
    return run_ctc(grad, log_probs, labels, sequences, blank)
