"""What an extension can do with a tensor, and what it sees when TH refuses."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import counting, protected, resident_growth, run_python

import pyth


def test_an_adopted_view_shares_memory_and_outlives_its_source(probe):
    source = counting(4, 3)
    view = probe.rows(source, 1, 2)
    source[1, 0] = -1
    del source
    gc.collect()
    assert type(view) is pyth.FloatTensor
    assert view.tolist() == [[-1, 4, 5], [6, 7, 8]]
    assert probe.references(view) == (1, 1)


def test_c_code_is_never_given_read_only_memory(probe):
    tensor = pyth.from_numpy(protected(np.ones((2, 2), "float32")))
    for call in (
        lambda: probe.fields(tensor),
        lambda: probe.fields(tensor.view(pyth.int32).view(pyth.float32)),
        lambda: probe.is_resizable(tensor.storage()),
        lambda: probe.double_in_place(tensor),
    ):
        with pytest.raises(ValueError, match=r"read-only.* clone\(\)"):
            call()
    assert probe.fields(tensor.clone()) == ([2, 2], [2, 1], 0)


def test_struct_fields_are_readable(probe):
    assert probe.fields(counting(4, 3)[1:].t()) == ([3, 3], [1, 3], 3)
    assert probe.size_text(counting(4, 3)) == "[4 x 3]"
    assert probe.is_resizable(pyth.FloatStorage(2))


def test_shapes_that_torch7_lacks_look_legal_to_it(probe):
    assert probe.fields(pyth.tensor(1.0)) == ([1], [1], 0)
    assert probe.fields(pyth.FloatTensor(3, 0, 2)) == ([], [], 0)


def test_a_result_equal_to_the_failure_value_is_still_a_result(probe):
    assert probe.element(pyth.tensor([-113.0]), 0) == -113
    assert probe.half_element(pyth.tensor([0, 1.5]).half(), 1) == 1.5


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda p, t: p.rows(t, 3, 9), IndexError, "newNarrow: 9 slices from 3"),
        (lambda p, t: p.element(t, 4), IndexError, "get1d: index 4"),
        (lambda p, t: p.half_element(t.half(), 7), IndexError, "index 7"),
        (lambda p, t: p.allocate(1 << 58), MemoryError, "not enough memory"),
        (lambda p, t: p.allocate(1 << 62), OverflowError, "overflow"),
        (lambda p, t: p.from_failing_allocator(), MemoryError, "16 bytes"),
        (lambda p, t: p.add_square(t, t), ValueError, "addmm: the first factor must be 2D"),
        (lambda p, t: p.through_a_file(1, 2), ValueError, "read 0 blocks instead of 1"),
        (lambda p, t: p.complain(-3), ValueError, "-3% is negative"),
        (lambda p, t: p.complain(3), RuntimeError, "3% is too much"),
        (lambda p, t: p.adopt_null(), ValueError, "NULL"),
        (lambda p, t: p.rows(None, 0, 1), TypeError, "FloatTensor, got NoneType"),
        (lambda p, t: p.resize(None, 1), TypeError, "FloatStorage, got NoneType"),
        (lambda p, t: p.draw(None), TypeError, "Generator, got NoneType"),
        (lambda p, t: p.rows(t.double(), 0, 1), TypeError, "FloatTensor"),
        (lambda p, t: p.fields(type(t).__new__(type(t))), ValueError, "never constructed"),
    ],
)
def test_a_failure_is_an_exception_and_holds_nothing(probe, call, error, text):
    tensor = counting(4)
    with pytest.raises(error, match=text):
        call(probe, tensor)
    assert probe.references(tensor) == (1, 1)


def test_each_thread_gets_its_own_errors(probe):
    tensor = counting(4)

    def fail_often(count):
        for _ in range(2000):
            with pytest.raises(IndexError, match=f" {count} slices"):
                probe.rows(tensor, 0, count)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fail_often, range(10, 14)))


def test_an_error_stops_a_thread_that_python_did_not_start(probe, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    assert not probe.carries_on_after_an_error_on_a_foreign_thread(counting(4))
    assert [report.exc_type for report in reports] == [IndexError]


def test_a_cython_subclass_cannot_overlay_the_fields(probe):
    with pytest.raises(TypeError, match="cdef class"):
        probe.Overlaid(3)


def test_c_cannot_resize_exported_memory(probe):
    storage = pyth.FloatStorage(4)
    with memoryview(storage), pytest.raises(BufferError, match="in use"):
        probe.resize(storage, 9)
    probe.resize(storage, 9)
    assert len(storage) == 9


def test_a_tensor_that_outgrew_its_storage_is_not_handed_out(probe):
    tensor = counting(4)
    tensor.storage().resize_(2)
    with pytest.raises(ValueError, match="storage has 2"):
        probe.fields(tensor)


def test_misaligned_memory_is_not_handed_out(probe):
    memory = np.zeros(17, "uint8")
    tensor = pyth.FloatTensor(probe.storage_at(memory.ctypes.data + 1, 4))
    with pytest.raises(ValueError, match=r"misaligned.*clone"):
        probe.fields(tensor)
    with pytest.raises(ValueError, match=r"misaligned.*clone"):
        _ = tensor.cptr
    with pytest.raises(BufferError, match=r"misaligned.*clone"):
        tensor.__dlpack__()
    assert probe.fields(tensor.clone()) == ([4], [1], 0)


def test_the_library_s_variables_are_reachable(probe):
    assert probe.from_default_allocator(3).fill_(2).resize_(2).tolist() == [2, 2]


def test_maths_and_files_can_be_called(probe):
    out = pyth.FloatTensor()
    probe.add_square(out, counting(2, 2))
    assert out.tolist() == [[2, 4], [8, 14]]
    assert probe.log_sum(np.log([1, 2, 4])) == pytest.approx(np.log(7))
    assert probe.through_a_file(0.1, 0) == 0.1


def test_generators_cross_in_both_directions(probe):
    expected = np.random.RandomState(5).randint(0, 2**32, 2, dtype="uint32").tolist()
    adopted = probe.seeded(5)
    assert adopted.stream == "torch7"
    assert probe.draw(adopted) == probe.draw(pyth.Generator().manual_seed(5)) == expected[0]
    assert pyth.DoubleTensor(1).uniform_(generator=adopted).item() == expected[1] / 2**32


def test_python_subclasses_are_accepted(probe):
    class Mine(pyth.FloatTensor):
        pass

    assert probe.element(Mine([1, 2]), 1) == 2
    assert probe.is_tensor(Mine()) and not probe.is_tensor(np.ones(1))


def test_typed_memoryviews_accept_strided_tensors(probe):
    tensor = counting(2, 4)
    probe.double_in_place(tensor.t()[::2])
    assert tensor.tolist() == [[0, 1, 4, 3], [8, 5, 12, 7]]


def test_an_extension_may_be_imported_before_pyth(probe):
    code = f"""
        import sys
        sys.path.insert(0, {str(Path(probe.__file__).parent)!r})
        import probe
        print(probe.allocate(3).shape)
    """
    assert run_python(code) == "pyth.Size([3])"


def test_an_extension_does_not_link_the_library(probe):
    needed = subprocess.check_output(["readelf", "--dynamic", probe.__file__], text=True)
    assert "Dynamic section" in needed
    assert "libTH" not in needed


def test_a_million_round_trips_leave_counts_and_memory_flat(probe):
    tensor = counting(4, 3)
    gc.collect()
    before = sys.getrefcount(tensor), sys.getrefcount(pyth.FloatTensor)
    assert resident_growth(lambda: probe.rows(tensor, 1, 2), 1_000_000) < 1 << 20
    assert (sys.getrefcount(tensor), sys.getrefcount(pyth.FloatTensor)) == before
    assert probe.references(tensor) == (1, 1)


def test_failures_leave_memory_flat(probe):
    tensor = counting(4, 3)

    def fail():
        with pytest.raises(IndexError):
            probe.rows(tensor, 1, 9)

    assert resident_growth(fail, 100_000) < 1 << 20
