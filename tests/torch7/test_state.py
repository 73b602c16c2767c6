"""Recurrent state between calls, and the example that samples text."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from abi.toolchain import output_of
from support.torch7 import assert_agrees, case, moved

import pyth
from pyth.torch7 import carry_state, reset_state, to_module

ROOT = Path(__file__).parents[2]
SHAKESPEARE = ROOT.parent / "shared" / "legacy-files" / "public" / "torchrnn_shakespeare.t7"
# Each with its dimension of time.
SEQUENCES = {
    **dict.fromkeys(["LSTM", "VanillaRNN", "LanguageModel lstm", "SeqGRU batchfirst"], 1),
    **dict.fromkeys(["SeqLSTM", "SeqLSTM maskzero", "SeqLSTMP", "Sequencer LSTM tensor"], 0),
    "Sequencer GRU maskZero": 0,
}


@pytest.mark.parametrize(("name", "dim"), SEQUENCES.items())
def test_a_sequence_in_two_calls(name, dim, library):
    recording = case(name)
    module, x = to_module(recording["module"], library=library), moved(recording["input"], library)
    carry_state(module)
    for _ in range(2):
        parts = [module(part) for part in x.split([2, x.shape[dim] - 2], dim)]
        assert_agrees(library.cat(parts, dim), recording["output"])
        for part in parts:
            part.sum().backward()  # each has a graph of its own
        reset_state(module)
    module(x)
    carry_state(module, False)
    for _ in range(2):
        assert_agrees(module(x), recording["output"])


@pytest.mark.parametrize("name", ["SeqLSTM", "Sequencer LSTM tensor"])
@pytest.mark.parametrize("mode", ["neither", "eval", "train", "both"])
@pytest.mark.parametrize("training", [False, True])
def test_the_file_says_whether_state_is_carried(name, mode, training):
    recording = copy.deepcopy(case(name))
    recording["module"]["_remember"] = mode
    module = to_module(recording["module"]).train(training)
    first, second = module(recording["input"]), module(recording["input"])
    assert first.equal(second) != (mode in ("both", "train" if training else "eval"))


@pytest.mark.parametrize(
    "name", ["Sequencer FastLSTM table batch", "Sequencer Recurrent (float64)"]
)
def test_a_cell_alone_takes_one_step_a_call(name, library):
    recording = case(name)
    cell = to_module(recording["module"].module, library=library)
    assert_agrees([cell(x) for x in moved(recording["input"], library)], recording["output"])
    assert not any(x.requires_grad for x in cell.state)


@pytest.mark.parametrize(("name", "dim"), [("LSTM", 0), ("Sequencer LSTM tensor", 1)])
def test_another_batch_size_needs_a_reset(name, dim, library):
    recording = case(name)
    module, x = to_module(recording["module"], library=library), moved(recording["input"], library)
    carry_state(module)
    module(x)
    with pytest.raises(ValueError, match=r"batch of shape \(2,\), but got \(1,\).*reset_state"):
        module(x.narrow(dim, 0, 1))
    reset_state(module)
    assert_agrees(module(x.narrow(dim, 0, 1)), recording["output"].narrow(dim, 0, 1))


@pytest.mark.parametrize("name", ["Sequencer LSTM tensor", "encoder-decoder with unpooling batch"])
def test_threads_share_a_module(name):
    recording, interval = case(name), sys.getswitchinterval()
    module, x = to_module(recording["module"]), recording["input"]
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(module, [x, -x] * 30))
    finally:
        sys.setswitchinterval(interval)
    for result in results[::2]:
        assert_agrees(result, recording["output"])


@pytest.mark.parametrize(("name", "dim"), [("LSTM", 1), ("Sequencer LSTM tensor", 0)])
def test_state_follows_a_cast(name, dim, library):
    recording = case(name)
    module, x = to_module(recording["module"], library=library), moved(recording["input"], library)
    carry_state(module)
    first, rest = x.split([2, x.shape[dim] - 2], dim)
    parts = [module(first), module.double()(rest.double()).float()]
    assert_agrees(library.cat(parts, dim), recording["output"])


def test_state_belongs_to_modules():
    with pytest.raises(TypeError, match="expected a module from to_module, got Record"):
        reset_state(case("LSTM")["module"])


def sampled(path, *options):
    return output_of(sys.executable, ROOT / "examples" / "torch_rnn.py", path, *options)


@pytest.mark.parametrize("name", ["LanguageModel lstm", "LanguageModel rnn batchnorm dropout"])
def test_the_example_takes_the_likeliest_token(name, tmp_path):
    recording = case(name)
    pyth.save({"model": recording["module"]}, tmp_path / "cv.t7")
    tokens = recording["module"].idx_to_token
    start = "".join(tokens[i - 1] for i in recording["input"][0].tolist())
    found = sampled(tmp_path / "cv.t7", "--start", start, "--length", "9", "--temperature", "0")
    assert found.strip()[:-8] == start + tokens[int(recording["output"][0, -1].argmax())]


def test_the_example_splits_and_joins_bytes_and_escapes_control_codes(tmp_path):
    record = copy.deepcopy(case("LanguageModel lstm")["module"])
    record.idx_to_token[:3] = "\udcc3", "\udca9", "\x1b"
    pyth.save({"model": record}, tmp_path / "cv.t7")
    assert sampled(tmp_path / "cv.t7", "--start", "é\x1b", "--length", "0").strip() == "é\\x1b"


@pytest.mark.skipif(not SHAKESPEARE.exists(), reason="the public files are not beside the checkout")
def test_the_example_writes_verse():
    text = sampled(SHAKESPEARE, "--length", "2000")
    common = {"the", "and", "I", "to", "of", "you", "my", "a", "that", "in", "is", "not"}
    assert sum(word in common for word in text.split()) > len(text.split()) / 8
    assert sum(line.isupper() and line.endswith(":") for line in text.splitlines()) >= 5
