"""The time steps of a recurrent layer. th/src/ops/recurrent/recurrence.h describes the matrices."""

cimport cython

from pyth._core cimport engine as th
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, converted, release_gil
from pyth._core.shapes cimport as_long, sizes_of
from pyth._core.tensor cimport Tensor, allocate, check_not_read_only, read
from pyth._ops.bindings cimport as_dense, require_compute_type

from pyth._core.options import contiguous_format


cdef extern from "ops/recurrent/recurrence.h" nogil:
    ctypedef enum th_cell_kind:
        TH_RNN_TANH, TH_RNN_RELU, TH_GRU, TH_LSTM

    ctypedef struct th_recurrence:
        th_cell_kind kind
        bint reverse, keeps_history
        long steps, rows, batch, width
        const long *batch_sizes
        const th_view *weight
        char *hidden
        char *cell
        char *output
        char *gates
        const char *bias
        char *previous
        char *extra
        char *grad_input_term
        char *grad_hidden_term

    bint th_view_is_host_span(const th_view *view, long count)
    long th_gate_count(th_cell_kind kind)
    th_status th_recurrence_forward(const th_recurrence *layer)
    th_status th_recurrence_backward(const th_recurrence *layer)


cdef str OP = "recurrent layer"
cdef dict KINDS = {"RNN_TANH": TH_RNN_TANH, "RNN_RELU": TH_RNN_RELU, "GRU": TH_GRU, "LSTM": TH_LSTM}


@cython.final
@cython.internal
cdef class Layer:
    """One call's arguments. The state is copied, since the kernel updates it in place."""

    cdef th_recurrence c
    cdef th_view weight_view
    cdef th_dtype dtype
    cdef long gate_width
    cdef bytearray batch_sizes
    cdef Tensor weight
    cdef list state

    def __init__(self, str mode, tuple batch_sizes, bint reverse, Tensor weight not None, state):
        cdef th_view view
        cdef long i, size
        self.c.kind, self.c.reverse, self.c.steps = KINDS[mode], reverse, len(batch_sizes)
        self.dtype = weight.ref.dtype
        self.weight = as_dense(weight, self.dtype, contiguous_format, OP)
        require_compute_type(self.dtype, OP)
        self.state = [converted(<Tensor?>x, self.dtype, contiguous_format, OP) for x in state]
        self.c.batch, self.c.width = self.state[0].shape
        self.gate_width = th_gate_count(self.c.kind) * self.c.width
        self.c.hidden = self.matrix(self.state[0], &view, self.c.batch, self.c.width)
        if self.c.kind == TH_LSTM:
            self.c.cell = self.matrix(self.state[1], &view, self.c.batch, self.c.width)

        self.batch_sizes = bytearray(self.c.steps * sizeof(long))
        cdef long *sizes = <long *><char *>self.batch_sizes
        for i in range(self.c.steps):
            size = sizes[i] = as_long(batch_sizes[i], OP, "batch_sizes")
            if not 0 < size <= self.c.batch:
                raise ValueError(f"{OP}: a step has {size} of the {self.c.batch} sequences")
            self.c.rows += size
        self.c.batch_sizes = sizes

    cdef char *matrix(self, Tensor tensor, th_view *view, long rows, long columns) except NULL:
        read(tensor, view)
        if not (
            view.dtype == self.dtype
            and view.rank == 2
            and view.dim[0].size == rows > 0
            and view.dim[1].size == columns > 0
            and th_view_is_host_span(view, th.th_view_count(view))
            and th.th_view_is_aligned(view)
        ):
            raise ValueError(
                f"{OP}: expected a contiguous matrix of shape {(rows, columns)} on the CPU, "
                f"got {tensor.dtype} of shape {sizes_of(view)} on {tensor.device}"
            )
        return th.th_view_data(view)

    cdef Tensor new_matrix(self, char **data, long rows, long columns):
        cdef th_view view
        th.th_view_init(&view, self.dtype, NULL)
        view.rank = 2
        view.dim[0], view.dim[1] = th.th_dim(rows, columns), th.th_dim(columns, 1)
        made = allocate(&view, OP)
        data[0] = self.matrix(made, &view, rows, columns)
        return made

    cdef long read_weight(self) except -1:
        """Return the size of the work, as `release_gil` counts it."""
        self.matrix(self.weight, &self.weight_view, self.gate_width, self.c.width)
        self.c.weight = &self.weight_view
        return max(self.c.rows, self.c.width) * self.gate_width


def forward(
    str mode not None, tuple batch_sizes not None, bint reverse, weight, state,
    Tensor gates not None, Tensor bias not None, bint keeps_history,
):
    """Overwrite `gates`. Return the output, the final state, `previous` and `extra`."""
    cdef Layer layer = Layer(mode, batch_sizes, reverse, weight, state)
    cdef th_recurrence *c = &layer.c
    cdef th_view gates_view, bias_view
    cdef Released gil
    cdef long history = c.rows if keeps_history else c.batch
    c.keeps_history = keeps_history
    bias = as_dense(bias, bias.ref.dtype, contiguous_format, OP)
    output = layer.new_matrix(&c.output, c.rows, c.width)
    previous = layer.new_matrix(&c.previous, history, c.width)
    extra = layer.new_matrix(&c.extra, history, c.width) if c.kind in (TH_GRU, TH_LSTM) else None
    c.gates = layer.matrix(gates, &gates_view, c.rows, layer.gate_width)
    c.bias = layer.matrix(bias, &bias_view, 1, layer.gate_width)
    check_not_read_only(gates, OP)
    release_gil(&gil, layer.read_weight(), OP, HOST_ONLY, c.weight, &gates_view, &bias_view)
    acquire_gil(&gil, th_recurrence_forward(c), OP)
    return output, layer.state, previous, extra


def backward(
    str mode not None, tuple batch_sizes not None, bint reverse, weight, grad_state,
    Tensor grad_output not None, Tensor gates not None, Tensor previous not None, Tensor extra,
):
    """Return the gradients of the initial state, and of the gates' input and hidden terms."""
    cdef Layer layer = Layer(mode, batch_sizes, reverse, weight, grad_state)
    cdef th_recurrence *c = &layer.c
    cdef th_view[4] views
    cdef Released gil
    c.keeps_history = True
    grad_output = as_dense(grad_output, grad_output.ref.dtype, contiguous_format, OP)
    input_term = hidden_term = layer.new_matrix(&c.grad_input_term, c.rows, layer.gate_width)
    c.grad_hidden_term = c.grad_input_term
    if c.kind == TH_GRU:
        hidden_term = layer.new_matrix(&c.grad_hidden_term, c.rows, layer.gate_width)
    c.output = layer.matrix(grad_output, &views[0], c.rows, c.width)
    c.gates = layer.matrix(gates, &views[1], c.rows, layer.gate_width)
    c.previous = layer.matrix(previous, &views[2], c.rows, c.width)
    c.extra = layer.matrix(previous if extra is None else extra, &views[3], c.rows, c.width)
    release_gil(
        &gil, layer.read_weight(), OP, HOST_ONLY, c.weight, views, views + 1, views + 2, views + 3
    )
    acquire_gil(&gil, th_recurrence_backward(c), OP)
    return layer.state, input_term, hidden_term
