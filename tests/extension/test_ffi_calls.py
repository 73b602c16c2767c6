"""Old C files, called through pyth.ffi."""

import ctypes
import gc
from pathlib import Path

import cffi
import numpy as np
import pytest
from support import counting, geometry, protected, resident_growth

import pyth


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield lambda **options: pyth.ffi.load(
            headers=["layers.h"],
            sources=["layers.c"],
            relative_to=Path(__file__).with_name("old_c"),
            define_macros=[("STEP", 3)],
            extra_compile_args=["-std=c99", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas"],
            **options,
        )


@pytest.fixture(scope="module")
def lib(load):
    return load()


@pytest.fixture(params=["pyth", "torch"])
def either(request):
    return pyth if request.param == "pyth" else request.getfixturevalue("torch")


def references(struct):
    return ctypes.c_int.from_address(struct).value


def storage_references(tensor):
    gc.collect()
    return references(ctypes.c_void_p.from_address(tensor.cptr + 24).value + 16)


def test_only_what_the_headers_declare_and_can_be_called_is_offered(lib):
    assert {"scale", "poke", "last_Float", "last_Double", "THRandom_random"} <= set(vars(lib))
    assert not {"commented_out", "twice", "log_line", "scale_cuda", "puts"} & set(vars(lib))
    assert "long rows(THFloatTensor *x)" in repr(lib.rows)


def test_strided_tensors_are_read_and_written_in_place(lib, either):
    x, table = either.arange(6.0).view(2, 3), either.zeros(3, 4)
    assert lib.scale(table[:, ::2], x.t(), 2) == 1
    assert table.tolist() == [[0, 0, 6, 0], [2, 0, 8, 0], [4, 0, 10, 0]]
    assert lib.total(x[:, 1]) == 5
    assert lib.last_Double(x[1].double()) == lib.last_Float(x[1]) == 5
    assert lib.same(x, x) is True and lib.same(x, table) is False


def test_arrays_and_subclasses_are_tensors_too(lib):
    class Mine(pyth.Tensor):
        pass

    array = np.zeros(2, "float32")
    lib.scale(array, Mine([1, 2]), 3)
    assert array.tolist() == [3, 6]


def test_shapes_that_torch7_lacks_are_kept(lib, either):
    out = either.tensor(0.0)
    lib.scale(out, either.tensor(4.0), 2)
    assert (out.shape, out.item()) == ((), 8)
    for shape in (0,), (0, 4), (3, 0, 2):
        empty, out = either.zeros(shape), either.zeros(shape)
        assert lib.rows(empty) == lib.total(empty) == 0
        lib.scale(out, empty, 2)
        assert out.shape == empty.shape == shape
        with pytest.raises((IndexError, ValueError), match="last_Float"):
            lib.last_Float(empty)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (), (2,), (5, 5)])
def test_an_output_is_resized(lib, shape):
    out = pyth.zeros(shape)
    lib.scale(out, counting(2, 3), 2)
    assert out.tolist() == [[0, 2, 4], [6, 8, 10]]
    lib.resize(out, 0)
    assert out.shape == (0,)


@pytest.mark.parametrize("shape", [(0,), (2,), (2, 2), (9,)])
def test_a_pytorch_output_cannot_be_resized(lib, torch, shape):
    out = torch.zeros(shape)
    with pytest.raises(ValueError, match="resize: cannot resize"):
        lib.resize(out, 4)
    assert out.shape == shape


def test_an_exported_output_cannot_move(lib):
    out = pyth.zeros(2)
    with memoryview(out), pytest.raises(BufferError, match="in use"):
        lib.resize(out, 1000)
    assert out.tolist() == [0, 0]


@pytest.mark.parametrize("release_gil", [False, True])
@pytest.mark.parametrize(
    ("how", "text"), [(0, "gave up"), (1, "how != 1"), (2, "dimension"), (3, r"exit\(-1\)")]
)
def test_an_error_stops_the_c_code_and_keeps_the_shape(load, how, text, release_gil):
    x = counting(3)
    with pytest.raises((RuntimeError, IndexError), match=f"resize_then_fail: .*{text}"):
        load(release_gil=release_gil).resize_then_fail(x, how)
    assert x.tolist() == [-1, 1, 2]


def test_a_failed_check_is_a_value_error(lib):
    out = counting(2)
    with pytest.raises(ValueError, match="scale: a factor of 0"):
        lib.scale(out, counting(5), 0)
    assert out.tolist() == [0, 1]


def test_the_gil_is_held_unless_released(load, lib):
    address = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p).value
    check = cffi.FFI().cast("int (*)(void)", address)
    assert (lib.holds_the_gil(check), load(release_gil=True).holds_the_gil(check)) == (1, 0)


def outgrown():
    tensor = counting(4)
    tensor.storage().resize_(2)
    return tensor


class OnAGpu:
    device = "cuda:0"
    __dlpack__ = None

    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: None, TypeError, "expected a FloatTensor, got NoneType"),
        (lambda: [1.0], TypeError, "got list"),
        (lambda: pyth.FloatStorage(2), TypeError, "got FloatStorage"),
        (lambda: pyth.ones(2).double(), TypeError, r"float32\), got pyth.float64"),
        (lambda: pyth.ones(2).cfloat(), TypeError, r"float32\), got pyth.complex64"),
        (lambda: np.ones(2, "uint32"), TypeError, r"float32\), got pyth.uint32"),
        (lambda: np.ones(2, "int32"), TypeError, "got pyth.int32"),
        (lambda: pyth.eye(2).to_sparse(), TypeError, "sparse"),
        (lambda: pyth.quantize_per_tensor(pyth.ones(2), 1, 0, pyth.qint8), TypeError, "qint8"),
        (pyth.undefined, ValueError, "undefined"),
        (outgrown, ValueError, "storage has 2"),
        (OnAGpu, TypeError, "cuda:0; call cpu"),
        (lambda: pyth.from_numpy(protected(np.ones(2, "float32"))), ValueError, "read-only"),
        (lambda: protected(np.ones(2, "float32")), ValueError, "read-only"),
        (lambda: np.zeros(9, "uint8")[1:].view("float32"), BufferError, "misaligned; pass a copy"),
        (lambda: np.ones(2, "float32")[::-1], BufferError, "negative"),
    ],
)
def test_what_c_cannot_take_is_refused_before_the_call(lib, make, error, text):
    out = counting(2)
    with pytest.raises(error, match=f"scale: argument 2: .*{text}"):
        lib.scale(out, make(), 2)
    assert out.tolist() == [0, 1]


def test_pytorch_s_unusual_tensors_are_refused(lib, torch):
    for tensor in torch.eye(2).to_sparse(), torch.ones(2, device="meta"), torch.ones(2).long():
        with pytest.raises((TypeError, ValueError, BufferError), match="total: argument 1"):
            lib.total(tensor)


def test_a_storage_that_shrinks_while_arguments_are_read_is_detected(lib):
    x = counting(4)

    class Shrinking:
        def __index__(self):
            x.storage().resize_(1)
            return 3

    with pytest.raises(ValueError, match="storage has 1"):
        lib.poke(x, Shrinking(), 1)


def test_numbers_strings_structs_and_pointers_cross(lib):
    assert (lib.pick(0, "één", b"two"), lib.pick(1, "one", b"two")) == ("één", "two")
    assert lib.pick(0, cffi.FFI().NULL, "two") is None
    widened = lib.widen([1, 5], np.int8(2), cffi.FFI().new("int *", 10))
    assert lib.widen([0, 0], 0, [4]).high == 4
    assert lib.pick(0, lib.pick(0, b"caf\xe9", ""), "") == lib.pick(0, Path("caf\udce9"), "")
    assert (widened.low, widened.high, lib.step()) == (-1, 17, 3)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "text"),
    [
        ("poke", (pyth.ones(1), 0), TypeError, "expected 3 arguments, got 2"),
        ("poke", (pyth.ones(1), 0.5, 1), TypeError, "argument 2"),
        ("poke", (pyth.ones(1), pyth.tensor(0.5), 1), TypeError, "argument 2"),
        ("poke", (pyth.ones(1), 1 << 70, 1), OverflowError, "argument 2"),
        ("poke", (pyth.ones(1), 0, "1"), TypeError, "argument 3"),
        ("pick", (0, None, ""), TypeError, "argument 2"),
        ("pick", (0, "a\0b", ""), ValueError, "null"),
        ("widen", ([0, 0], 0, None), TypeError, "argument 3"),
        ("grow", (pyth.LongStorage(1), 1), TypeError, "expected a FloatStorage"),
        ("grow", (pyth.ones(1), 1), TypeError, "expected a FloatStorage"),
        ("THRandom_random", (None,), TypeError, "Generator"),
    ],
)
def test_other_bad_arguments_are_refused(lib, name, arguments, error, text):
    with pytest.raises(error, match=f"{name}: .*{text}"):
        getattr(lib, name)(*arguments)


def test_storages_and_generators_cross(lib):
    storage = pyth.FloatStorage()
    assert lib.grow(storage, 3) is storage and storage.tolist() == [0, 3, 6]
    expected = np.random.RandomState(5).randint(0, 2**32, 2, dtype="uint32").tolist()
    for generator in lib.seeded(5), pyth.Generator().manual_seed(5):
        assert [lib.THRandom_random(generator) for _ in range(2)] == expected


def test_a_new_struct_becomes_a_tensor_that_owns_it(lib, either):
    x = either.arange(4.0)
    part = lib.THFloatTensor_newNarrow(x, 0, 1, 2)
    x[1] = -1
    del x
    gc.collect()
    assert (type(part), part.tolist()) == (pyth.FloatTensor, [-1, 2])
    assert (part.use_count(), storage_references(part)) == (1, 1)


def test_a_returned_argument_is_that_object_whether_retained_or_not(lib, either):
    x = either.ones(2, 3)
    assert lib.itself(x) is x and lib.THFloatTensor_newContiguous(x) is x
    assert geometry(lib.THFloatTensor_newContiguous(x.t())) == ((3, 2), (2, 1), 0)


def test_no_result_gains_or_loses_a_reference(lib):
    x = counting(3)
    lib.itself(x), lib.THFloatTensor_newContiguous(x)
    for call in lib.THFloatTensor_storage, lib.retained_storage:
        assert call(x) is x.storage()
        assert storage_references(x) == 1
    assert lib.share_and_lend(pyth.ones(1), x) is x.storage()
    assert storage_references(x) == 1


def test_calls_and_failures_leave_memory_flat(lib):
    x = counting(1000)

    def work():
        lib.scale(pyth.FloatTensor(), x, 2)
        with pytest.raises(ValueError):
            lib.scale(pyth.FloatTensor(), x, 0)

    assert resident_growth(work, 3000) < 1 << 19


def saving(library, x):
    """A loss that saves `x`, and the weights whose gradient is `x`."""
    weights = library.ones(x.shape, requires_grad=True)
    return (weights * x).sum(), weights


CHANGED = "saved|modified by an inplace"


def test_a_write_through_a_raw_pointer_fails_the_backward_pass(lib, either):
    for write in lambda x: lib.poke(x, 1, 9), lambda x: lib.poke(x[::2], 1, 9):
        x = either.zeros(3)
        loss, _ = saving(either, x[1:2])
        write(x)
        with pytest.raises(RuntimeError, match=CHANGED):
            loss.backward()


def test_so_does_one_before_an_error(lib, either):
    x = either.ones(3)
    loss, _ = saving(either, x)
    with pytest.raises(RuntimeError, match="gave up"):
        lib.resize_then_fail(x, 0)
    with pytest.raises(RuntimeError, match=CHANGED):
        loss.backward()


def test_so_does_one_to_a_storage_or_past_a_resized_view(lib):
    for write in lambda x: lib.grow(x.storage(), 4), lambda x: lib.resize(x[:0], 4):
        x = counting(4)
        loss, _ = saving(pyth, x[2:])
        write(x)
        with pytest.raises(RuntimeError, match="saved"):
            loss.backward()


def test_reading_a_saved_tensor_is_no_write(lib, either):
    x = either.tensor([2.0, float("nan")])
    loss, weights = saving(either, x)
    lib.scale(either.zeros(2), x, 2)
    loss.backward()
    np.testing.assert_array_equal(weights.grad.numpy(), [2, np.nan])


@pytest.mark.parametrize("detect_writes", [False, True])
def test_making_a_view_of_a_saved_tensor_is_no_write(load, detect_writes):
    x, out, lib = counting(4), pyth.FloatTensor(), load(detect_writes=detect_writes)
    loss, weights = saving(pyth, x)
    lib.share_and_lend(out, x[1:])
    assert out.tolist() == [1, 2, 3]
    loss.backward()
    assert weights.grad.tolist() == [0, 1, 2, 3]


def test_without_detection_a_write_is_declared(load, either):
    x, lib = either.ones(3), load(detect_writes=False)
    loss, weights = saving(either, x)
    lib.poke(x, 0, 9)
    loss.backward(retain_graph=True)
    assert weights.grad.tolist() == [9, 1, 1]
    pyth.extension.declare_write(x)
    with pytest.raises(RuntimeError, match=CHANGED):
        loss.backward()


def test_a_tensor_that_requires_gradients_is_taken_only_outside_the_record(lib, either):
    class Triple(either.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            out = either.empty_like(x)
            lib.scale(out, x, 3)
            return out

        @staticmethod
        def backward(ctx, grad):
            return Triple.forward(ctx, grad)

    w = either.tensor([1.0, 2.0], requires_grad=True)
    loss = (Triple.apply(w) * w).sum()
    with pytest.raises(RuntimeError, match="total: argument 1 requires gradients"):
        lib.total(w)
    with pytest.raises(RuntimeError, match="declare_write: this tensor requires gradients"):
        pyth.extension.declare_write(w)
    assert lib.total(w.detach()) == 3
    loss.backward()
    assert w.grad.tolist() == [6, 12]
