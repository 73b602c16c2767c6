"""Reading .t7 files that are framed by hand."""

import copy
import io
import pickle
import struct

import numpy as np
import pytest
from support.t7_bytes import (
    dumps,
    float_storage,
    float_tensor,
    instance,
    ints,
    loads,
    longs,
    number,
    string,
    table,
)

import pyth


def test_keys_1_to_n_in_any_order_make_a_list():
    assert loads(table(1, number(2), string("b"), number(1), string("a"))) == ["a", "b"]
    assert loads(table(1, number(1), string("a"), number(3), string("c"))) == {1: "a", 3: "c"}
    assert loads(table(1, number(1), string("a"), number(1), string("b"))) == {1: "b"}
    assert loads(table(1)) == {}


def test_integers_are_ints():
    found = [loads(number(value)) for value in (3.0, -(2.0**53), 2.0**60, 0.5, -0.0)]
    assert [type(value) for value in found] == [int, int, float, float, float]


def test_true_stays_apart_from_1(made):
    keys = pyth.load(made / "keys_mixed.t7")
    assert len({id(keys[key]) for key in (True, 1, False, 0)}) == 4
    assert (keys[1.0] is keys[1], keys["1"], len(keys)) == (True, "str", 7)


def test_a_table_may_hold_itself_as_key_and_value():
    again = ints(3, 1)
    keyed, listed = (
        loads(table(1, again, again)),
        loads(table(1, number(1), table(2, number(1), again))),
    )
    assert keyed[keyed] is keyed
    assert listed[0][0] is listed
    for copied in (copy.deepcopy(keyed), pickle.loads(pickle.dumps(keyed))):
        assert copied[copied] is copied


def test_records_give_their_fields(made):
    layer = pyth.load(made / "class_versions.t7")["a"]
    assert (layer.name, layer.version, layer["name"]) == ("demo.Layer", 3, "x")
    assert layer.me is layer
    assert sorted(layer) == sorted(layer.keys()) == ["me", "name", "weight"]
    copied = pickle.loads(pickle.dumps(layer))
    assert (copied.me is copied, copied.weight.tolist()) == (True, layer.weight.tolist())
    with pytest.raises(AttributeError, match="no field 'bias'"):
        _ = layer.bias
    assert not hasattr(pyth.Record("x", {"__array__": 1}), "__array__")


def test_load_gives_the_first_of_several_objects_and_says_so(made):
    with pytest.warns(UserWarning, match="first of 4 objects"):
        assert pyth.load(made / "several_objects.t7")["epoch"] == 1


def test_bytes_after_the_object_are_reported():
    with pytest.warns(UserWarning, match="8 bytes follow"):
        assert loads(number(7) + b"leftover") == 7


VECTOR = float_tensor(3, [2], [1], 1, float_storage(4, [1, 2]))
OWN_BODIES = {
    "objects": (VECTOR + number(5), lambda file, _: [file.read_object(), file.read_object()]),
    "fields": (
        ints(77) + VECTOR + longs(5),
        lambda file, _: [
            (file.read_bytes(4) == ints(77)) and file.read_object(),
            file.read_number(pyth.int64),
        ],
    ),
}


@pytest.mark.parametrize(("body", "reader"), OWN_BODIES.values(), ids=OWN_BODIES)
def test_a_class_with_its_own_body_is_named_and_can_be_read(body, reader):
    data = table(1, string("m"), instance(2, "nn.Old", body), string("z"), number(9))
    with pytest.raises(pyth.FormatError, match=r"'nn\.Old' at byte 21 .*`readers`"):
        loads(data)
    found = loads(data, readers={"nn.Old": reader})
    assert (found["m"][0].tolist(), found["m"][1], found["z"]) == ([1, 2], 5, 9)


def test_a_reader_may_meet_a_table_that_is_still_open():
    data = table(1, number(1), instance(2, "nn.Old", ints(3, 1), version=4))
    found = loads(data, readers={"nn.Old": lambda file, version: {version: file.read_object()}})
    assert found[0][4] is found


@pytest.mark.parametrize("gpus", [b"", table(3, number(1), number(2))])
def test_a_data_parallel_table_may_list_its_gpus_first(gpus):
    body = gpus + table(4, string("dimension"), number(1))
    model = instance(2, "nn.DataParallelTable", body, version=3)
    found = loads(table(1, string("model"), model, string("epoch"), number(9)))
    for each in (found, loads(dumps(found))):
        assert (each["model"].fields, each["epoch"]) == ({"dimension": 1}, 9)
        assert each["model"].args == (([2],) if gpus else ())


def test_text_takes_cs_spellings_of_nan():
    assert all(np.isnan(loads(b"1\n%s\n" % word)) for word in (b"-nan", b"NAN", b"-nan(ind)"))
    with pytest.raises(pyth.FormatError, match="expected a number"):
        loads(b"1\n2(ind)\n")


def test_a_file_that_was_not_rewound_is_told_from_an_empty_one():
    file = io.BytesIO()
    pyth.save(1, file, format="t7")
    with pytest.raises(pyth.FormatError, match=r"from byte 12 on.*seek\(0\)"):
        pyth.load(file)


def test_text_survives_editors(made):
    data = (made / "types_ascii.t7").read_bytes()
    expected = {name: t.tolist() for name, t in pyth.state_dict(loads(data)).items()}
    for edited in (
        b"\xef\xbb\xbf" + data,
        data + b"\n\n",
        b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    ):
        assert {name: t.tolist() for name, t in pyth.state_dict(loads(edited)).items()} == expected


def test_text_keeps_every_digit_of_a_long():
    head = b"4\n1\n3\nV 1\n17\ntorch.LongStorage\n2\n"
    assert loads(head + b"%d %d\n" % (2**63 - 1, -(2**63))).tolist() == [2**63 - 1, -(2**63)]
    for bad in (b"%d" % 2**63, b"1.5", b"-"):
        with pytest.raises(pyth.FormatError, match="expected an integer of 8 bytes at byte 35"):
            loads(head + b"1 " + bad + b"\n")


@pytest.mark.parametrize("count", [9, 8191, 8193, 16_385, 100_001])
@pytest.mark.parametrize("mmap", [False, True])
def test_runs_cross_the_buffer_and_may_be_misaligned(count, mmap, tmp_path):
    values = np.arange(count, dtype="float32")
    parts = [float_storage(i + 2, values + i) for i in range(5)]
    data = table(1, *(item for i, part in enumerate(parts) for item in (string("k" * i), part)))
    (tmp_path / "f").write_bytes(data)
    found = pyth.load(tmp_path / "f", mmap=mmap)
    for i in range(5):
        np.testing.assert_array_equal(found["k" * i], values + i)
        found["k" * i].fill_(0)
    assert (tmp_path / "f").read_bytes() == data


def test_a_large_tensor_is_read_in_place(tmp_path):
    from support import run_python

    pyth.save(pyth.ones(50_000_000), tmp_path / "f")
    program = """
        import pyth
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        before = peak()
        assert pyth.load({!r}, mmap={})[-1].item() == 1
        print(peak() - before)
    """
    assert int(run_python(program.format(str(tmp_path / "f"), False))) < 220e6
    assert int(run_python(program.format(str(tmp_path / "f"), True))) < 20e6


def test_bad_arguments(made):
    with open(made / "top_number.t7") as text, pytest.raises(TypeError, match="'rb'"):
        pyth.load(text)
    with pytest.raises(TypeError, match="expected a path"):
        pyth.load(3)
    with pytest.raises(FileNotFoundError):
        pyth.load(made / "absent")
    assert pyth.load(made / "top_number.t7", map_location="cpu", weights_only=True) == 3.5


def test_opencl_tensors_are_floats():
    storage = instance(2, "torch.ClStorage", longs(2) + struct.pack("<2f", 1.5, -2))
    found = loads(instance(1, "torch.ClTensor", ints(1) + longs(2, 1, 1) + storage))
    assert (found.dtype, found.tolist()) == (pyth.float32, [1.5, -2])


def test_infinity_and_nan_as_windows_spells_them():
    words = b"1.#INF -1.#INF00 1.#QNAN -1.#IND 1.#SNAN0e+000 -nan(ind)"
    found = loads(b"4\r\n1\r\n3\r\nV 1\r\n18\r\ntorch.FloatStorage\r\n6\r\n" + words + b"\r\n")
    assert repr(found.tolist()) == "[inf, -inf, nan, nan, nan, nan]"
    assert loads(b"1\n-1.#INF\n") == float("-inf")
    with pytest.raises(pyth.FormatError, match="expected a number"):
        loads(b"1\n1.#INFO\n")
