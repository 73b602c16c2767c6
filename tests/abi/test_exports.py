"""The shared library can stand in for Torch7's."""

import re

from abi import reference
from abi.toolchain import output_of, symbol_table

import pyth


def exports():
    return symbol_table(pyth.get_library(), "--dynamic", "--defined-only")


def dynamic_entries(tag):
    section = output_of("readelf", "--dynamic", pyth.get_library())
    return re.findall(rf"\({tag}\).*\[(.*)\]", section)


def test_every_symbol_of_the_implemented_groups_is_exported_without_a_version():
    assert reference.symbols() - exports() == set()


def test_nothing_else_is_exported_but_the_engine():
    assert {name for name in exports() - reference.symbols() if not name.startswith("th_")} == set()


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
