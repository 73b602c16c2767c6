"""Pointwise functions and softmax."""

from __future__ import annotations

from typing import Any

from pyth.torch7._saved_layer import Source

from .base import F, Layer, Tensor, builds, loaded, nn, root, torch

builds("LogSigmoid")(lambda saved: nn.LogSigmoid())
builds("SoftSign")(lambda saved: nn.Softsign())
builds("TanhShrink")(lambda saved: nn.Tanhshrink())
builds("HardShrink")(lambda saved: nn.Hardshrink(saved.number("lambda")))
builds("SoftShrink")(lambda saved: nn.Softshrink(saved.number("lambda")))
builds("SoftPlus")(lambda saved: nn.Softplus(saved.number("beta"), saved.number("threshold")))
builds("GatedLinearUnit")(lambda saved: nn.GLU(saved.position("dim")))
builds("ReLU6")(lambda saved: nn.ReLU6(saved.is_in_place))
builds("ELU")(lambda saved: nn.ELU(saved.number("alpha"), saved.is_in_place))
builds("LeakyReLU")(lambda saved: nn.LeakyReLU(saved.number("negval"), saved.is_in_place))
builds("Clip")(lambda saved: nn.Hardtanh(saved.number("minval"), saved.number("maxval")))


@builds("HardTanh Clamp")
def hard_tanh(saved: Source) -> nn.Module:
    return nn.Hardtanh(saved.number("min_val"), saved.number("max_val"), saved.is_in_place)


@builds("cudnn.ClippedReLU")
def clipped_relu(saved: Source) -> nn.Module:
    return nn.Hardtanh(0.0, saved.number("ceiling"), saved.is_in_place)


class RReLU(nn.RReLU):
    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            return super().forward(input)
        # The same, in a form that PyTorch can export to ONNX.
        return F.leaky_relu(input, (self.lower + self.upper) / 2, self.inplace)


@builds("RReLU")
def randomized_relu(saved: Source) -> nn.Module:
    return RReLU(saved.number("lower"), saved.number("upper"), saved.is_in_place)


@builds("ReLU Threshold cudnn.ReLU")
def threshold(saved: Source) -> nn.Module:
    limit, value = saved.number("threshold"), saved.number("val")
    if limit == value == 0:
        return nn.ReLU(saved.is_in_place)
    return nn.Threshold(limit, value, saved.is_in_place)


class InPlaceTanh(nn.Tanh):
    def forward(self, input: Tensor) -> Tensor:
        return input.tanh_()


class InPlaceSigmoid(nn.Sigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return input.sigmoid_()


@builds("Tanh cudnn.Tanh")
def tanh(saved: Source) -> nn.Module:
    return InPlaceTanh() if saved.is_in_place and saved.needs_exact_aliasing else nn.Tanh()


@builds("Sigmoid cudnn.Sigmoid")
def sigmoid(saved: Source) -> nn.Module:
    return InPlaceSigmoid() if saved.is_in_place and saved.needs_exact_aliasing else nn.Sigmoid()


class PReLU(nn.PReLU):
    def forward(self, input: Tensor) -> Tensor:
        if input.dim() == 1 or (input.dim() == 3 and input.shape[1] != self.num_parameters):
            # Releases before March 2017 took three dimensions for one image.
            return super().forward(input.unsqueeze(0)).squeeze(0)
        return super().forward(input)


@builds("PReLU")
def parametric_relu(saved: Source) -> Any:
    slopes = saved.shape("weight", 1)[0]
    return loaded(saved, PReLU if slopes > 1 else nn.PReLU, slopes)


@builds("CReLU")
class CReLU(Layer):
    def read(self, saved: Source) -> None:
        self.sample_dims = saved.integer("nInputDims")

    def forward(self, input: Tensor) -> Tensor:
        return torch.cat([input, -input], int(input.dim() != self.sample_dims)).relu()


@builds("Abs")
class Abs(Layer):
    def forward(self, input: Tensor) -> Tensor:
        return input.abs()


@builds("Exp")
class Exp(Layer):
    def forward(self, input: Tensor) -> Tensor:
        return input.exp()


@builds("Log")
class Log(Layer):
    def forward(self, input: Tensor) -> Tensor:
        return input.log()


@builds("Power Square Sqrt")
class Power(Layer):
    def read(self, saved: Source) -> None:
        self.exponent = {"nn.Square": 2.0, "nn.Sqrt": 0.5}.get(saved.name) or saved.number("pow")

    def forward(self, input: Tensor) -> Tensor:
        return root(input, self.exponent) if 0 < self.exponent < 1 else input.pow(self.exponent)


@builds("AddConstant")
class AddConstant(Layer):
    constant_scalar: Any

    def read(self, saved: Source) -> None:
        self.inplace = saved.is_in_place
        if saved.has_tensor("constant_scalar"):
            saved.register(self, "constant_scalar")
        else:
            self.constant_scalar = saved.number("constant_scalar")

    def forward(self, input: Tensor) -> Tensor:
        addend = self.constant_scalar
        if isinstance(addend, Tensor):
            addend = addend.expand_as(input)
        return input.add_(addend) if self.inplace else input.add(addend)


@builds("MulConstant")
class MulConstant(Layer):
    def read(self, saved: Source) -> None:
        self.factor, self.inplace = saved.number("constant_scalar"), saved.is_in_place

    def forward(self, input: Tensor) -> Tensor:
        return input.mul_(self.factor) if self.inplace else input.mul(self.factor)


@builds("SAdd")
class SAdd(Layer):
    def read(self, saved: Source) -> None:
        self.addend, self.negate = saved.number("addend"), saved.flag("negate")

    def forward(self, input: Tensor) -> Tensor:
        return -(input + self.addend) if self.negate else input + self.addend


@builds("SoftMax SpatialSoftMax cudnn.SoftMax cudnn.SpatialSoftMax")
class SoftMax(Layer):
    def read(self, saved: Source) -> None:
        self.whole_images = saved.name in ("cudnn.SoftMax", "cudnn.LogSoftMax")

    def along(self, x: Tensor, dim: int) -> Tensor:
        return F.softmax(x, dim)

    def forward(self, input: Tensor) -> Tensor:
        if not 1 <= input.dim() <= 4:
            shape = tuple(input.shape)
            raise ValueError(f"{type(self).__name__}: expected 1 to 4 dimensions, got {shape}")
        dim = 1 - input.dim() % 2
        if self.whole_images and input.dim() > 2:
            return self.along(input.flatten(dim), dim).reshape(input.shape)
        return self.along(input, dim)


@builds("LogSoftMax SpatialLogSoftMax cudnn.LogSoftMax cudnn.SpatialLogSoftMax")
class LogSoftMax(SoftMax):
    def along(self, x: Tensor, dim: int) -> Tensor:
        return F.log_softmax(x, dim)


@builds("SoftMin")
class SoftMin(SoftMax):
    def along(self, x: Tensor, dim: int) -> Tensor:
        return F.softmax(-x, dim)
