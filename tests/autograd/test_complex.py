"""Gradients between a complex tensor and the real views of its parts."""

import numpy as np
import pytest
from support.pytorch import import_torch

import pyth

torch = import_torch()

# `z` is complex and `x` real, both computed from leaves. Each leaves its result in `y`.
PROGRAMS = [
    "y = z.real * z.imag",
    "z.real.mul_(x[..., 0]); y = z",
    "z.imag = x[..., 1] ** 2; y = z * z",
    "z.real = z.imag; y = z",
    "y = z.imag; z.mul_(2 + 1j)",
    "y = z.T[1:].real; z[0].mul_(1j)",
    "y = m.view_as_real(z)[1]; z.imag[1, :2].zero_()",
    "y = m.view_as_complex(x); x[..., 0].add_(z.real)",
    "m.view_as_complex(x)[1:].mul_(z[1:]); y = x",
    "m.view_as_complex(m.view_as_real(z))[0].mul_(3j); y = z",
    "y = m.zeros(2, 3, dtype=m.complex128); y.imag = x[..., 0]",
    "y = m.zeros(2, 3, 2, dtype=m.float64); m.view_as_complex(y).copy_(z)",
    "y = m.view_as_real(z.T).permute(2, 0, 1).sum(0)",
    "y = m.view_as_complex(x).expand(4, 2, 3).imag",
    "y = x[..., 0].cfloat() * z",
    "y = (x[..., 0] * (1 + 2j)).cdouble().conj() / z",
]


def gradients(m, program):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2, 6)).view("complex128"), rng.normal(size=(2, 3, 2))
    leaves = [m.tensor(values, requires_grad=True) for values in data]
    names = {"m": m, "z": leaves[0].clone(), "x": leaves[1].clone()}
    exec(program, names)
    y = m.view_as_real(names["y"]) if names["y"].is_complex() else names["y"]
    loss = (y**2 * m.tensor(rng.normal(size=tuple(y.shape)))).sum()
    first = m.autograd.grad(loss, leaves, create_graph=True, allow_unused=True)
    first = [g for g in first if g is not None]
    sum((g.abs() ** 2).sum() for g in first).backward()
    found = [*first, *(leaf.grad for leaf in leaves if leaf.grad is not None)]
    return [np.array(g.tolist()) for g in found]


@pytest.mark.parametrize("program", PROGRAMS)
def test_first_and_second_derivatives_are_pytorchs(program):
    for found, expected in zip(gradients(pyth, program), gradients(torch, program), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("write", ["z.imag.zero_()", "pyth.view_as_real(z.detach())[0] = 1"])
def test_a_write_to_the_parts_of_a_saved_tensor_is_noticed(write):
    z = pyth.tensor([1 + 2j, 3j], requires_grad=True).clone()
    loss = (z * z).real.sum()
    exec(write, {"pyth": pyth, "z": z})
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()


def test_a_part_of_a_leaf_cannot_be_changed_in_place():
    z = pyth.tensor([1 + 2j], requires_grad=True)
    with pytest.raises(RuntimeError, match="view of a leaf"):
        z.real.zero_()
    with pyth.no_grad():
        z.real.zero_()
    assert z.tolist() == [2j]


def test_a_pass_starts_from_a_real_scalar_or_a_gradient_of_the_same_kind():
    z = pyth.tensor(1 + 2j, requires_grad=True)
    with pytest.raises(RuntimeError, match="only for real scalar outputs"):
        (z * z).backward()
    with pytest.raises(RuntimeError, match=r"gradient of pyth\.float32"):
        (z * z).backward(pyth.tensor(1.0))
    (z * z).backward(pyth.tensor(1j))
    assert z.grad.item() == 1j * (2 - 4j)


@pytest.mark.parametrize("kind", [complex, np.complex64, np.complex128, np.clongdouble])
def test_a_complex_number_is_conjugated_in_the_gradient(kind):
    z = pyth.tensor([1j], dtype=pyth.complex128, requires_grad=True)
    added = pyth.zeros_like(z).index_add(0, pyth.tensor([0]), z, alpha=kind(1 + 2j))
    for result in z * kind(1 + 2j), added:
        assert pyth.autograd.grad(result.real.sum(), z)[0].tolist() == [1 - 2j]
