"""Idioms of older programs that PyTorch still runs."""

import argparse

import pytest

import pyth


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "call",
    [
        "m.autograd.grad((x * y).sum(), y, None, True, True, only_inputs=True)[0] * y",
        "m.spmm(m.sparse.FloatTensor(m.tensor([[0], [1]]), m.ones(1), m.Size([2, 2])), y)",
    ],
)
def test_values_and_gradients(call, torch):
    def results(m):
        y = m.tensor([[1.0, 2], [4, 8]], requires_grad=True)
        result = eval(call, {"m": m, "x": y * 2, "y": y})
        return result.tolist(), m.autograd.grad(result.sum(), y)[0].tolist()

    assert results(pyth) == results(torch)


def test_parsed_arguments_are_saved_and_loaded(tmp_path, torch):
    saved = {"args": argparse.Namespace(lr=0.5, layers=[2, 3])}
    for writer, reader in (pyth, pyth), (pyth, torch), (torch, pyth):
        writer.save(saved, tmp_path / "a.pt", _use_new_zipfile_serialization=False)
        assert reader.load(tmp_path / "a.pt", weights_only=False) == saved
    assert type(pyth.load(tmp_path / "a.pt")["args"]) is pyth.Record
