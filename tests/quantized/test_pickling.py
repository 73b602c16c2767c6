"""The stored format, which every later release must read."""

import copy
import pickle
from pathlib import Path

import pytest
from support import geometry, run_python
from support.quantized_cases import AXES, assert_equal, parameters, sample

import pyth

FIXTURE = Path(__file__).parent.parent / "data" / "pickles" / "quantized-format1.pickle"


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("protocol", [2, 5, None])
def test_round_trips_keep_views_shared(name, axis, protocol, torch):
    tensor = sample(pyth, name, axis)
    pair = [tensor, tensor[:, 1:]]
    whole, view = pickle.loads(pickle.dumps(pair, protocol)) if protocol else copy.deepcopy(pair)
    assert_equal(whole, sample(torch, name, axis))
    assert_equal(view, sample(torch, name, axis)[:, 1:])
    assert geometry(view) == geometry(pair[1])
    assert view.storage() is whole.storage() is not tensor.storage()


def test_format_1_stays_readable():
    """Never write this file again: a change that breaks the test breaks people's pickles."""
    found = pickle.loads(FIXTURE.read_bytes())
    assert found.pop("names") == [pyth.qint32, pyth.per_channel_affine]
    levels = [[0, 1, 2], [3, 4, 255]]
    assert {key: (t.dtype, t.int_repr().tolist(), *parameters(t)) for key, t in found.items()} == {
        "whole": (pyth.qint8, [[-128, 0, 5], [1, 2, 127]], 0.25, -3),
        "column": (pyth.qint8, [0, 2], 0.25, -3),
        "wide": (pyth.qint32, 2**31 - 1, 1e-3, 7),
        "channels": (pyth.quint8, levels, ("float64", [0.1, 0.2, 0.3]), ("int64", [1, 2, 3]), 1),
        "fractions": (pyth.quint8, levels, ("float32", [0.5, 2]), ("float32", [0.5, -1.5]), 0),
    }
    assert found["column"].storage() is found["whole"].storage()


def test_a_fresh_process_reads_it():
    code = f"import pickle; print(pickle.load(open({str(FIXTURE)!r}, 'rb'))['column'][1].item())"
    assert run_python(code) == "1.25"


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("upgrade", (2, pyth.ByteTensor(2), 1.0, 0)),
        ("0 to 255", (1, pyth.ByteTensor(2), 1.0, 256)),
        ("needs 2 scales", (1, pyth.ByteTensor(2), pyth.ones(3), pyth.ones(3), 0)),
        ("2 or 3 parameters", (1, pyth.ByteTensor(2), 1.0)),
    ],
)
def test_bad_pickles(words, arguments):
    with pytest.raises(ValueError, match=words):
        pyth._rebuild_quantized(*arguments)
