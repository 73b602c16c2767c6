"""`pyth inspect` and `pyth convert`."""

import io
import itertools
import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from support import child_environment, counting
from support.t7_bytes import instance, table

import pyth
from pyth._cli import terminal


def test_the_tree_shows_classes_fields_and_shapes(made, command):
    lines = command("inspect", made / "cuda_model.t7", "--fields").out.splitlines()
    assert lines[0].endswith("t7-binary, 2.37 kB, 16 tensors")
    assert lines[1] == "nn.Sequential"
    assert "    0: cudnn.SpatialConvolution" in lines
    assert "      weight: float32 tensor [2, 1, 3, 3], 72 B" in lines


def test_long_lists_are_cut_short(tmp_path, command, listing):
    lists = {"numbers": list(range(5000)), "tensors": [pyth.ones(1) for _ in range(5000)]}
    pyth.save({**lists, "words": {f"w{i}": i for i in range(5000)}}, tmp_path / "f")
    out = command("inspect", tmp_path / "f").out
    assert (out.count("5,000 in all"), len(out) < 2000) == (3, True)
    assert len(listing(tmp_path / "f")["tensors"]) == 5000


def test_a_long_graph_is_shown_by_its_shortest_paths(tmp_path, command, listing):
    layers = [pyth.Record("nn.Mul", {"weight": pyth.ones(1)}) for _ in range(6000)]
    nodes = [pyth.Record("nngraph.Node", {"data": {"module": layer}}) for layer in layers]
    for node, following in itertools.pairwise(nodes):
        node["children"] = [following]
    graph = pyth.Record("nn.gModule", {"innode": nodes[0], "modules": layers, "nodes": nodes})
    pyth.save(graph, tmp_path / "f")
    paths = [entry["path"] for entry in listing(tmp_path / "f")["tensors"]]
    assert paths == [f"modules.{place}.weight" for place in range(6000)]
    out = command("inspect", tmp_path / "f").out
    assert "module: nn.Mul, the same as modules.0\n" in out
    assert "    0: nn.Mul\n      weight: float32" in out


def test_records_that_share_their_fields_list_them_once(tmp_path, listing):
    fields = {"w": pyth.ones(1)}
    pyth.save([[fields], pyth.Record("a", fields), pyth.Record("b", fields)], tmp_path / "f")
    assert len(listing(tmp_path / "f")["tensors"]) == 1


def test_an_object_after_a_class_may_be_the_rest_of_its_body(tmp_path, monkeypatch, command):
    (tmp_path / "f").write_bytes(instance(1, "nn.Old", table(2) + table(3)))
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    assert "2 objects" in command("inspect", tmp_path / "f").out
    assert "'nn.Old' at byte 0 has a body of its own" in sys.stderr.getvalue()


def test_a_wrong_argument_is_one_printable_line(monkeypatch, command):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    assert command("inspect", "a", "\x1b[2J").error == 2
    assert sys.stderr.getvalue() == "pyth: unrecognized arguments: \\x1b[2J; see pyth --help\n"


def test_large_views_are_hashed_in_row_major_order(tmp_path, listing):
    import hashlib

    values = np.arange(6_000_000, dtype="float32").reshape(2, 1, 3_000_000)
    pyth.save([pyth.from_numpy(values), pyth.from_numpy(values.T)], tmp_path / "f")
    found = [entry["sha256"] for entry in listing(tmp_path / "f")["tensors"]]
    assert found == [hashlib.sha256(view.tobytes()).hexdigest() for view in (values, values.T)]


def test_control_characters_never_reach_the_terminal(tmp_path, command):
    evil = "\x1b[2J\x9b\r\u202e\udcff"
    path = tmp_path / "\x1b[31m"
    fields = {evil: pyth.ones(1), "s": evil, "gradInput": 0, f"grad{evil}": pyth.ones(1)}
    pyth.save({evil: pyth.Record(evil, fields)}, path)
    runs = [["inspect", path, flag] for flag in ("--json", "--sha256")]
    runs += [["convert", path, tmp_path / "out.npz"], ["inspect", tmp_path / "absent\x1b\n"]]
    for arguments in runs:
        done = command(*arguments)
        assert "x1b" in done.out + (done.error or "")
        assert done.out.replace("\n", "").isprintable()
        assert (done.error or "").isprintable()


@pytest.mark.parametrize("name", ["bad_truncated.t7", "absent", ""])
def test_a_failure_is_one_line(name, made):
    done = subprocess.run(
        [sys.executable, "-m", "pyth", "inspect", made / name],
        env=child_environment(),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith(f"pyth: {made / name}: ")


@pytest.mark.parametrize("suffix", [".safetensors", ".npz", ".t7", ".pt"])
def test_pytorch_loads_a_converted_state_dict(suffix, torch, tmp_path, command):
    def make():
        net = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 2), torch.nn.BatchNorm2d(3))
        return net.to(memory_format=torch.channels_last).bfloat16()

    source, target, out = make(), make(), tmp_path / f"out{suffix}"
    torch.save(source, tmp_path / "in.pt")
    assert "Wrote 7 tensors" in command("convert", tmp_path / "in.pt", out).out
    if suffix == ".safetensors":
        state = pytest.importorskip("safetensors.torch").load_file(out)
    elif suffix == ".pt":
        state = torch.load(out, weights_only=True)
    else:
        arrays = np.load(out) if suffix == ".npz" else pyth.load(out)
        state = {name: torch.tensor(np.asarray(array)) for name, array in arrays.items()}
    target.load_state_dict(state)
    torch.testing.assert_close(target.state_dict(), source.state_dict(), rtol=0, atol=0)
    assert out.stat().st_mode == (tmp_path / "in.pt").stat().st_mode


def test_convert_says_what_it_left_out(made, tmp_path, command):
    out = command("convert", made / "cuda_model.t7", tmp_path / "out.npz").out
    assert "Left out 10 tensors that are not parameters" in out
    assert "gradInput (4)" in out and "output (4)" in out
    assert len(np.load(tmp_path / "out.npz")) == 6


def test_types_that_a_format_lacks_are_named(torch, tmp_path, command):
    odd = {
        "z": torch.tensor([1j], dtype=torch.complex128),
        "ok": torch.ones(1),
        "none": torch.ones(0, 2),
    }
    torch.save(odd, tmp_path / "in.pt")
    assert (
        "1 tensor of complex128, which .t7 lacks: z"
        in command("convert", tmp_path / "in.pt", tmp_path / "a.t7").out
    )
    command("convert", tmp_path / "in.pt", tmp_path / "a.npz")
    assert {k: v.tolist() for k, v in np.load(tmp_path / "a.npz").items()} == {
        k: v.tolist() for k, v in odd.items()
    }


def test_t7_to_t7_keeps_every_object(made, tmp_path, command):
    command("convert", made / "several_objects.t7", tmp_path / "out.t7")
    assert (tmp_path / "out.t7").read_bytes() == (made / "several_objects.t7").read_bytes()


def test_awkward_names_stay_inside_the_archive(tmp_path, command):
    names = ["file", "../up", "/root", "a\0b", "__metadata__", "conv/w"]
    pyth.save({name: counting(place + 1) for place, name in enumerate(names)}, tmp_path / "f")
    assert (
        "3 tensors under an escaped name"
        in command("convert", tmp_path / "f", tmp_path / "f.npz").out
    )
    assert [len(array) for array in np.load(tmp_path / "f.npz").values()] == [1, 2, 3, 4, 5, 6]
    assert [name for name in zipfile.ZipFile(tmp_path / "f.npz").namelist() if "/" in name] == [
        "conv/w.npy"
    ]
    read = pytest.importorskip("safetensors.numpy").load_file
    command("convert", tmp_path / "f", tmp_path / "f.safetensors")
    assert sorted(map(len, read(tmp_path / "f.safetensors").values())) == [1, 2, 3, 4, 5, 6]


def test_convert_never_overwrites_unasked_or_in_vain(made, tmp_path, command):
    out = tmp_path / "out.npz"
    out.write_bytes(b"old")
    assert "use --force" in command("convert", made / "tensor_int.t7", out).error
    assert "truncated" in command("convert", made / "bad_truncated.t7", out, "--force").error
    assert "no tensors" in command("convert", made / "top_number.t7", out, "--force").error
    assert "must end in" in command("convert", made / "tensor_int.t7", tmp_path / "x.h5").error
    assert (os.listdir(tmp_path), out.read_bytes()) == (["out.npz"], b"old")
    assert command("convert", made / "tensor_int.t7", out, "--force").error is None
    assert np.load(out)["tensor"].shape == (2, 3)


def test_safetensors_needs_no_package(made, tmp_path, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert command("convert", made / "tensor_int.t7", tmp_path / "x.safetensors").error is None
    found = pyth.load(tmp_path / "x.safetensors")["tensor"]
    assert found.tolist() == pyth.load(made / "tensor_int.t7").tolist()


def test_convert_reports_each_change_for_torch7(tmp_path, command):
    tensors = {
        "mask": pyth.tensor([True, False]),
        "small": pyth.tensor([1.5]).bfloat16(),
        "steps": pyth.tensor(2),
        "none": pyth.zeros(3, 0),
    }
    pyth.save(tensors, tmp_path / "in.pt")
    out = command("convert", tmp_path / "in.pt", tmp_path / "out.net").out
    for change in ("bool as uint8", "bfloat16 as float32", "the size [1]", "the size [0]"):
        assert re.search(rf"Stored 1 tensor .*{re.escape(change)}\n", out)
    assert [(t.dtype, t.tolist()) for t in pyth.load(tmp_path / "out.net").values()] == [
        (pyth.uint8, [1, 0]),
        (pyth.float32, [1.5]),
        (pyth.int64, [2]),
        (pyth.float32, []),
    ]


@pytest.mark.filterwarnings("ignore")
def test_a_pt_target_keeps_every_kind_of_tensor(torch, tmp_path, command):
    dense = torch.arange(6.0).reshape(2, 3)
    kinds = (torch.bool, torch.bfloat16, torch.complex64, torch.uint16, torch.float8_e5m2)
    tensors = {str(kind): dense.to(kind).t() for kind in kinds}
    tensors["sparse"] = dense.to_sparse()
    tensors["quantized"] = torch.quantize_per_tensor(dense, 0.5, 1, torch.qint8)
    torch.save(tensors, tmp_path / "in.pt")
    assert "Stored" not in command("convert", tmp_path / "in.pt", tmp_path / "out.pth").out
    found = torch.load(tmp_path / "out.pth", weights_only=True)
    assert repr(found) == repr(tensors)


def test_convert_names_each_thing_that_it_leaves_out(torch, tmp_path, command):
    net = torch.nn.Linear(2, 2)
    for place in range(20):
        setattr(net, f"loose{place}", torch.ones(1))
    net.weight.note = "text"
    others = {"epoch": 3, "labels": np.array(["cat"]), "ghost": torch.empty(2, device="meta")}
    torch.save({"net": net, **others}, tmp_path / "in.pt")
    out = command("convert", tmp_path / "in.pt", tmp_path / "out.safetensors").out
    assert "Left out 1 tensor of the meta device, without data: ghost\n" in out
    for name in ("epoch", "labels", "weight.note", *(f"net.loose{place}" for place in range(20))):
        assert re.search(rf"Left out .*\b{name}\b", out)


@pytest.mark.filterwarnings("ignore")
def test_convert_reports_what_comes_apart(torch, tmp_path, command):
    tied, quantized = torch.ones(2), torch.quantize_per_tensor(torch.ones(1), 1, 0, torch.qint8)
    held = {"a": tied, "b": tied, "csr": torch.eye(2, 3).to_sparse_csr(), "act": "relu"}
    torch.save({"net": held, "q": quantized, "q.scale": torch.ones(1)}, tmp_path / "in.pt")
    out = command("convert", tmp_path / "in.pt", tmp_path / "out.npz").out
    for said in ("memory that was shared", "sparse_csr in parts", "name that was taken", "net.act"):
        assert said in out
    assert np.load(tmp_path / "out.npz")["net.csr.size"].tolist() == [2, 3]
    torch.save({"ghost": torch.empty(2, device="meta")}, tmp_path / "in.pt")
    assert "meta device" in command("convert", tmp_path / "in.pt", tmp_path / "none.pt").error


@pytest.mark.parametrize(("depth", "width"), [(49, 2), (1, 6000), (3000, 0)])
def test_the_tree_shows_every_layer(depth, width, tmp_path, command):
    net = pyth.Record("nn.Tanh")
    for _ in range(depth):
        layers = [pyth.Record("nn.ReLU", {"train": True}) for _ in range(width)]
        net = pyth.Record("nn.Sequential", {"modules": [*layers, net]})
    pyth.save(net, tmp_path / "f.t7")
    out = command("inspect", tmp_path / "f.t7").out
    counts = [out.count(f"nn.{name}\n") for name in ("Sequential", "ReLU", "Tanh")]
    assert counts == [depth, depth * width, 1]
    assert max(map(len, out.splitlines()[1:])) < 250


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(is_terminal, made, tmp_path, command, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    command("convert", made / "cuda_model.t7", tmp_path / "out.npz")
    assert ("writing" in screen.getvalue()) == is_terminal


@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
def test_convert_keeps_the_spaces_of_other_scripts(suffix, tmp_path, command):
    name = "cfg.a\u3000b\u00a0c\u200d"
    pyth.save({name: counting(2), "cfg": 7}, tmp_path / "in.pt")
    out = command("convert", tmp_path / "in.pt", tmp_path / f"out{suffix}").out
    assert list(pyth.load(tmp_path / f"out{suffix}")) == [name]
    assert "Left out whatever is not a tensor: cfg\n" in out
