"""Products on a GPU, against PyTorch in float64 on the CPU."""

import math

import pytest
from support import seeded
from support.gpu import some
from support.oracle import ALL_FLOATS, assert_matches, compare, operand, ours, torch

import pyth

MATMULS = [
    ((5,), (5,)), ((4, 5), (5,)), ((5,), (5, 3)), ((4, 5), (5, 3)), ((1, 5), (5, 1)),
    ((4, 1), (1, 3)), ((4, 0), (0, 3)), ((0, 5), (5, 3)), ((2, 4, 5), (5, 3)), ((4, 5), (2, 5, 3)),
    ((2, 4, 5), (2, 5, 3)), ((3, 1, 4, 5), (2, 5, 3)), ((2, 3, 4, 5), (2, 3, 5, 2)),
    ((2, 4, 5), (5,)), ((5,), (2, 5, 3)), ((2, 1, 5), (2, 5, 1)), ((33, 70), (70, 17)),
]  # fmt: skip
ADDING = [
    ("addmm", (4, 3), (4, 5), (5, 3)), ("addmm", (3,), (4, 5), (5, 3)),
    ("addmm", (), (4, 0), (0, 3)), ("addmv", (4,), (4, 5), (5,)), ("addr", (4, 1), (4,), (3,)),
    ("baddbmm", (4, 1), (2, 4, 5), (2, 5, 3)), ("addbmm", (4, 3), (3, 4, 5), (3, 5, 3)),
    ("addbmm", (3,), (2, 4, 1), (2, 1, 3)), ("addbmm", (4, 3), (0, 4, 5), (0, 5, 3)),
]  # fmt: skip


def check(name, operands, out=None, **keywords):
    dtype = operands[0].dtype
    expected = getattr(torch, name)(*(tensor.double() for tensor in operands), **keywords)
    actual = getattr(pyth, name)(*ours(operands, "cuda"), out=out, **keywords)
    unit = 8 * torch.finfo(dtype).eps
    note = name, [(tensor.shape, tensor.stride()) for tensor in operands]
    assert actual.is_cuda
    assert_matches(
        actual, expected.to(dtype), note, rtol=unit, atol=4 * unit * max(4, *operands[-1].shape)
    )
    return expected.shape


@pytest.mark.parametrize("shapes", MATMULS, ids=str)
def test_matmul_of_any_layouts_into_any_layout(shapes):
    for kind in ["float32", "float16", *some(["float64", "bfloat16"], 0)]:
        rng = seeded(shapes, kind)
        for _ in range(6):
            factors = [operand(rng, shape, kind, False) for shape in shapes]
            shape = check("matmul", factors)
            check("matmul", factors, out=ours(operand(rng, shape, kind), "cuda"))


@pytest.mark.parametrize("kind", ALL_FLOATS)
def test_every_float_type(kind):
    check("mm", [operand(seeded(), (6, 6), kind, False) for _ in range(2)])


@pytest.mark.parametrize("case", ADDING, ids=str)
def test_products_that_add(case):
    name, *shapes = case
    rng = seeded(case)
    for beta in (1, -0.5, 0):
        for _ in range(4):
            operands = [operand(rng, shape, "float32", False) for shape in shapes]
            if beta == 0:
                operands[0].fill_(math.nan)
            shape = check(name, operands, alpha=1.5, beta=beta)
            out = ours(operand(rng, shape, "float32"), "cuda")
            check(name, operands, out=out, alpha=1.5, beta=beta)


def test_in_place_and_into_a_factor():
    values = operand(seeded(), (5, 5), "float64", False)
    a = ours(values, "cuda")
    assert_matches(a.clone().addmm_(a, a), values.addmm(values, values))
    assert_matches(pyth.mm(a, a, out=a), values @ values)


def test_integers_have_outer_products_alone():
    vector = torch.tensor([100, -3, 7], dtype=torch.int8)
    compare("outer", vector, vector, on="cuda")
    with pytest.raises(NotImplementedError, match=r"no GPU kernel for matmul of pyth\.int8"):
        ours(vector, "cuda") @ ours(vector, "cuda")


def test_float32_keeps_all_its_bits():
    values = torch.full((64, 64), 1 + 2**-20)
    assert (ours(values, "cuda") @ pyth.eye(64, device="cuda"))[5, 5].item() == 1 + 2**-20
