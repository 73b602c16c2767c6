"""What `save` writes, and what it does when it cannot."""

import os
import random
from collections.abc import Mapping

import numpy as np
import pytest
from support import TYPES, assert_same, counting, geometry, noise
from t7_bytes import dumps, instance, loads, number

import pyth

TORCH7_TYPES = [name for name in TYPES if name != "bool"]
SCALARS = [True, False, 0, -7, 2**53, 0.1, 1e300, float("inf"), "", "é\n\0 \r", "\udcff", "V 1"]


def random_graph(seed):
    rng = random.Random(seed)
    wholes = [pyth.tensor(noise(24, rng.choice(TORCH7_TYPES), seed)) for _ in range(3)]
    leaves = [*SCALARS, *(whole.storage() for whole in wholes)]
    for _ in range(6):
        size = [rng.randint(1, 3) for _ in range(rng.randint(1, 3))]
        stride = [rng.randint(0, 3) for _ in size]
        leaves.append(rng.choice(wholes).as_strided(size, stride, rng.randint(0, 5)))
    kinds = [list, dict, pyth.Table, lambda: pyth.Record("a.B", version=rng.randint(0, 3))]
    nodes = [rng.choice(kinds)() for _ in range(rng.randint(1, 12))]
    for node in nodes:
        for place in range(rng.randint(1, 5)):
            value = rng.choice(rng.choice([leaves, nodes]))
            if isinstance(node, list):
                node.append(value)
            elif isinstance(node, pyth.Table):
                node[rng.choice([True, 1, *nodes]) if place else False] = value
            else:
                node[rng.choice([f"k{place}", -place, place + 0.5])] = value
    return nodes


def assert_isomorphic(first, second):
    twins, pending = {}, [(first, second)]
    while pending:
        a, b = pending.pop()
        assert type(a) is type(b)
        if isinstance(a, (int, float, str)):
            assert a == b
        elif id(a) in twins:
            assert twins[id(a)][1] is b
        else:
            twins[id(a)] = a, b
            if isinstance(a, pyth.Storage):
                assert_same(a, b)
            elif isinstance(a, pyth.Tensor):
                assert geometry(a) == geometry(b)
                pending.append((a.storage(), b.storage()))
            elif isinstance(a, pyth.Record):
                pending += [(a.name, b.name), (a.version, b.version), (a.fields, b.fields)]
            else:
                pending += zip(a, b, strict=True)
                pending += (
                    zip(a.values(), b.values(), strict=True) if isinstance(a, Mapping) else ()
                )
    assert len({id(b) for _, b in twins.values()}) == len(twins)


@pytest.mark.parametrize("text", [False, True])
def test_graphs_come_back(text):
    for seed in range(150):
        graph = random_graph(seed)
        assert_isomorphic(graph, loads(dumps(graph, text=text)))


@pytest.mark.parametrize("name", TORCH7_TYPES)
def test_text_keeps_every_bit(name):
    values = np.random.default_rng(0).integers(256, size=8 * 70_000, dtype="uint8").view(name)
    assert_same(loads(dumps(pyth.from_numpy(values), text=True)), values)


def test_torchfile_reads_it(tmp_path):
    torchfile = pytest.importorskip("torchfile")
    arrays = {name: noise(24, name).reshape(4, 6) for name in TORCH7_TYPES if name != "float16"}
    views = {name: pyth.tensor(array).t()[1:] for name, array in arrays.items()}
    pyth.save(
        {"views": views, "list": [1, 2.5, "x", True], "net": pyth.Record("nn.A", {"k": 3})},
        tmp_path / "f",
    )
    found = torchfile.load(tmp_path / "f")
    assert (found[b"list"], found[b"net"][b"k"]) == ([1, 2.5, b"x", True], 3)
    for name, array in arrays.items():
        assert_same(found[b"views"][name.encode()], array.T[1:])


def test_what_torch7_lacks_takes_the_nearest_form():
    mask = pyth.tensor([True, False])
    found = loads(
        dumps(
            [
                mask,
                mask[1:],
                pyth.tensor([1.5]).bfloat16(),
                pyth.tensor(2),
                pyth.zeros(3, 0),
                np.arange(3.0)[::-1],
                np.int8(4),
                (1, None, b"x"),
                [],
            ]
        )
    )
    assert [(t.dtype, t.tolist()) for t in found[:6]] == [
        (pyth.uint8, [1, 0]),
        (pyth.uint8, [0]),
        (pyth.float32, [1.5]),
        (pyth.int64, [2]),
        (pyth.float32, []),
        (pyth.float64, [2, 1, 0]),
    ]
    assert found[0].storage() is found[1].storage()
    assert found[6:] == [4, [1, None, "x"], {}]


@pytest.mark.parametrize("text", [False, True])
def test_a_generator_goes_on_where_it_was(text):
    generator = pyth.Generator(stream="torch7").manual_seed(3)
    pyth.randn(3, generator=generator)
    again = loads(dumps(generator, text=text))
    assert_same(pyth.randn(5, generator=again), pyth.randn(5, generator=generator))


def test_a_class_may_be_called_function():
    data = instance(1, "function", number(5))
    assert dumps(loads(data)) == data


def shrunken():
    tensor = counting(4)
    tensor.storage().resize_(2)
    return tensor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {1, 2}, "nothing that holds a set"),
        (lambda: 2**53 + 1, "cannot hold 9007199254740993"),
        (lambda: 10**400, "save: .* cannot hold 1329 bits"),
        (lambda: np.ones(2, "complex64"), "save: .* an array of complex64"),
        (lambda: {None: 1}, "None cannot be a key"),
        (lambda: {float("nan"): 1}, "nan cannot be a key"),
        (pyth.Generator, "'pytorch' stream"),
        (lambda: pyth.Record("torch.FloatTensor"), "cannot be named"),
        (lambda: pyth.Record("a", args=(1,)), "no place for the args"),
        (lambda: pyth.Record("function", args=("text",)), "not a function"),
        (shrunken, "storage"),
    ],
)
def test_a_failed_save_leaves_the_target_alone(make, message, tmp_path):
    (tmp_path / "f").write_bytes(b"old")
    with pytest.raises((TypeError, ValueError), match=message):
        pyth.save([counting(10_000), make()], tmp_path / "f")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("f", b"old")]


def test_replacing_keeps_links_modes_and_live_maps(tmp_path):
    pyth.save(counting(1000), tmp_path / "f")
    os.chmod(tmp_path / "f", 0o640)
    os.symlink("f", tmp_path / "link")
    mapped = pyth.load(tmp_path / "link", mmap=True)
    pyth.save([mapped[:1].clone()], tmp_path / "link")
    assert mapped[-1].item() == 999
    assert len(pyth.load(tmp_path / "f")) == 1
    assert os.stat(tmp_path / "f").st_mode & 0o777 == 0o640


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/f"):
        pyth.save(1, tmp_path / "absent" / "f")


def test_targets_that_cannot_take_a_file(tmp_path):
    with pytest.raises(IsADirectoryError):
        pyth.save(1, f"{tmp_path}/folder/")
    assert list(tmp_path.iterdir()) == []
    with open(tmp_path / "f", "w") as text, pytest.raises(TypeError, match="'wb'"):
        pyth.save(1, text, text=True)
