"""Parameters: their sharing, their dtypes and their training."""

import copy

import pytest
from support.torch7 import assert_agrees, case, layer, moved

import pyth
from pyth.torch7 import to_module


def linear(weight, **fields):
    return layer("Linear", weight=weight, **fields)


def count(module):
    return sum(x.numel() for x in module.parameters())


def step(module, x, library):
    optimizer = library.optim.SGD(module.parameters(), lr=0.1)
    module(x).sum().backward()
    optimizer.step()


def test_clones_share_one_parameter(library):
    weight = pyth.rand(3, 3)
    module = to_module(layer("Sequential", linear(weight), linear(weight[:])), library=library)
    assert module[0] is not module[1]
    assert module[0].weight is module[1].weight
    assert isinstance(module[0].weight, library.nn.Parameter)


def test_a_transposed_weight_stays_tied_through_a_copy_and_a_cast(library):
    recording = case("shared weights, transposed view")
    module = copy.deepcopy(to_module(recording["module"], library=library)).double()
    step(module, moved(recording["input"], library).double(), library)
    assert count(module) == 8 + 4 + 2
    assert module[2].weight.tolist() == module[0].weight.t().tolist()
    assert module[0].weight.tolist() != recording["module"].modules[0].weight.tolist()


def test_overlapping_views_share_memory(library):
    weight = pyth.arange(20.0).view(5, 4)[1:]
    record = layer("Concat", linear(weight[:3]), linear(weight[2:]), dimension=1)
    module = to_module(record, library=library)
    step(module, library.ones(4), library)
    assert_agrees(module[1].weight, (weight[2:] - pyth.tensor([[0.2], [0.1]])).numpy())
    assert weight[2, 0].item() == 12


def test_flattened_parameters_get_memory_of_their_own(library):
    module = to_module(case("parameters flattened into one storage")["module"], library=library)
    assert all(x.untyped_storage().nbytes() == x.nbytes for x in module.parameters())


def test_an_lstm_trains_as_many_numbers_as_it_did_and_clones_share_them(library):
    first = case("LSTM")["module"]
    module = to_module(layer("ConcatTable", first, copy.copy(first)), library=library)
    assert count(module) == first.weight.numel() + first.bias.numel()


def test_fixed_filters_are_no_parameters(library):
    record = case("SpatialContrastiveNormalization 2-D kernel batch")["module"]
    assert count(to_module(record, library=library)) == 0


@pytest.mark.parametrize("other", [pyth.float64, pyth.float16])
def test_mixed_weights_run_on_float32(other, library):
    first, second = pyth.eye(2, dtype=other) * 2, pyth.eye(2) * 3
    one_hot = layer("OneHot", outputSize=2, output=pyth.empty(0, dtype=other))
    record = layer("Sequential", one_hot, linear(first, bias=pyth.ones(2)), linear(second))
    found = to_module(record, library=library)(library.tensor([2.0]))
    assert (found.tolist(), found.dtype) == ([[3, 9]], library.float32)


def test_a_cast_inside_keeps_both_dtypes_until_the_module_is_cast(library):
    cast = layer("Copy", output=pyth.empty(0, dtype=pyth.float64))
    record = layer("Sequential", linear(pyth.eye(2)), cast, linear(pyth.eye(2).double()))
    module = to_module(record, library=library)
    assert module(library.ones(2)).dtype is library.float64
    assert module.float()(library.ones(2)).dtype is library.float32


def test_converting_uses_no_random_numbers(library):
    before = library.get_rng_state().tolist()
    for name in "residual net", "LanguageModel lstm", "Bilinear":
        to_module(case(name)["module"], library=library)
    assert library.get_rng_state().tolist() == before


def test_a_mapped_file_converts(tmp_path, library):
    recording = case("residual net")
    pyth.save({"epoch": 3, "model": recording["module"]}, tmp_path / "m.t7")
    module = to_module(pyth.load(tmp_path / "m.t7", mmap=True), library=library)
    assert_agrees(module(moved(recording["input"], library)), recording["output"])


def test_fine_tuning_learns(library):
    recording = case("residual net")
    module = to_module(recording["module"], library=library).train()
    x, labels = moved(recording["input"], library), library.tensor([0, 3])
    optimizer = library.optim.Adam(module.parameters(), lr=0.02)
    for _ in range(30):
        optimizer.zero_grad()
        library.nn.functional.cross_entropy(module(x), labels).backward()
        optimizer.step()
    assert all(parameter.grad is not None for parameter in module.parameters())
    assert library.nn.functional.cross_entropy(module(x), labels).item() < 0.1


SINGLE, DOUBLE = pyth.eye(2), pyth.eye(2, dtype=pyth.float64)


def cast(like, name="Copy", **fields):
    return layer(name, output=like.new_empty(0), **fields)


@pytest.mark.parametrize(
    "layers",
    [
        [
            linear(SINGLE),
            layer("DontCast", linear(DOUBLE), castin=True, castout=True, moduleType="DoubleTensor"),
            linear(SINGLE),
        ],
        [
            layer("ConcatTable", layer("Sequential", cast(DOUBLE), linear(DOUBLE)), linear(SINGLE)),
            layer(
                "ParallelTable", layer("Sequential", linear(DOUBLE), cast(SINGLE)), linear(SINGLE)
            ),
            layer("CMaxTable"),
        ],
        [
            cast(DOUBLE, "Convert", inputShape="b*", outputShape="b*"),
            linear(DOUBLE),
            linear(SINGLE),
        ],
    ],
)
def test_a_cast_reaches_only_the_layers_after_it(layers, library):
    found = to_module(layer("Sequential", *layers), library=library)(library.tensor([2.0, 3.0]))
    assert (found.tolist(), found.dtype) == ([2, 3], library.float32)


def test_fixed_filters_count_in_a_mix(library):
    recording = case("SpatialSubtractiveNormalization 2-D kernel single")
    record = layer("Sequential", recording["module"], linear(pyth.eye(8, dtype=pyth.float64)))
    found = to_module(record, library=library)(moved(recording["input"], library))
    assert_agrees(found, recording["output"])


def test_lstms_share_a_weight_without_their_biases():
    first = case("LSTM")["module"]
    second = pyth.Record(first.name, first.fields | {"bias": first.bias.clone()})
    module = to_module(layer("ConcatTable", first, second))
    assert count(module) == first.weight.numel() + 2 * first.bias.numel()
