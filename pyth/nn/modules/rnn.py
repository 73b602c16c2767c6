"""Recurrent layers, and their single steps."""

from __future__ import annotations

import numbers
import warnings
from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, check_choice, require_tensor
from pyth._ops.recurrent.layer import run_layer
from pyth._ops.recurrent.stepwise import Schedule, Weights
from pyth.nn.modules.module import Module
from pyth.nn.modules.utils import empty_parameter, uniform_by_fan_in
from pyth.nn.parameter import Parameter
from pyth.nn.utils.rnn import PackedSequence, checked_batch_sizes

if TYPE_CHECKING:
    from pyth import DeviceLike

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def _elman_mode(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity must be 'tanh' or 'relu', got {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class _Recurrent(Module):
    """What the layers and the cells share."""

    input_size: int
    hidden_size: int

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            uniform_by_fan_in(parameter, self.hidden_size)

    def _describe(self, **defaults: object) -> str:
        values = {name: getattr(self, name, default) for name, default in defaults.items()}
        changed = [f"{name}={value}" for name, value in values.items() if value != defaults[name]]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])

    def _check_input(self, input: Tensor, ranks: tuple[int, ...], weight: Tensor) -> None:
        name = type(self).__name__
        require_tensor(input, name, "input")
        if input.ndim not in ranks or input.shape[-1] != self.input_size:
            raise ValueError(
                f"{name}: expected {' or '.join(map(str, ranks))} dimensions, the last of size "
                f"{self.input_size}, got shape {tuple(input.shape)}"
            )
        if input.dtype is not weight.dtype:
            raise TypeError(f"{name}: the input is {input.dtype}, but the weights {weight.dtype}")

    def _initial_state(self, hx: Any, shapes: list[tuple[int, ...]], input: Tensor) -> list[Tensor]:
        if hx is None:
            return [input.new_zeros(shape) for shape in shapes]
        name = type(self).__name__
        state = list(hx) if len(shapes) == 2 and isinstance(hx, (tuple, list)) else [hx]
        if len(state) != len(shapes) or not all(isinstance(part, Tensor) for part in state):
            expected = "a pair of tensors" if len(shapes) == 2 else "a tensor"
            raise TypeError(f"{name}: hx must be {expected}, got {type(hx).__name__}")
        for part, shape in zip(state, shapes, strict=True):
            if part.shape != shape:
                raise ValueError(f"{name}: expected hx of shape {shape}, got {tuple(part.shape)}")
            if part.dtype is not input.dtype:
                raise TypeError(f"{name}: the input is {input.dtype}, but hx is {part.dtype}")
        return state


class RNNBase(_Recurrent):
    """A stack of recurrent layers. `mode` is "RNN_TANH", "RNN_RELU", "GRU" or "LSTM"."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = dropout
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._check_options()
        self.dropout = float(dropout)

        suffixes = ("", "_reverse") if bidirectional else ("",)
        gates, width = _GATES[mode] * hidden_size, proj_size or hidden_size
        self._all_weights: list[list[str]] = []  # their names, for each layer and direction
        for layer in range(num_layers):
            features = width * len(suffixes) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, features)}
            shapes["weight_hh"] = gates, width
            if bias:
                shapes["bias_ih"] = shapes["bias_hh"] = (gates,)
            if proj_size:
                shapes["weight_hr"] = proj_size, hidden_size
            for suffix in suffixes:
                names = [f"{kind}_l{layer}{suffix}" for kind in shapes]
                self._all_weights.append(names)
                for name, shape in zip(names, shapes.values(), strict=True):
                    setattr(self, name, empty_parameter(*shape, device=device, dtype=dtype))
        self.reset_parameters()

    def _check_options(self) -> None:
        name, dropout = type(self).__name__, self.dropout
        check_choice(self.mode, _GATES, name, "mode")
        for option in "input_size", "hidden_size", "num_layers":
            if not isinstance(value := getattr(self, option), numbers.Integral):
                raise TypeError(f"{name}: {option} must be an int, got {value!r}")
            if value <= 0:
                raise ValueError(f"{name}: {option} must be positive, got {value}")
        for option in "bias", "batch_first":
            as_bool(getattr(self, option), name, option)
        if not 0 <= self.proj_size < (self.hidden_size if self.mode == "LSTM" else 1):
            raise ValueError(
                f"{name}: proj_size must be 0, or for an LSTM below hidden_size, "
                f"got {self.proj_size} and {self.hidden_size}"
            )
        if isinstance(dropout, bool) or not 0 <= dropout <= 1:
            raise ValueError(f"{name}: dropout must be from 0 to 1, got {dropout!r}")
        if dropout and self.num_layers == 1:
            warnings.warn(f"{name}: dropout acts between layers, and there is one", stacklevel=4)

    def __getstate__(self) -> dict[str, Any]:
        """With the flat lists that PyTorch needs to load a saved layer."""
        names = [name for group in self._all_weights for name in group]
        flat = {
            "_flat_weights_names": names,
            "_flat_weights": [getattr(self, name, None) for name in names],
        }
        return super().__getstate__() | flat

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(
            {key: state[key] for key in state if not key.startswith("_flat_weight")}
        )

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def flatten_parameters(self) -> None:
        """Do nothing: the weights are read wherever they lie."""

    def extra_repr(self) -> str:
        return self._describe(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )

    def _state_shapes(self, *batch: int) -> list[tuple[int, ...]]:
        widths = [self.proj_size or self.hidden_size] + [self.hidden_size] * (self.mode == "LSTM")
        return [(len(self._all_weights), *batch, width) for width in widths]

    def _run_layers(
        self, rows: Tensor, batch_sizes: tuple[int, ...], state: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """The input and the output have a row for each sequence at each step."""
        initial = zip(*(part.unbind() for part in state), strict=True)
        all_weights, final = iter(self.all_weights), []
        for layer in range(self.num_layers):
            if layer and self.dropout and self.training:
                rows = pyth.nn.functional.dropout(rows, self.dropout)
            outputs = []
            for reverse in (False, True) if self.bidirectional else (False,):
                weights: list[Any] = next(all_weights)
                if not self.bias:
                    weights[2:2] = None, None
                schedule = Schedule(self.mode, batch_sizes, reverse)
                output, *last = run_layer(schedule, rows, next(initial), Weights(*weights))
                outputs.append(output)
                final.append(last)
            rows = pyth.cat(outputs, 1) if self.bidirectional else outputs[0]
        return rows, [pyth.stack(parts) for parts in zip(*final, strict=True)]

    def _run_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, list[Tensor]]:
        self._check_input(input.data, (2,), self.weight_ih_l0)
        batch_sizes = checked_batch_sizes(input, type(self).__name__)
        state = self._initial_state(hx, self._state_shapes(batch_sizes[0]), input.data)
        if hx is not None and input.sorted_indices is not None:
            state = [part.index_select(1, input.sorted_indices) for part in state]
        rows, state = self._run_layers(input.data, batch_sizes, state)
        if input.unsorted_indices is not None:
            state = [part.index_select(1, input.unsorted_indices) for part in state]
        return PackedSequence(rows, *input[1:]), state

    def _run(self, input: Tensor | PackedSequence, hx: Any) -> tuple[Any, list[Tensor]]:
        if isinstance(input, PackedSequence):
            return self._run_packed(input, hx)
        self._check_input(input, (2, 3), self.weight_ih_l0)
        is_transposed = self.batch_first and input.ndim == 3
        by_step = input.transpose(0, 1) if is_transposed else input
        steps, *batch, _ = by_step.shape
        if steps == 0:
            raise ValueError(f"{type(self).__name__}: shape {tuple(input.shape)} has no steps")
        state = self._initial_state(hx, self._state_shapes(*batch), input)
        if not batch:
            rows, state = self._run_layers(input, (1,) * steps, [part[:, None] for part in state])
            return rows, [part[:, 0] for part in state]
        rows, state = self._run_layers(by_step.flatten(0, 1), tuple(batch) * steps, state)
        output = rows.view(steps, *batch, rows.shape[1])
        return output.transpose(0, 1) if is_transposed else output, state


class RNN(RNNBase):
    """Elman's network, in which `h = nonlinearity(W_ih x + b_ih + W_hh h + b_hh)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        options = num_layers, bias, batch_first, dropout, bidirectional
        mode = _elman_mode(nonlinearity)
        super().__init__(mode, input_size, hidden_size, *options, 0, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(
        self, input: Tensor | PackedSequence, hx: Tensor | None = None
    ) -> tuple[Any, Tensor]:
        """Return the last layer's output at every step, and every layer's final state."""
        output, (hidden,) = self._run(input, hx)
        return output, hidden


class GRU(RNNBase):
    """Gated recurrent units. The weights hold the reset, update and new gates, in that order."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        options = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__("GRU", input_size, hidden_size, *options, 0, device, dtype)

    def forward(
        self, input: Tensor | PackedSequence, hx: Tensor | None = None
    ) -> tuple[Any, Tensor]:
        """Return the last layer's output at every step, and every layer's final state."""
        output, (hidden,) = self._run(input, hx)
        return output, hidden


class LSTM(RNNBase):
    """Long short-term memory. The weights hold the input, forget, cell and output gates.

    With `proj_size`, the hidden state is projected to that width.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        options = num_layers, bias, batch_first, dropout, bidirectional, proj_size
        super().__init__("LSTM", input_size, hidden_size, *options, device, dtype)

    def forward(
        self, input: Tensor | PackedSequence, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Any, tuple[Tensor, Tensor]]:
        """Return the last layer's output at every step, and every layer's final `(h, c)`."""
        output, (hidden, cell) = self._run(input, hx)
        return output, (hidden, cell)


class RNNCellBase(_Recurrent):
    """One step of one layer, with `num_chunks` gates."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias

        def parameter(*columns: int) -> Parameter:
            return empty_parameter(num_chunks * hidden_size, *columns, device=device, dtype=dtype)

        self.weight_ih = parameter(input_size)
        self.weight_hh = parameter(hidden_size)
        for name in "bias_ih", "bias_hh":
            self.register_parameter(name, parameter() if bias else None)
        self.reset_parameters()

    def extra_repr(self) -> str:
        return self._describe(bias=True, nonlinearity="tanh")

    def _step(self, mode: str, input: Tensor, hx: Any) -> list[Tensor]:
        self._check_input(input, (1, 2), self.weight_ih)
        shapes = [(*input.shape[:-1], self.hidden_size)] * (2 if mode == "LSTM" else 1)
        state = self._initial_state(hx, shapes, input)
        weights = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        if input.ndim == 2:
            return run_layer(Schedule(mode, (len(input),)), input, state, weights)[1:]
        results = run_layer(Schedule(mode, (1,)), input[None], [x[None] for x in state], weights)
        return [part[0] for part in results[1:]]


class RNNCell(RNNCellBase):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        _elman_mode(nonlinearity)
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(_elman_mode(self.nonlinearity), input, hx)[0]


class GRUCell(RNNCellBase):
    """One step of `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, hx)[0]


class LSTMCell(RNNCellBase):
    """One step of `LSTM`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        hidden, cell = self._step("LSTM", input, hx)
        return hidden, cell
