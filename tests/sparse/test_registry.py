"""The operator registry that sparse and quantized tensors share."""

import pickle

import pytest
from pyth._core.dispatch import declaration_of
from support import load_every_operation, run_python

import pyth
from pyth._core.declare import OPERATIONS

SAMPLES = {
    "sparse": lambda: pyth.eye(2).to_sparse(),
    "quantized": lambda: pyth.quantize_per_tensor(pyth.eye(2), 1.0, 0, pyth.qint8),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_registered_name_is_a_dispatched_operation(kind):
    registered = set(SAMPLES[kind]()._registry.implementations)
    load_every_operation()
    declared = map(declaration_of, OPERATIONS)
    dispatched = {found["name"] for found in declared if not found["composite"]}
    assert registered
    assert not registered - dispatched


@pytest.mark.parametrize(
    ("kind", "first_use"),
    [
        ("sparse", "pyth.sparse_coo_tensor([[0]], [1.0])"),
        ("sparse", "pyth.eye(2).to_sparse()"),
        ("sparse", "pyth.zeros(2, layout=pyth.sparse_coo)"),
        ("sparse", "pickle.load(open(pickled, 'rb'))"),
        ("sparse", "pyth.load(saved)['x']"),
        ("quantized", "pyth.quantize_per_tensor(pyth.eye(2), 1.0, 0, pyth.qint8)"),
        ("quantized", "pyth._empty_affine_quantized(2, dtype=pyth.qint8)"),
        ("quantized", "pickle.load(open(pickled, 'rb'))"),
        ("quantized", "pyth.load(saved)['x']"),
    ],
)
def test_the_first_tensor_finds_every_operation(kind, first_use, tmp_path):
    sample = SAMPLES[kind]()
    pickled, saved = tmp_path / "x.pickle", tmp_path / "x.pt"
    pickled.write_bytes(pickle.dumps(sample))
    pyth.save({"x": sample}, saved)
    found = run_python(f"""
        import importlib, pickle, pkgutil, sys, pyth
        assert "pyth._core.registry" not in sys.modules
        pickled, saved = {str(pickled)!r}, {str(saved)!r}
        implementations = {first_use}._registry.implementations
        at_first = set(implementations)
        for module in pkgutil.iter_modules(pyth._{kind}.__path__, "pyth._{kind}."):
            importlib.import_module(module.name)
        print(sorted(set(implementations) - at_first))
    """)
    assert found == "[]"


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("sparse", "sparse_mask"),
        ("sparse", "to"),
        ("sparse", "type_as"),
        ("quantized", "expand_as"),
        ("quantized", "reshape_as"),
        ("quantized", "view_as"),
    ],
)
def test_a_method_checks_that_self_is_a_tensor(kind, name):
    with pytest.raises(TypeError, match=f"{name}: self must be a tensor"):
        getattr(pyth.Tensor, name)([pyth.eye(2)], SAMPLES[kind]())
