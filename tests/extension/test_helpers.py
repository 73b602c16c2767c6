"""An extension's own C code, its kernels for every type, and its declared writes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    assert_same,
    child_environment,
    counting,
    every_type,
    noise,
    protected,
    run_python,
)

import pyth

HERE = Path(__file__).parent
either_gil = pytest.mark.parametrize("release_gil", [False, True])


@pytest.fixture(scope="module")
def helpers(build):
    sources = f"# distutils: sources = {HERE / 'helpers.c'}\n"
    return build("helpers", sources + (HERE / "helpers.pyx").read_text())


@either_gil
def test_a_helper_uses_the_apply_macros(helpers, release_gil):
    total = pyth.ones(3, 2)
    helpers.add_into(total, counting(2, 3).t(), 2, release_gil)
    assert total.tolist() == [[1, 7], [3, 9], [5, 11]]


@either_gil
def test_a_helper_stops_at_its_failed_check(helpers, release_gil):
    total = pyth.ones(3)
    with pytest.raises(ValueError, match="add_into: -1% is negative"):
        helpers.add_into(total, counting(3), -1, release_gil)
    with pytest.raises(RuntimeError, match=r"add_into: inconsistent .*\[3\] and \[4\]"):
        helpers.add_into(total, counting(4), 1, release_gil)
    assert total.tolist() == [1, 1, 1]


def test_a_guard_passes_arguments_and_results_on(helpers):
    assert [helpers.count_lines(counting(2, 3), dim) for dim in (0, 1)] == [3, 2]
    with pytest.raises(RuntimeError, match="count_lines: line 1 starts below 0"):
        helpers.count_lines(-counting(2, 3), 1)
    assert (len(helpers.pair()), helpers.absolute(-4)) == (2, 4)
    assert helpers.weigh() == sum(n * n for n in range(1, 17))


def test_helpers_need_no_link_no_import_order_and_no_gil(helpers):
    symbols = subprocess.check_output(["nm", "-D", helpers.__file__], text=True)
    assert "PyInit_helpers" in symbols and "TH" not in symbols
    code = f"""
        import sys
        sys.path.insert(0, {str(Path(helpers.__file__).parent)!r})
        import helpers, pyth
        t = pyth.tensor([1.0, 3.0, 2.0])
        helpers.fill_with_largest_on_a_thread(t)
        print(t.tolist())
    """
    assert run_python(code, timeout=60) == "[3.0, 3.0, 3.0]"


@pytest.fixture(params=["cython", "python"])
def declare(request, helpers):
    return helpers.declare if request.param == "cython" else pyth.extension.declare_write


def loss_that_saves(x):
    weights = pyth.ones(x.shape, requires_grad=True)
    return (weights * x).sum(), weights


def test_a_declared_write_fails_only_a_pass_that_saved_those_elements(declare):
    x = counting(2, 3)
    (left, _), (right, weights) = loss_that_saves(x[:, 0]), loss_that_saves(x[:, 2])
    declare(x[:, :2])
    with pytest.raises(RuntimeError, match="saved"):
        left.backward()
    right.backward()
    assert weights.grad.tolist() == [2, 5]

    loss, _ = loss_that_saves(x[1])
    declare(x.storage())
    with pytest.raises(RuntimeError, match="saved"):
        loss.backward()


def test_reading_through_native_is_no_write(helpers):
    x = counting(3)
    loss, weights = loss_that_saves(x)
    helpers.add_into(pyth.zeros(3), x, 1, False)
    loss.backward()
    assert weights.grad.tolist() == [0, 1, 2]


def test_a_write_that_would_escape_the_record_is_refused(declare):
    w = pyth.ones(3, requires_grad=True)
    for tensor in w, (w * 2)[1:]:
        with pytest.raises(RuntimeError, match="requires gradients"):
            declare(tensor)
    with pyth.no_grad():
        declare(w)


def test_only_dense_tensors_and_storages_can_be_declared(declare):
    for target, text in (None, "got NoneType"), (pyth.eye(2).to_sparse(), "sparse"):
        with pytest.raises(TypeError, match=text):
            declare(target)


@every_type
def test_one_kernel_serves_every_type_and_shape(helpers, name):
    values = noise(24, name).reshape(4, 6)
    for array in values, values.T[::2], values[1, 2, ...], values[:0].reshape(3, 0, 2):
        expected = np.maximum.accumulate(array.ravel()).reshape(array.shape)
        assert_same(helpers.running_maximum(pyth.from_numpy(array)), expected)


def test_a_kernel_takes_subclasses_options_and_any_memory(helpers, probe):
    class Plain(pyth.Tensor):
        pass

    class Typed(pyth.FloatTensor):
        pass

    values = np.array([1, 4, 2], "float32")
    memory = np.frombuffer(bytearray(b"." + values.tobytes()), "uint8")
    misaligned = pyth.FloatTensor(probe.storage_at(memory.ctypes.data + 1, 3))
    read_only, narrow = pyth.from_numpy(protected(values)), pyth.tensor(values).bfloat16()
    for x in Plain([1, 4, 2]), Typed([1, 4, 2]), misaligned, read_only, narrow:
        result = helpers.running_maximum(x, least=2)
        assert (result.dtype, result.tolist()) == (x.dtype, [2, 4, 4])
    assert helpers.running_maximum.__doc__ == "The largest so far."


def test_a_kernel_refuses_what_it_cannot_serve(helpers):
    for x, text in (None, "got NoneType"), (pyth.eye(2).to_sparse(), "dense"):
        with pytest.raises(TypeError, match=f"running_maximum: .*{text}"):
            helpers.running_maximum(x)
    for dtype in pyth.uint16, pyth.uint32, pyth.uint64, pyth.complex64, pyth.complex128:
        with pytest.raises(TypeError):
            helpers.running_maximum(pyth.ones(2, dtype=dtype))
    w = pyth.tensor([2.0, 1.0], requires_grad=True)
    with pytest.raises(RuntimeError, match="requires gradients"):
        helpers.running_maximum(w)
    with pyth.no_grad():
        assert helpers.running_maximum(w).tolist() == [2, 2]


@pytest.mark.parametrize("name", ["Tensor", "Storage"])
def test_native_on_a_class_with_no_element_type_does_not_compile(name, tmp_path):
    source = tmp_path / "untyped.pyx"
    source.write_text(f"from pyth cimport {name}\ndef f({name} x):\n    return x.native().size")
    command = [sys.executable, "-m", "cython", source]
    done = subprocess.run(command, env=child_environment(), capture_output=True, text=True)
    assert done.returncode != 0 and "needs_a_typed_class" in done.stderr
