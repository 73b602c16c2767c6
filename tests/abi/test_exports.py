"""The shared library can stand in for Torch7's."""

import re

from abi import reference
from abi.toolchain import output_of, symbol_table
from build_th import SOURCE

import pyth


def exports():
    return symbol_table(pyth.get_library(), "--dynamic", "--defined-only")


def dynamic_entries(tag):
    section = output_of("readelf", "--dynamic", pyth.get_library())
    return re.findall(rf"\({tag}\).*\[(.*)\]", section)


def test_every_symbol_is_exported_without_a_version():
    assert len(reference.symbols()) == 2348
    assert reference.symbols() - exports() == set()


def test_nothing_else_is_exported_but_the_engine():
    headers = "".join(path.read_text() for path in SOURCE.rglob("*.h"))
    engine = re.findall(r"^TH_ENGINE\b[^;]*?\b(th_\w+)[(;]", headers, re.MULTILINE)
    assert exports() - reference.symbols() == set(engine)


def test_the_table_of_signatures_covers_every_symbol():
    declared = {each.symbol for group in reference.GROUPS for each in reference.declarations(group)}
    assert declared == reference.symbols()


def test_the_soname_is_torch7s():
    assert dynamic_entries("SONAME") == [reference.LAYOUT["soname"]]


def test_only_the_c_runtime_is_needed():
    runtime = re.compile(r"lib(c|m|rt|dl|pthread)\.|ld-linux")
    needed = dynamic_entries("NEEDED")
    assert needed
    assert [name for name in needed if not runtime.match(name)] == []


def test_no_python_symbol_is_imported():
    imports = symbol_table(pyth.get_library(), "--dynamic", "--undefined-only")
    assert [name for name in imports if name.lstrip("_").startswith("Py")] == []
