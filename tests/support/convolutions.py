"""Convolutions that between them reach every algorithm, and every edge of a box or a block."""

from typing import NamedTuple

import pyth
from support.oracle import assert_matches, ours, torch


class Problem(NamedTuple):
    input: tuple
    weight: tuple
    settings: dict
    transposed: bool = False

    def apply(self, library, *operands):
        name = f"conv{'_transpose' * self.transposed}{len(self.weight) - 2}d"
        return getattr(library, name)(*operands, **self.settings)

    def operands(self):
        """The input, the weight, the bias and the gradient of the output."""
        input, weight = torch.randn(self.input), torch.randn(self.weight)
        shape = self.apply(torch, input, weight).shape
        return [input, weight, torch.randn(shape[1]), torch.randn(shape)]


def conv(input, weight, transposed=False, **settings):
    return Problem(input, weight, settings, transposed)


PROBLEMS = {
    "winograd": conv((3, 40, 13, 18), (70, 40, 3, 3), padding=1),
    "winograd, wide": conv((1, 32, 8, 271), (31, 32, 3, 3), padding=(0, 3)),
    "winograd, groups": conv((9, 140, 7, 7), (96, 70, 3, 3), padding=1, groups=2),
    "winograd in 3d": conv((1, 16, 5, 12, 11), (32, 16, 3, 3, 3), padding=1, stride=(2, 1, 1)),
    "depthwise": conv((3, 9, 70, 37), (9, 1, 3, 3), padding=1, groups=9),
    "depthwise stride 2": conv((2, 19, 21, 40), (19, 1, 5, 5), padding=2, stride=2, groups=19),
    "depthwise 7 x 7": conv((9, 8, 7, 7), (8, 1, 7, 7), padding=3, groups=8),
    "depthwise, dilated": conv((2, 17, 9, 19), (17, 1, 3, 2), padding=4, dilation=3, groups=17),
    "depthwise, many channels": conv((5, 83, 41, 13), (83, 1, 3, 3), stride=2, groups=83),
    "small planes": conv((43, 6, 9, 10), (17, 6, 5, 4), padding=(1, 0)),
    "7 x 7 planes": conv((1, 200, 7, 7), (300, 200, 1, 1)),
    "strided": conv((2, 30, 47, 50), (9, 30, 3, 4), stride=(2, 3), padding=2, dilation=(2, 1)),
    "linear layer": conv((19, 6, 5, 4), (14, 3, 5, 4), groups=2),
    "mostly padding": conv((5, 9, 1, 2), (7, 9, 3, 5), padding=(1, 2)),
    "depthwise signals": conv((11, 5, 37), (5, 1, 4), padding=3, groups=5),
    "one column": conv((3, 1, 20, 30), (5, 1, 4, 30)),
    "long kernel": conv((2, 2, 5003), (3, 2, 401), stride=2, padding=7),
    "gaps": conv((2, 4, 5, 6), (4, 3, 2, 1), True, stride=3, output_padding=2, groups=2),
    "upsampling": conv((2, 20, 9, 19), (20, 25, 4, 4), True, stride=2, padding=1),
    "wide borders": conv((27, 18, 6, 7), (18, 3, 6, 7), True, stride=2, padding=(0, 1), groups=2),
    "volumes": conv((2, 3, 5, 6, 7), (3, 2, 2, 3, 2), True, stride=(1, 2, 2), dilation=(2, 3, 2)),
}


def results_of(library, problem, operands):
    leaves = [tensor.detach().requires_grad_() for tensor in operands[:3]]
    output = problem.apply(library, *leaves)
    return [output.detach(), *library.autograd.grad(output, leaves, operands[3])]


def with_channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.ndim > 1 else tensor


def check_problem(problem):
    torch.manual_seed(0)
    singles = problem.operands()
    doubles = [tensor.double() for tensor in singles]
    expected = results_of(torch, problem, doubles)
    last = [with_channels_last(tensor) for tensor in singles]
    for operands, tolerance in (singles, 5e-6), (last, 5e-6), (doubles, 1e-13):
        actual = results_of(pyth, problem, ours(operands))
        for one, other in zip(actual, expected, strict=True):
            scale = other.abs().max().item()
            assert_matches(one.double(), other, problem, rtol=0, atol=tolerance * scale)
        if operands is last and len(problem.input) > 3 and problem.input[1] > 1:
            assert actual[0].stride(1) == 1
