"""The generated .pxd files, against the library's exports and Torch7's layouts."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import LEGACY_NAMES, child_environment, counting

import pyth

DATA = Path(__file__).parent.parent / "data"
LAYOUT = json.loads((DATA / "layout.json").read_text())
TYPES = {name: legacy for name, legacy in LEGACY_NAMES.items() if name != "bool"}
DECLARATIONS = Path(pyth.__file__).parent / "th"


def declared_names(pattern='"pyth_(\\w+)"'):
    return [
        name
        for path in DECLARATIONS.glob("*.pxd")
        for name in re.findall(pattern, path.read_text())
    ]


def test_every_export_is_declared_once_and_nothing_else():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", pyth.get_library()], text=True)
    exported = re.findall(r" ((?!th_)_?TH\w+)$", listing, re.MULTILINE)
    assert len(exported) >= 2348
    assert sorted(declared_names()) == sorted(exported)


def struct_source():
    yield "def layouts():"
    yield from (f"    cdef {name} a_{name}" for name in LAYOUT["structs"])
    yield "    return {"
    for name, struct in LAYOUT["structs"].items():
        members = [f"a_{name}.{field['name']}" for field in struct["fields"]]
        places = [
            f"(<char *>&{member} - <char *>&a_{name}, sizeof({member}))" for member in members
        ]
        yield f"        {name!r}: (sizeof({name}), [{', '.join(places)}]),"
    yield "    }"
    yield "def constants():"
    yield f"    return {{{', '.join(f'{name!r}: {name}' for name in LAYOUT['constants'])}}}"


def typed_source():
    for name in TYPES.values():
        yield f"""
from pyth cimport {name}Storage, {name}Tensor
from pyth.th.{name} cimport *
def transposed_{name}({name}Tensor t):
    return {name}Tensor.adopt(TH{name}Tensor_newTranspose(t.native(), 0, 1))
def copied_{name}({name}Storage s):
    made = {name}Storage.adopt(TH{name}Storage_newWithSize(s.native().size))
    TH{name}Storage_copy(made.native(), s.native())
    return made
def beyond_{name}({name}Storage s):
    TH{name}Storage_get(s.native(), s.native().size)
"""


@pytest.fixture(scope="module")
def everything(build):
    return build("everything", "\n".join([*typed_source(), *struct_source()]))


def test_cython_sees_torch7_s_struct_layouts(everything):
    assert everything.layouts() == {
        name: (struct["sizeof"], [(field["offset"], field["size"]) for field in struct["fields"]])
        for name, struct in LAYOUT["structs"].items()
    }
    assert everything.constants() == LAYOUT["constants"]


@pytest.mark.parametrize(("name", "legacy"), TYPES.items())
def test_every_type_crosses_as_tensor_and_storage(everything, name, legacy):
    tensor = counting(2, 3, name=name)
    transposed = getattr(everything, f"transposed_{legacy}")(tensor)
    assert (transposed.dtype, transposed.tolist()) == (tensor.dtype, [[0, 3], [1, 4], [2, 5]])
    copied = getattr(everything, f"copied_{legacy}")(tensor.storage())
    assert (copied.dtype, copied.tolist()) == (tensor.dtype, [0, 1, 2, 3, 4, 5])
    with pytest.raises(IndexError, match="index 6"):
        getattr(everything, f"beyond_{legacy}")(tensor.storage())


def test_the_declarations_compile_as_cpp_without_the_classes(build):
    source = """# distutils: language = c++
from pyth.th.Long cimport THLongStorage_free, THLongStorage_newWithSize2
def pair():
    storage = THLongStorage_newWithSize2(4, 5)
    values = storage.data[0], storage.data[1]
    THLongStorage_free(storage)
    return values

cdef extern from *:
    '''
    #include <pyth/helper.h>
    static long checked(long n) { THArgCheck(n > 0, 1, "not %ld", n); return n; }
    PYTH_GUARD(long, checked, long)
    '''
    long guarded_checked(long n) except? 0
def checked(n):
    return guarded_checked(n)
"""
    module = build("in_cpp", source)
    assert (module.pair(), module.checked(3)) == ((4, 5), 3)
    with pytest.raises(ValueError, match="checked: not -3"):
        module.checked(-3)


def test_source_written_for_the_first_release_still_compiles(build):
    released = build("released", (DATA / "frozen" / "released.pyx").read_text())
    assert released.rows(counting(3, 1), 1, 2).tolist() == [[1], [2]]
    assert released.as_base_classes(counting(2), 5) == (2, [0, 1], [5])
    assert released.seeded(7).initial_seed() == 7


def version_check(name):
    return f"""
cdef extern from *:
    ctypedef class pyth._core.capi.{name} [object PyObject, check_size ignore]:
        pass
"""


def test_an_extension_built_for_the_first_release_is_accepted():
    from pyth._core import capi

    assert isinstance(capi.abi_1_with_1046_symbols, type)
    assert "pyth._core.capi.api_1" in repr(capi.api_1)
    assert len(declared_names(r"class pyth\._core\.capi\.(abi_1_with_\d+_symbols)")) == 1


def test_what_is_built_now_asks_for_more_than_the_first_release_had(tmp_path):
    """That release refuses an extension that asks for over 2,348 symbols. Its capsule had five
    fields, and each later one counts as a symbol."""
    header = Path(pyth.get_include(), "pyth", "capi.h").read_text()
    added = len(re.findall(r"^    \w+ \*?\(\*\w+\)\(", header, re.MULTILINE)) - 5
    assert added > 0
    source = tmp_path / "new.pyx"
    source.write_text("from pyth.extension cimport declare_write")
    subprocess.run([sys.executable, "-m", "cython", source], env=child_environment(), check=True)
    wanted = f'"abi_1_with_{len(declared_names()) + added}_symbols"'
    assert wanted in source.with_suffix(".c").read_text()


@pytest.mark.parametrize("name", ["abi_2_with_1046_symbols", "abi_1_with_99999_symbols"])
def test_an_extension_from_a_later_release_says_what_to_do(build, name):
    with pytest.raises(ImportError, match="upgrade pyth, or rebuild"):
        build(f"from_{name}", version_check(name))
