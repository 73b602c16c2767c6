"""Binds the optimizers' kernel. Its operands are a parameter, its gradient and its buffers.

Autograd sees the writes but never records them, so these calls need no dispatcher.
"""

cimport cython

from pyth._core cimport engine as th
from pyth._core.arguments cimport require_inexact
from pyth._core.engine cimport th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, release_gil
from pyth._core.runtime cimport check
from pyth._core.tensor cimport Tensor, read
from pyth._core.version_counter cimport bump_version, watch_count


cdef extern from "ops/optimize/update.h" nogil:
    ctypedef struct th_update:
        int rule
        bint maximize
        double step_size, weight_decay, shrink, beta1, beta2, eps, correction
        double momentum, dampening, lookahead

    int th_find_update_rule(const char *name, int *buffers)
    bint th_can_update_directly(const th_view *views, int count)
    void th_apply_update(const th_update *update, const th_view *views, int count)


cdef enum:
    MAX_OPERANDS = 5


@cython.final
cdef class Update:
    """A rule and its coefficients, as th/src/ops/optimize/kernels/update.h describes them."""

    cdef th_update update
    cdef int buffers

    def __cinit__(
        self, str rule not None, double step_size, *, bint maximize=False, double weight_decay=0,
        double shrink=1, double beta1=0, double beta2=0, double eps=1, double correction=1,
        double momentum=0, double dampening=0, double lookahead=0,
    ):
        cdef int position = th_find_update_rule(rule.encode(), &self.buffers)
        if position < 0:
            raise ValueError(f"there is no update rule named {rule!r}")
        self.update = th_update(
            position, maximize, step_size, weight_decay, shrink, beta1, beta2, eps, correction,
            momentum, dampening, lookahead,
        )

    @property
    def dampening(self) -> float:
        return self.update.dampening


cdef int read_operands(tuple operands, th_view *views) except -1:
    cdef Py_ssize_t i
    if not 2 <= len(operands) <= MAX_OPERANDS:
        raise ValueError(f"step: expected 2 to {MAX_OPERANDS} tensors, got {len(operands)}")
    for i in range(len(operands)):
        operand = operands[i]
        if not isinstance(operand, Tensor):
            raise TypeError(f"step: the state must hold tensors, got {type(operand).__name__}")
        read(<Tensor>operand, &views[i])
        check(th.th_view_check_on_host(&views[i]), "step")
        if views[i].dtype != views.dtype or not th.th_view_same_shape(views, &views[i]):
            raise ValueError(
                f"step: a {operands[0].dtype} parameter of shape {tuple(operands[0].shape)} has "
                f"a {operand.dtype} {'gradient' if i == 1 else 'state'} "
                f"of shape {tuple(operand.shape)}"
            )
        if i != 1:
            check(th.th_check_no_internal_overlap(&views[i]), "step")
    return require_inexact(views.dtype, "step")


def check_operands(tuple operands not None) -> None:
    """Raise whatever error an update of these would."""
    cdef th_view views[MAX_OPERANDS]
    read_operands(operands, views)


def try_update(Update update not None, tuple operands not None) -> bool:
    """Apply the update, unless the kernel does not take this dtype or layout."""
    cdef th_view views[MAX_OPERANDS]
    cdef Released gil
    cdef int i, count = 2 + update.buffers
    if len(operands) != count:
        raise ValueError(f"step: expected {count} tensors, got {len(operands)}")
    read_operands(operands, views)
    if not th_can_update_directly(views, count):
        return False
    release_gil(
        &gil, th.th_view_count(views), "step", HOST_ONLY, &views[0], &views[1],
        &views[2] if count > 2 else NULL, &views[3] if count > 3 else NULL,
        &views[4] if count > 4 else NULL,
    )
    th_apply_update(&update.update, views, count)
    acquire_gil(&gil, th.TH_OK, "step")
    for i in range(count if watch_count else 0):
        if i != 1:
            bump_version((<Tensor>operands[i]).ref)
    return True
