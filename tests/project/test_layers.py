"""Each folder uses only the layers beneath it, as docs/architecture.md lists them."""

import graphlib
import re
from pathlib import Path

import pytest
from abi.toolchain import output_of
from build_th import INCLUDE, ROOT, SOURCE

import pyth

PACKAGE = ROOT / "pyth"

# Lowest first.
C_LAYERS = ["base", "core", "kernels", "ops", "cuda", "legacy"]
PYTHON_LAYERS = [
    *("return_types", "_core"),
    *("_absent", "_arguments", "_compact", "_dask", "_descriptors", "_numbers", "_paths"),
    *("_printing", "_sending"),
    *("_tables", "_pointwise", "_einsum", "_composites", "_print_options"),
    *("backends", "cuda", "fft", "th", "_autograd", "autograd", "_derivatives"),
    *("_linalg", "linalg", "_quantized", "_sparse", "sparse"),
    *("extension", "ffi", "_files", "_cli", "__init__", "__main__"),
]

# The classes are compiled, but these parts of them are plain Python, imported when first called.
CALLS_UPWARDS = {
    "_core/gradients.pyx": {"_autograd"},
    "_core/graph.pyx": {"_derivatives"},
    "_core/handles.pyx": {"_tables"},
    "_core/pickling.pyx": {"_dask", "_sending"},
    "_core/recording.pyx": {"_derivatives"},
    "_core/reducing.pyx": {"linalg"},
    "_core/requests.pyx": {"_sparse"},
    "_core/sharing.pyx": {"_descriptors"},
    "_core/sparse_methods.pyx": {"_sparse"},
    "_core/storage.pyx": {"_printing"},
    "_core/tensor.pyx": {"_printing"},
}


def sources(folder, *suffixes):
    found = [path for path in sorted(folder.rglob("*")) if path.suffix in suffixes]
    assert found
    return found


def includes(path):
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)


def engine_folders(headers):
    return {header.split("/")[0] for header in headers} & set(C_LAYERS)


def test_every_folder_has_a_layer():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == set(C_LAYERS)
    assert {layer_of(path) for path in python_sources()} == set(PYTHON_LAYERS)


@pytest.mark.parametrize("layer", C_LAYERS)
def test_c_includes_nothing_above_its_layer(layer):
    beneath = set(C_LAYERS[: C_LAYERS.index(layer) + 1])
    for path in sources(SOURCE / layer, ".c", ".h", ".cuh"):
        headers = includes(path)
        assert engine_folders(headers) <= beneath, path
        assert not [name for name in headers if re.search(r"\.\.|^engine\.h|Python|capi", name)]


def test_the_public_headers_include_nothing_private():
    for path in sources(INCLUDE, ".h"):
        assert not engine_folders(includes(path)), path
        assert not {"engine.h", "Python.h"} & set(includes(path)), path


def test_the_compiled_modules_never_reach_torch7s_rules():
    headers = includes(SOURCE / "engine.h")
    for path in sources(PACKAGE / "_core", ".pyx", ".pxd"):
        headers += re.findall(r'extern from "(.+?)"', path.read_text()) + includes(path)
    assert engine_folders(headers) == set(C_LAYERS) - {"legacy"}
    modules = sources(Path(pyth.__file__).parent / "_core", ".so")
    called = output_of("readelf", "--dyn-syms", "--wide", *modules)
    assert set(re.findall(r" UND (th_|_?TH|legacy_)", called)) == {"th_"}


def python_sources():
    return sources(PACKAGE, ".py") + sources(PACKAGE / "_core", ".pyx", ".pxd")


def layer_of(path):
    if path.name.startswith("t7_"):
        return "_files"  # the parser is in _core only because all that is compiled is there
    if path == PACKAGE / "_linalg" / "derivatives.py":
        return "linalg"  # formulas call the guarded functions, so that they have gradients too
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_layers(path):
    """Each with whether it is imported inside a block. `pyth` is everyone's, at run time."""
    text = path.read_text()
    pattern = r"^( *)(?:(?:from|c?import) pyth\.(\w+)|from pyth import (.+))"
    for indent, layer, names in re.findall(pattern, text, re.MULTILINE):
        for name in {layer, *re.findall(r"\w+", names)} & set(PYTHON_LAYERS):
            yield name, bool(indent)
    for name in re.findall(r'(?:__import__|import_module)\(f?"pyth\.(\w+)', text):
        yield name, True


def test_python_imports_nothing_above_its_layer_but_the_listed_parts():
    upwards = {}
    for path in python_sources():
        for layer, is_deferred in imported_layers(path):
            if PYTHON_LAYERS.index(layer) > PYTHON_LAYERS.index(layer_of(path)):
                assert is_deferred, f"{path} imports {layer} as it loads"
                upwards.setdefault(str(path.relative_to(PACKAGE)), set()).add(layer)
    assert upwards == CALLS_UPWARDS


def test_the_compiled_modules_cimport_in_no_circle():
    needs = {}
    for path in sources(PACKAGE / "_core", ".pyx", ".pxd"):
        found = re.findall(r"^from pyth\._core\.(\w+) cimport", path.read_text(), re.MULTILINE)
        needs.setdefault(path.stem, set()).update(found)
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("engine") < order.index("tensor") < order.index("dispatch")
