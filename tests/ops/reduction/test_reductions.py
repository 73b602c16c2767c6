"""Reductions agree with PyTorch over types, shapes and layouts."""

import math

import numpy as np
import pytest
from support.oracle import ALL_FLOATS, ALL_TYPES, assert_matches, compare, operand, ours, torch
from support.reduction_cases import cases, compare_with_double, for_all_shapes

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:.*degrees of freedom")]


def length(tensor, dims):
    return math.prod(tensor.shape[dim] for dim in dims) if tensor.ndim else 1


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_shapes(30)
def test_sum(name, shape, seed):
    for tensor, dims, keepdim in cases(shape, seed, name):
        if name in ALL_FLOATS:
            scale = 2 * math.sqrt(length(tensor, dims)) if tensor.element_size() > 2 else 0.1
            compare_with_double("sum", tensor, dims, keepdim, scale=scale)
            compare_with_double("mean", tensor, dims, keepdim)
        else:
            compare("sum", tensor, dims, keepdim)
            compare("sum", tensor)


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_shapes(30)
def test_prod(name, shape, seed):
    for tensor, dims, keepdim in cases(shape, seed, name):
        if name in ALL_FLOATS:
            tensor.div_(512).add_(1)
            count = length(tensor, dims[:1])
            compare_with_double("prod", tensor, dims[0], keepdim, scale=count * (name == "float64"))
        else:
            if name != "bool":
                tensor.bitwise_or_(1)  # or long products would all wrap to 0
            compare("prod", tensor, dims[0], keepdim)
            compare("prod", tensor)


@pytest.mark.parametrize("name", ALL_FLOATS)
@for_all_shapes(30)
def test_var_and_std(name, shape, seed):
    for tensor, dims, keepdim in cases(shape, seed, name):
        compare_with_double("var", tensor, dims, keepdim=keepdim)
        compare_with_double("std", tensor, dims, correction=0)
        compare_with_double("var", tensor, correction=2.5)


@pytest.mark.parametrize("name", ALL_FLOATS)
@for_all_shapes(45)
def test_norm(name, shape, seed):
    powers = [0, 1, 2, 3, 1.5, 9, -1, -2.5, math.inf, -math.inf, 2]
    for trial, (tensor, dims, keepdim) in enumerate(cases(shape, seed, name), sum(seed)):
        power = powers[trial % len(powers)]
        if length(tensor, dims) or 0 <= power < math.inf:
            compare_with_double("norm", tensor, power, dims, keepdim)
        else:
            with pytest.raises(ValueError, match=r"norm: .* empty"):
                ours(tensor).norm(power, dims)


@pytest.mark.parametrize("name", ALL_FLOATS)
@pytest.mark.parametrize("power", [2, 3, 0.5, -2])
def test_the_norm_of_one_element_is_its_magnitude(name, power):
    limits = torch.finfo(getattr(torch, name))
    row = torch.tensor([[-limits.max, limits.tiny, -0.7, 0]], dtype=getattr(torch, name))
    assert_matches(ours(row).norm(power, 0), row[0].abs(), rtol=0, atol=0)
    assert ours(row)[0, 0].norm(power).item() == limits.max
    assert ours(row).norm(0, 0).tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("name", ALL_FLOATS)
@for_all_shapes(30)
def test_logsumexp(name, shape, seed):
    for tensor, dims, keepdim in cases(shape, seed, name):
        if tensor.ndim:
            compare_with_double("logsumexp", tensor.mul_(40), dims, keepdim)


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_shapes(30)
def test_min_and_max(name, shape, seed):
    exact = {"rtol": 0, "atol": 0}
    for trial, (tensor, dims, keepdim) in enumerate(cases(shape, seed, name), sum(seed)):
        which = "max" if trial % 3 else "min"
        if length(tensor, dims):
            compare(f"a{which}", tensor, dims, keepdim, tolerances=exact)
            compare(which, tensor, dims[0], keepdim, tolerances=exact)
        if tensor.numel():
            compare(which, tensor, tolerances=exact)
        if tensor.numel() and name != "bool":
            compare(f"arg{which}", tensor, None, keepdim)
            compare(f"arg{which}", tensor, dims[0])


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_shapes(15)
def test_any_and_all(name, shape, seed):
    rng = np.random.default_rng(seed)
    for tensor, dims, keepdim in cases(shape, seed, name):
        rare = torch.tensor(rng.random(tensor.shape) < 0.7 / max(length(tensor, dims), 1))
        compare("all", tensor.masked_fill_(tensor == 0, 1).masked_fill_(rare, 0), dims, keepdim)
        compare("all", tensor)
        compare("any", tensor.masked_fill_(rare, 1).mul_(rare), dims, keepdim)
        compare("any", tensor)


@pytest.mark.parametrize("function", ["sum", "prod", "cumsum", "cumprod"])
def test_dtype_converts_the_elements_first(function):
    rng = np.random.default_rng(8)
    for source in ALL_TYPES:
        tensor = operand(rng, (3, 20), source, specials=False)
        if source != "bool":
            tensor.abs_()
        for target in ALL_TYPES:
            if target != "bool" or "cum" not in function:
                dtype = getattr(torch, target)
                rounded = tensor.to(dtype)
                wide = rounded.double() if target in ALL_FLOATS else rounded.long()
                expected = getattr(wide, function)(0).to(dtype)
                actual = getattr(ours(tensor), function)(0, dtype=ours(dtype))
                assert_matches(actual, expected, f"{source} to {target}")


@pytest.mark.parametrize("function", ["sum", "amax", "argmin", "var", "any", "logsumexp"])
def test_expanded_and_overlapping_inputs(function):
    memory = operand(np.random.default_rng(9), (700,), "float64", specials=False).contiguous()
    for strides in [(0, 1, 0), (1, 0, 2), (0, 0, 0), (1, 1, 1), (3, 0, 1)]:
        for dim in range(3):
            compare(function, memory.as_strided((40, 300, 7), strides), dim)
