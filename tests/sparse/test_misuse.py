"""Bad arguments raise, and nothing that a sparse tensor is passed to can crash."""

import contextlib
import copy
import itertools
import pickle
import re

import numpy as np
import pytest

import pyth

make = pyth.sparse_coo_tensor


def sample():
    return make([[0, 1, 0], [1, 0, 1]], [1.0, 2.0, 3.0], (2, 2))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: make([[3]], [1.0], (3,)), IndexError, "index 3 .* dimension 0 with size 3"),
        (lambda: make([[0], [-1]], [1.0]), IndexError, "index -1 .* dimension 1"),
        (lambda: make([[2**63 - 1]], [1.0]), OverflowError, "64 bits"),
        (lambda: make([0, 1], [1.0, 2.0]), ValueError, "a row for each sparse dimension"),
        (lambda: make([[0.5]], [1.0]), TypeError, "must be integers"),
        (lambda: make([[0, 1]], [1.0]), ValueError, "2 entries, and 1 values"),
        (lambda: make([[0]], [1.0], (2, 2)), ValueError, "do not match shape"),
        (lambda: make([[0], [0]], [1.0], (2,)), ValueError, "do not match shape"),
        (lambda: make([[0]], [1.0], (-2,)), ValueError, "negative"),
        (lambda: make([[0]], [1.0], 2), TypeError, "size must be"),
        (lambda: make([[0]]), TypeError, "both indices and values"),
        (lambda: make([[0]], sample()), NotImplementedError, "to_dense"),
        (lambda: make(sample(), [1.0, 2.0]), NotImplementedError, "to_dense"),
        (lambda: make([[1, 0]], [1, 2], is_coalesced=True), ValueError, "unsorted"),
        (lambda: make([[0]], [1], requires_grad=True), TypeError, "floating-point"),
        (lambda: make([[0]], [1], layout=pyth.strided), TypeError, "sparse_coo"),
        (lambda: make([[0]], [1], device="cuda"), RuntimeError, "CPU"),
        (lambda: pyth._sparse_coo_tensor_with_dims(2, 1, (2, 2)), ValueError, "do not match"),
        (lambda: pyth._sparse_coo_tensor_with_dims(3, -1, (2, 2)), ValueError, "do not match"),
        (lambda: pyth.ones(2, layout=pyth.sparse_coo), TypeError, "strided"),
        (lambda: pyth.zeros(2, layout=pyth.sparse_coo, names=["a"]), TypeError, "names"),
        (lambda: pyth.ones(2).to_sparse(2), ValueError, "sparse_dim 2"),
        (lambda: sample() + 1, NotImplementedError, "add: .* int"),
        (lambda: sample() + pyth.ones(2), ValueError, r"\(2, 2\) and \(2,\)"),
        (lambda: sample() + pyth.ones(2, 2).to_sparse(1), ValueError, "sparse dimensions"),
        (lambda: sample().add_(pyth.ones(2, 2)), TypeError, "result is dense"),
        (lambda: sample().long().add_(sample()), TypeError, "cannot hold"),
        (lambda: sample() * pyth.ones(3), ValueError, "broadcast"),
        (lambda: 1 / sample(), NotImplementedError, "div"),
        (lambda: sample() ** 0, NotImplementedError, "positive"),
        (lambda: sample() @ pyth.ones(3, 2), ValueError, "cannot multiply"),
        (lambda: sample() @ pyth.ones(2, 2).double(), TypeError, "the same dtype"),
        (lambda: pyth.ones(2, 2).to_sparse(1) @ pyth.ones(2, 2), NotImplementedError, "dense dim"),
        (lambda: pyth.ones(2, 2).to_sparse(1).t(), NotImplementedError, "with a dense one"),
        (lambda: pyth.sparse.sum(sample(), 2), IndexError, "dimension"),
        (lambda: pyth.sparse.sum(sample(), [0, -2]), ValueError, "more than once"),
        (lambda: pyth.sparse.sum(pyth.ones(2)), TypeError, "expected a sparse"),
        (lambda: pyth.neg(sample(), out=pyth.empty(0)), TypeError, "out is dense"),
        (lambda: pyth.neg(pyth.ones(2), out=sample()), TypeError, "input is dense"),
        (lambda: sample().coalesce(out=sample()), TypeError, "coalesce: .*'out'"),
        (lambda: sample().t(1), TypeError, r"^t\b"),
        (lambda: sample()[2], IndexError, "out of bounds"),
        (lambda: sample()[:1], NotImplementedError, "to_dense"),
        (lambda: sample().exp(), NotImplementedError, "exp: .* to_dense"),
        (lambda: pyth.cat([sample()]), NotImplementedError, "cat: .* to_dense"),
        (lambda: np.asarray(sample()), (NotImplementedError, TypeError), "to_dense"),
        (lambda: memoryview(sample()), TypeError, "to_dense"),
        (lambda: pyth.ones(2)[sample().long()], (NotImplementedError, TypeError), "to_dense"),
    ],
)
def test_errors_say_what_is_wrong(call, error, words):
    with pytest.raises(error, match=words):
        call()


USES = [
    lambda s, dense: s.to_dense(),
    lambda s, dense: s.coalesce(),
    lambda s, dense: s + s,
    lambda s, dense: sample() + s,
    lambda s, dense: s * s,
    lambda s, dense: s * dense,
    lambda s, dense: dense.add_(s),
    lambda s, dense: s @ dense,
    lambda s, dense: dense @ s,
    lambda s, dense: s @ s,
    lambda s, dense: dense.addmm_(s, dense),
    lambda s, dense: dense.sparse_mask(s),
    lambda s, dense: s.sparse_mask(sample()),
    lambda s, dense: pyth.sparse.sum(s, 0),
    lambda s, dense: s[0],
    lambda s, dense: (-s.t().clone()).to_dense(),
    lambda s, dense: pickle.loads(pickle.dumps(s)).to_dense(),
]


@pytest.mark.parametrize("bad", [2, -1, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("dim", [0, 1])
def test_a_bad_index_raises_when_it_is_used(bad, dim):
    edited = sample().coalesce()
    edited.indices()[dim, 1] = bad
    parts = edited.indices(), edited.values(), (2, 2)
    tensors = edited, pyth._sparse_coo_tensor_unsafe(*parts), make(*parts, check_invariants=False)
    for tensor, use in itertools.product(tensors, USES):
        dense = pyth.ones(2, 2)
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            use(tensor, dense)
        assert dense.tolist() == [[1, 1], [1, 1]]


def test_reshaping_or_releasing_the_parts_does_not_reach_the_tensor():
    index, values = pyth.tensor([[0, 1]]), pyth.tensor([1.0, 2.0])
    made = make(index, values, is_coalesced=True)
    for part in (index, values, made.indices(), made.values(), made._indices(), made._values()):
        part.resize_(7, 9)
        part.release()
    assert made.to_dense().tolist() == [1, 2]


@pytest.mark.parametrize("part", ["_indices", "_values"])
def test_a_shrunken_storage_raises(part):
    made = sample()
    getattr(made, part)().storage().resize_(1)
    for use in (made.to_dense, made.coalesce, made.clone, lambda: made @ pyth.ones(2, 2)):
        with pytest.raises((RuntimeError, ValueError, IndexError), match="storage"):
            use()


def test_every_function_and_method_answers_or_raises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    members = [getattr(pyth, name) for name in pyth.__all__ if not name.startswith("set_")]
    functions = [member for member in members if not isinstance(member, type)]
    functions += [pyth.Tensor, pyth.FloatTensor, pyth.ByteTensor, pyth.FloatStorage]
    functions += [getattr(pyth.sparse, name) for name in pyth.sparse.__all__]
    functions += [getattr(pyth.linalg, name) for name in pyth.linalg.__all__]
    protocols = "__new__", "__deepcopy__"
    functions += [member for name, member in vars(pyth.Tensor).items() if name not in protocols]
    functions += [copy.copy, lambda x: copy.deepcopy(x), list, str, hash]
    sparse, dense = sample(), pyth.ones(2, 2)
    patterns = ["s", "ss", "sd", "ds", "s0", "l", "sdd", "dsd", "dds", "d0s", "s0d", "s00"]
    expected = TypeError, ValueError, IndexError, RuntimeError, BufferError
    for function, pattern in itertools.product(filter(callable, functions), patterns):
        made = {"s": sparse.clone(), "d": dense.clone(), "0": 0, "l": [sparse.clone()]}
        if pattern[0] in "sd" or function not in list(vars(pyth.Tensor).values()):
            with contextlib.suppress(*expected):
                function(*(made[letter] for letter in pattern))


def test_every_property_answers_or_raises():
    names = [name for name, member in vars(pyth.Tensor).items() if not callable(member)]
    names.remove("__cuda_array_interface__")  # whose protocol is to raise AttributeError
    assert not hasattr(sample(), "__cuda_array_interface__")
    for name, value in itertools.product(names, [sample(), pyth.ones(2, 2), True, None]):
        made = sample()
        with contextlib.suppress(TypeError, NotImplementedError):
            getattr(made, name)
            try:
                setattr(made, name, value)
            except AttributeError as error:  # only Python's refusal of a read-only attribute
                assert re.search("not writable|read-only|no setter|can't set", str(error)), name
        assert made.detach().to_dense().tolist() == [[0, 4], [2, 0]]
