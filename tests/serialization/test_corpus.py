"""Files against what Torch7 and PyTorch read in them."""

import gzip
import json
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pytest
from support.t7_bytes import loads

import pyth

DATA = Path(__file__).parent.parent / "data"
PUBLIC = DATA.parents[2] / "shared" / "legacy-files"
CAUSES = {
    "empty": "is empty",
    "html": "HTML page",
    "git-lfs-pointer": "Git LFS pointer",
    "plain-text": "plain text",
    "truncated": "truncated at byte 159",
}

FACTS = {DATA / "files" / k: v for k, v in json.loads((DATA / "files.json").read_text()).items()}
if PUBLIC.exists():
    everything = json.loads((PUBLIC / "expected.json").read_text())
    FACTS |= {PUBLIC / k: v for k, v in everything.items() if k.startswith("public/")}


def files_with(fact):
    paths = [path for path, facts in FACTS.items() if fact in facts]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@pytest.mark.skipif(not PUBLIC.exists(), reason="the files from public repositories are absent")
def test_the_public_files_take_part():
    assert len(FACTS) == 93


def distinct(entries):
    return {(entry["dtype"], tuple(entry["shape"]), entry["sha256"]) for entry in entries}


@files_with("tensors")
def test_tensors(path, listing):
    found, facts = listing(path), FACTS[path]
    assert (found["format"], found["objects"]) == (facts["format"], facts.get("objects", 1))
    assert distinct(found["tensors"]) == distinct(facts["tensors"])
    assert distinct(found["storages"]) == distinct(facts.get("storages", []))


@files_with("tensors")
def test_every_way_of_reading_agrees(path, tmp_path):
    def values(objects):
        found = pyth.state_dict(objects).items()
        return [(name, t.shape, t.double().contiguous().numpy().tobytes()) for name, t in found]

    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    (tmp_path / "later").write_bytes(b"abc" + path.read_bytes())
    expected = values(pyth.load_all(path, mmap=True))
    assert values(pyth.load_all(str(path))) == expected
    with gzip.open(tmp_path / "packed") as packed, open(tmp_path / "later", "rb") as later:
        assert values(pyth.load_all(packed, mmap=True)) == expected
        later.read(3)
        assert values(pyth.load_all(later, mmap=True)) == expected
        assert later.read() == b""


@files_with("tensors")
def test_the_tree_is_printable(path, command):
    done = command("inspect", path)
    assert done.error is None
    assert FACTS[path]["format"] in done.out
    assert all(line.isprintable() for line in done.out.split("\n"))


@files_with("error")
def test_refusals_name_the_cause(path, command):
    cause = CAUSES[FACTS[path]["error"]]
    with pytest.raises(pyth.FormatError, match=cause):
        pyth.load(path)
    assert cause in command("inspect", path).error


class Outline:
    """The notation of the expected facts: keys sorted, `&n` for an object and `*n` for it again."""

    def __init__(self):
        self.numbers = {}

    def of(self, value):
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, (int, float)):
            return f"{value:.17g}"
        if isinstance(value, str):
            data = value.encode("utf-8", "surrogateescape")
            plain = [chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\x{c:02x}" for c in data]
            return f'"{"".join(plain)}"'
        if id(value) in self.numbers:
            return f"*{self.numbers[id(value)]}"
        number = self.numbers[id(value)] = len(self.numbers) + 1
        return f"&{number} {self.body(value)}"

    def body(self, value):
        if isinstance(value, pyth.Tensor):
            return f"{type(value).__name__}({'x'.join(map(str, value.shape))})"
        if isinstance(value, pyth.Storage):
            return f"{type(value).__name__}({len(value)})"
        if isinstance(value, pyth.Generator):
            return f"torch.Generator(seed {value.initial_seed()})"
        if isinstance(value, pyth.Record) and value.name == "function":
            named = [up for up in value.fields if value.version != 8 or up["name"] != "_ENV"]
            held = [up["value"] for up in named] if value.version == 8 else named
            return f"function({', '.join(map(self.of, held))})"
        if isinstance(value, pyth.Record):
            return value.name + self.body(value.fields)
        pairs = value.items() if isinstance(value, Mapping) else enumerate(value, 1)
        ordered = sorted(pairs, key=lambda pair: self.rank(pair[0]))
        return "{" + ", ".join(f"{self.of(k)}: {self.of(v)}" for k, v in ordered) + "}"

    @staticmethod
    def rank(key):
        if isinstance(key, str):
            return 2, key.encode("utf-8", "surrogateescape")
        return (int(not isinstance(key, bool)), key) if isinstance(key, (int, float)) else (3, 0)


@files_with("outline")
def test_object_graph(path, tmp_path):
    objects = pyth.load_all(path)
    assert " ; ".join(map(Outline().of, objects)) == FACTS[path]["outline"]
    for options in ({"format": "t7"}, {"text": True}, {}):
        pyth.save(objects, tmp_path / "again", **options)
        assert (
            " ; ".join(map(Outline().of, pyth.load(tmp_path / "again"))) == FACTS[path]["outline"]
        )


@pytest.mark.parametrize(
    "kind", ["byte", "char", "short", "int", "long", "half", "float", "double"]
)
def test_save_writes_the_bytes_that_torch7_wrote(kind, made, tmp_path):
    pyth.save(pyth.load(made / f"tensor_{kind}.t7"), tmp_path / "again.t7")
    assert (tmp_path / "again.t7").read_bytes() == (made / f"tensor_{kind}.t7").read_bytes()


@pytest.mark.parametrize("name", ["strings_ascii", "nonfinite_ascii", "empty_ascii"])
def test_save_writes_the_text_that_torch7_wrote(name, made, tmp_path):
    pyth.save(pyth.load(made / f"{name}.t7"), tmp_path / "again", text=True)
    assert (tmp_path / "again").read_bytes() == (made / f"{name}.t7").read_bytes()


def test_views_share_as_they_did(made):
    for mmap in (False, True):
        for name in ("shared_storage.t7", "views_zip.pt", "views_legacy.pt"):
            tensors = pyth.state_dict(pyth.load(made / name, mmap=mmap)).values()
            assert len({t.storage() for t in tensors}) < len(
                {(t.shape, t.data_ptr()) for t in tensors}
            )


def test_a_generator_resumes(made):
    data = (made / "generator.t7").read_bytes()
    start = data.index(b"torch.Generator") + len("torch.Generator")
    generator, _ = pyth.load(made / "generator.t7")
    assert generator.stream == "torch7"
    assert bytes(generator.get_state().tolist())[:5044] == data[start : start + 5044]

    # The same state as 32-bit machines hold it, without padding and with.
    state = struct.unpack_from("<Qii625Q3di", data, start)
    for padding in (b"", bytes(4)):
        narrow = struct.pack("<Iii625I3di", *state) + padding
        again, after = loads(data[:start] + narrow + data[start + 5048 :])
        assert (again.get_state().tolist(), after) == (generator.get_state().tolist(), "after")


@pytest.mark.skipif(not PUBLIC.exists(), reason="the files from public repositories are absent")
def test_torchscript_of_2019():
    path = PUBLIC / "public" / "tchrs_foo_2019.pt"
    expected = struct.unpack("<f", zipfile.ZipFile(path).read("foo/tensors/0"))
    assert {k: v.tolist() for k, v in pyth.state_dict(pyth.load(path)).items()} == {
        "value": list(expected)
    }
