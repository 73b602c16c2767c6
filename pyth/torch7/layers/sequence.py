"""Recurrent layers that take whole sequences, and torch-rnn's language model."""

from __future__ import annotations

from collections import OrderedDict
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
        self.input_size, self.state_sizes = rows - output, (hidden, output)[self.gates != 4 :]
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


@builds("VanillaRNN")
class VanillaRNN(SequenceLayer):
    """Its child `rnn` is the stock layer, whose second bias is a buffer of zeros."""

    rnn: Any

    def read_weights(self, saved: Source) -> None:
        weight, bias = saved.tensor("weight"), saved.tensor("bias")
        if (key := (id(weight), id(bias))) not in saved.conversion.modules:
            cls, order = (nn.LSTM, (0, 1, 3, 2)) if self.gates == 4 else (nn.RNN, (0,))
            rnn = uninitialized(cls, self.input_size, self.state_sizes[0])
            tensors = *weight.t().split([self.input_size, self.state_sizes[0]], 1), bias
            for name, tensor in zip(("weight_ih", "weight_hh", "bias_ih"), tensors, strict=True):
                gates = tensor.chunk(self.gates)
                reordered = torch.cat([gates[i] for i in order]).contiguous()
                setattr(rnn, f"{name}_l0", nn.Parameter(reordered))
            del rnn.bias_hh_l0
            rnn.register_buffer("bias_hh_l0", torch.zeros_like(bias))
            saved.conversion.modules[key] = rnn
        self.rnn = saved.conversion.modules[key]

    def run(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        result, h = self.rnn(x, state[0].unsqueeze(0))
        return result, [h[0]]


class LSTM(VanillaRNN):
    gates = 4

    def run(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        result, (h, c) = self.rnn(x, (state[1].unsqueeze(0), state[0].unsqueeze(0)))
        return result, [c[0], h[0]]


@builds("LSTM SeqLSTM SeqLSTMP")
def lstm(saved: Source) -> nn.Module:
    if "recurrentModule" in saved:  # rnn and torch-rnn both have an nn.LSTM
        return LSTMCell(saved)
    return SeqLSTM(saved) if saved.flag("maskzero") or saved.has_tensor("weightO") else LSTM(saved)


class UnflattenTime(nn.Module):
    def forward(self, input: Tensor, batch_and_time: tuple[int, ...]) -> Tensor:
        return input.reshape(*batch_and_time, -1)


class TimeSequential(nn.Sequential):
    """Some of its layers see each step of each sequence as one sample."""

    def forward(self, input: Tensor) -> Tensor:
        sizes = input.shape[:2]
        for layer in self:
            input = layer(input, sizes) if isinstance(layer, UnflattenTime) else layer(input)
        return input


@builds("LanguageModel TemporalAdapter")
class LanguageModel(Container):
    """The sizes that its views were saved with are those of the last batch."""

    net: Any

    def read(self, saved: Source) -> None:
        net, modules = saved.required("net"), saved.conversion.modules
        if net.name != "nn.Sequential":
            raise ValueError(f"its `net` must be an nn.Sequential, got {net.name!r:.80}")
        for names, merges in (
            ("view1 view_in bn_view_in", True),
            ("view2 view_out bn_view_out", False),
        ):
            for found in map(saved.fields.get, names.split()):
                for view in found if isinstance(found, list) else [found] * bool(found):
                    modules[id(view)] = nn.Flatten(0, 1) if merges else UnflattenTime()
        parts = saved.conversion.structure.parts[id(net)]
        modules[id(net)] = TimeSequential(OrderedDict((key, saved.convert(x)) for key, x in parts))

    def forward(self, input: Tensor) -> Any:
        if input.dim() < 2:
            raise ValueError(f"LanguageModel: expected a batch (N, T), got {described(input)}")
        return self.net(input)
