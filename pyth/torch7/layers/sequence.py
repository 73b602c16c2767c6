"""Recurrent layers that take whole sequences, and torch-rnn's language model."""

from __future__ import annotations

from typing import Any

from pyth.torch7._saved_layer import Source
from pyth.torch7._state import Stateful, detached

from .base import Container, Layer, Tensor, builds, described, nn, torch, uninitialized
from .recurrent import LSTMCell, check_batch, read_remember

State = list[Tensor]  # (h) or (c, h), in the order of Torch7's input


class SequenceLayer(Stateful, Layer):
    """Its saved weight has the rows for x above those for h, and each gate's columns in turn."""

    gates = 1
    weight: Tensor
    bias: Tensor

    def read(self, saved: Source) -> None:
        rows, columns = saved.shape("weight", 2)
        hidden = columns // self.gates
        output = saved.shape("weightO", 2)[1] if saved.has_tensor("weightO") else hidden
        if columns % self.gates or rows <= output or saved.shape("bias") != (columns,):
            shapes = f"{(rows, columns)} and a `bias` of shape {saved.shape('bias')}"
            raise ValueError(f"a `weight` of shape {shapes} do not fit {self.gates} gates")
        self.input_size = rows - output
        self.state_sizes = (hidden, output) if self.gates == 4 else (output,)
        self.batch_first = saved.flag("batchfirst") or not saved.name.startswith("nn.Seq")
        self.mask_zero = saved.flag("maskzero")
        read_remember(self, saved)
        self.read_weights(saved)

    def read_weights(self, saved: Source) -> None:
        for name in "weight", "bias", "weightO":
            self.register_parameter(name, saved.parameter(name))

    def step(self, from_x: Tensor, state: State) -> State:
        raise NotImplementedError

    def run(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        """Over (T, N, D)."""
        projected, results = x @ self.weight[: self.input_size] + self.bias, []
        for frame, from_x in zip(x.unbind(), projected.unbind(), strict=True):
            state = self.step(from_x, state)
            if self.mask_zero:
                is_padding = (frame == 0).all(1, keepdim=True)
                state = [part.masked_fill(is_padding, 0) for part in state]
            results.append(state[-1])
        return torch.stack(results), state

    def forward(self, input: Any) -> Tensor:
        *given, x = input if isinstance(input, (list, tuple)) else [input]
        sizes = self.state_sizes
        if len(given) > len(sizes) or x.dim() != 3 or x.shape[2] != self.input_size:
            axes = f"({'N, T' if self.batch_first else 'T, N'}, {self.input_size})"
            raise ValueError(
                f"{type(self).__name__}: expected shape {axes}, after up to {len(sizes)} initial "
                f"states, got {described(x)} after {len(given)}"
            )
        x = x.transpose(0, 1) if self.batch_first else x
        state = self.state if self.carries and len(given) < len(sizes) else None
        if state is None:
            state = [x.new_zeros(x.shape[1], size) for size in sizes]
        check_batch(self, state[0].shape[:1], x.shape[1:2])
        result, state = self.run(x, [*state[: len(sizes) - len(given)], *given])
        if self.carries:
            self.state = detached(state)
        return result.transpose(0, 1).contiguous() if self.batch_first else result


@builds("SeqGRU")
class SeqGRU(SequenceLayer):
    """Unlike PyTorch's, it applies the reset gate before the matrix product."""

    gates = 3

    def step(self, from_x: Tensor, state: State) -> State:
        h, weight, cut = state[0], self.weight[self.input_size :], 2 * self.state_sizes[0]
        reset, update = (from_x[:, :cut] + h @ weight[:, :cut]).sigmoid().chunk(2, 1)
        candidate = (from_x[:, cut:] + (reset * h) @ weight[:, cut:]).tanh()
        return [candidate + update * (h - candidate)]


class SeqLSTM(SequenceLayer):
    """With masking or a projection."""

    gates = 4
    weightO: Tensor | None

    def step(self, from_x: Tensor, state: State) -> State:
        gates = from_x + state[1] @ self.weight[self.input_size :]
        admit, forget, output, candidate = gates.chunk(4, 1)
        c = forget.sigmoid() * state[0] + admit.sigmoid() * candidate.tanh()
        h = output.sigmoid() * c.tanh()
        return [c, h if self.weightO is None else h @ self.weightO]


class StockLayer(SequenceLayer):
    """Its child `rnn` is PyTorch's layer, whose second bias is a buffer of zeros."""

    stock: Any
    gate_order: tuple[int, ...]  # for each of PyTorch's gates, its place among Torch7's

    def reordered(self, tensor: Tensor) -> nn.Parameter:
        gates = tensor.chunk(self.gates)
        return nn.Parameter(torch.cat([gates[i] for i in self.gate_order]).contiguous())

    def read_weights(self, saved: Source) -> None:
        weight, bias = saved.tensor("weight"), saved.tensor("bias")
        rnn = self.rnn = uninitialized(self.stock, self.input_size, self.state_sizes[0])
        parts = weight.t().split([self.input_size, self.state_sizes[0]], 1)
        rnn.weight_ih_l0, rnn.weight_hh_l0 = saved.shared(
            id(weight), lambda: [self.reordered(part) for part in parts]
        )
        rnn.bias_ih_l0 = saved.shared(id(bias), lambda: self.reordered(bias))
        del rnn.bias_hh_l0
        rnn.register_buffer("bias_hh_l0", torch.zeros_like(bias))


@builds("VanillaRNN")
class VanillaRNN(StockLayer):
    stock, gate_order = nn.RNN, (0,)

    def run(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        result, h = self.rnn(x, state[0].unsqueeze(0))
        return result, [h[0]]


class LSTM(StockLayer):
    stock, gates, gate_order = nn.LSTM, 4, (0, 1, 3, 2)

    def run(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        result, (h, c) = self.rnn(x, (state[1].unsqueeze(0), state[0].unsqueeze(0)))
        return result, [c[0], h[0]]


@builds("LSTM SeqLSTM SeqLSTMP")
def lstm(saved: Source) -> nn.Module:
    if "recurrentModule" in saved:  # rnn and torch-rnn both have an nn.LSTM
        return LSTMCell(saved)
    return SeqLSTM(saved) if saved.flag("maskzero") or saved.has_tensor("weightO") else LSTM(saved)


@builds("LanguageModel TemporalAdapter")
class LanguageModel(Container):
    net: Any

    def read(self, saved: Source) -> None:
        saved.required("net")

    def forward(self, input: Tensor) -> Any:
        if input.dim() < 2:
            raise ValueError(f"LanguageModel: expected a batch (N, T), got {described(input)}")
        return self.net(input)
