"""Each folder uses only the layers beneath it, as docs/architecture.md lists them."""

import collections
import graphlib
import re
from pathlib import Path

import pytest
from abi.toolchain import output_of
from build_th import INCLUDE, ROOT, SOURCE

import pyth

PACKAGE = ROOT / "pyth"

# Lowest first.
C_LAYERS = ["base", "core", "simd", "ops", "cuda", "legacy"]
PYTHON_LAYERS = [
    *("_deferred", "_printed_name", "return_types"),
    *("_core", "_interop", "_autograd", "_printing", "_ops"),
    *(
        "autograd",
        *("_absent", "amp", "_settings"),
        "backends",
        "cuda",
        *("accelerator", "distributed", "jit", "mps", "random", "version", "xpu"),
        "fft",
        "linalg",
        "signal",
        "special",
        "th",
        "_quantized",
        "_sparse",
        "sparse",
    ),
    *("multiprocessing", "nn", "optim", "utils", "distributions", "testing"),
    *("_serialization", "torch7", "array_api", "extension", "ffi", "_cli", "__init__", "__main__"),
]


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
    assert {layer_of(name) for name in python_imports()} == set(PYTHON_LAYERS)


@pytest.mark.parametrize("layer", C_LAYERS)
def test_c_includes_nothing_above_its_layer(layer):
    beneath = set(C_LAYERS[: C_LAYERS.index(layer) + 1])
    for path in sources(SOURCE / layer, ".c", ".h", ".cuh"):
        headers = includes(path)
        assert engine_folders(headers) <= beneath, path
        assert not [name for name in headers if re.search(r"\.\.|^engine\.h|Python|capi", name)]


def test_no_c_family_includes_a_sibling_but_copy():
    def reached(path):
        for header in includes(path):
            if header.startswith("ops/") and header not in found:
                found.add(header)
                reached(SOURCE / header)

    for family in filter(Path.is_dir, (SOURCE / "ops").iterdir()):
        found = set()
        for path in sources(family, ".c", ".h"):
            reached(path)
        assert {header.split("/")[1] for header in found} <= {family.name, "copy", "backend.h"}


def test_no_folder_has_over_40_source_files():
    paths = [*sources(SOURCE / "ops", ".c", ".h"), *sources(PACKAGE, ".py", ".pyi")]
    paths += cython_sources()
    assert max(collections.Counter(path.parent for path in paths).values()) <= 40


def test_the_public_headers_include_nothing_private():
    for path in sources(INCLUDE, ".h"):
        assert not engine_folders(includes(path)), path
        assert not {"engine.h", "Python.h"} & set(includes(path)), path


def test_the_compiled_modules_never_reach_torch7s_rules():
    headers = includes(SOURCE / "engine.h")
    for path in cython_sources():
        headers += re.findall(r'extern from "(.+?)"', path.read_text()) + includes(path)
    assert {"core", "ops"} <= engine_folders(headers) <= set(C_LAYERS) - {"legacy"}
    modules = list(Path(pyth.__file__).parent.rglob("*.cpython-*.so"))
    called = output_of("readelf", "--dyn-syms", "--wide", *modules)
    assert set(re.findall(r" UND (th_|_?TH|legacy_)", called)) == {"th_"}


def cython_sources():
    """Without the declarations that the build writes for extensions."""
    found = sources(PACKAGE, ".pyx", ".pxd")
    return [path for path in found if path.parent not in (PACKAGE, PACKAGE / "th")]


def python_imports():
    """The modules that each one imports, inside functions too. Public names are everyone's."""
    texts = collections.defaultdict(str)
    for path in [*sources(PACKAGE, ".py"), *cython_sources()]:
        text = re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n|\n)*", "", path.read_text())
        texts[".".join(path.relative_to(PACKAGE).with_suffix("").parts)] += text
    imports = {}
    for name, text in texts.items():
        named = set(re.findall(r'(?m)(?:^ *c?import |__import__\(")pyth\.([\w.]+)', text))
        pattern = r"(?m)^ *from pyth\.?([\w.]*) c?import (\([^)]*\)|.*)"
        for module, members in re.findall(pattern, text):
            named.add(module)
            words = re.findall(r"\w+" if module else r"\b_\w+", members)
            named.update(f"{module}.{word}".lstrip(".") for word in words)
        imports[name] = named & texts.keys() - {name}
    return imports


def layer_of(module):
    return module.partition(".")[0]


def test_python_imports_nothing_above_its_layer():
    for module, imported in python_imports().items():
        beneath = PYTHON_LAYERS[: PYTHON_LAYERS.index(layer_of(module)) + 1]
        assert {layer_of(name) for name in imported} <= set(beneath), module


def test_no_python_family_imports_a_sibling():
    for module, imported in python_imports().items():
        if module.startswith("_ops."):
            families = {name.split(".")[1] for name in imported if name.startswith("_ops.")}
            assert families <= {module.split(".")[1], "bindings"}, module


def test_there_are_no_import_cycles():
    order = list(graphlib.TopologicalSorter(python_imports()).static_order())
    assert order.index("_core.engine") < order.index("_core.tensor") < order.index("_core.dispatch")
