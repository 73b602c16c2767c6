"""Writes what extensions cimport: a .pxd and a header of checked wrappers for each part of TH."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from pathlib import Path

from build_th import ROOT
from th_headers import Function, Interface, Variable

NOTICE = "Generated from the TH headers when pyth was built."
SUPPORT_HEADER = ROOT / "th" / "cython" / "capi.h"
# A wrapper gives this on failure. Cython takes the GIL to check whenever it sees it, so it is not
# a common value such as -1.
RARE_NUMBER = -113


def failure_of(function: Function, interface: Interface) -> tuple[str, str, str]:
    """The wrapper's result type, its C value on failure, and how Cython should look for that."""
    result = function.result
    if result == "void ":
        return "int ", "-1", "except -1"
    if "*" in result:
        return result, "NULL", "except? NULL"
    if result.strip() in interface.structs:
        return result, "call.result", "except *"
    return result, f"({result.strip()}){RARE_NUMBER}", f"except? <{result.strip()}>{RARE_NUMBER}"


def wrapper(function: Function, interface: Interface) -> str:
    """C for a function that calls `function` in a catch frame. The library is never linked."""
    name, returns = function.name, function.result != "void "
    result, failed, _ = failure_of(function, interface)
    fields = [parameter.named(f"a{i}") for i, parameter in enumerate(function.parameters)]
    values = [f"a{i}" for i in range(len(fields))]
    signature, arguments, prelude = fields.copy(), [f"call->{value}" for value in values], ""
    if function.variadic:
        signature.append("...")
        arguments.insert(-1, '"%s"')
        prelude = f"\n    PYTH_FORMAT({values[-1]});"
    if returns:
        fields.append(f"{result}result")
    stores = "".join(f"\n    call.{value} = {value};" for value in values)
    return f"""
typedef struct {{ void *function; {"".join(f"{field}; " for field in fields)}}} pyth_call_{name};
static inline void pyth_body_{name}(void *context)
{{
    pyth_call_{name} *call = (pyth_call_{name} *)context;
    {"call->result = " if returns else ""}PYTH_AS({name}, call->function)({", ".join(arguments)});
}}
static inline {result}pyth_{name}({", ".join(signature) or "void"})
{{
    static void *found;
    pyth_call_{name} call;{prelude}
    memset(&call, 0, sizeof call);{stores}
    if (pyth_guard("{name}", &found, pyth_body_{name}, &call) != 0)
        return {failed};
    return {"call.result" if returns else "0"};
}}"""


def variable_wrapper(variable: Variable) -> str:
    name = variable.name
    return f'#define pyth_{name} (*(__typeof__({name}) *)pyth_address_of("{name}"))'


def in_cython(variable: Variable, c_name: str = "") -> str:
    name = variable.name
    if keyword.iskeyword(name):
        name += "_"
    text = variable.named(f'{name} "{c_name}"' if c_name else name)
    text = text.replace(" volatile", "").replace("(void)", "()")
    return f"{text} noexcept nogil" if text.endswith(")") else text


def declaration(function: Function, interface: Interface) -> str:
    result, _, check = failure_of(function, interface)
    parameters = [*map(in_cython, function.parameters), *["..."] * function.variadic]
    return f'{result}{function.name} "pyth_{function.name}"({", ".join(parameters)}) {check}'


def common_declarations(interface: Interface) -> Iterator[str]:
    yield from (f"enum: {name}" for name in interface.constants)
    yield from (f"ctypedef {in_cython(typedef)}" for typedef in interface.typedefs)
    for name, fields in interface.structs.items():
        yield f"ctypedef struct {name}:"
        yield from (f"    {line}" for line in [*map(in_cython, fields)] or ["pass"])
    yield from (in_cython(variable, f"pyth_{variable.name}") for variable in interface.variables)


def version_check(interface: Interface) -> str:
    """Cython fetches this class as an extension is imported, which lets pyth refuse it."""
    version = re.search(r"#define PYTH_ABI_VERSION (\d+)", SUPPORT_HEADER.read_text())
    assert version
    name = f"abi_{version[1]}_with_{interface.symbol_count}_symbols"
    return (
        f"ctypedef class pyth._core.capi.{name} [object PyObject, check_size ignore]:\n        pass"
    )


def extern_block(header: str, lines: list[str], nogil: bool = True) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f'cdef extern from "pyth/{header}"{" nogil" * nogil}:\n{body}\n'


def class_header(name: str, base: str = "") -> str:
    # Outside an `extern from` block, where Cython would leave the class's method table undeclared.
    layout = f"[object pyth_{name}_object, check_size ignore]"
    return f"cdef extern class pyth.{name}{f'({base})' if base else ''} {layout}:"


def native_class(name: str, base: str, element: str = "") -> str:
    """Final, since a Cython subclass would put its fields where pyth keeps its own."""
    struct, kind = f"TH{name}", f"_{(base or name).upper()}"
    return f"""
@cython.final
{class_header(name, base)}
    cdef inline {struct} *native(self) except NULL nogil:
        return <{struct} *>_native(<void *>self, {kind}, b"{element}")

    @staticmethod
    cdef inline {name} adopt({struct} *native):
        return <{name}>_adopt(native, {kind}, b"{element}")
"""


def package_pxd(types: list[str]) -> str:
    support = [
        *(f'enum: _{kind} "PYTH_{kind}"' for kind in ("TENSOR", "STORAGE", "GENERATOR")),
        'void *_native "pyth_native"(void *owner, int kind, const char *type) except NULL nogil',
        'object _adopt "pyth_adopt"(void *native, int kind, const char *type)',
    ]
    parts = ["cimport cython\nfrom pyth.th cimport *\n\n", extern_block("capi.h", support, False)]
    for base in ("Storage", "Tensor"):
        parts.append(f"\n{class_header(base)}\n    pass\n")
        parts += [native_class(name + base, base, name) for name in types]
    return "".join([*parts, native_class("Generator", "")])


def files(interface: Interface) -> Iterator[tuple[str, str]]:
    """Each file's path in the package, and its text."""
    types = [name[2:-6] for name in interface.structs if name.endswith("Tensor")]
    parts: dict[str, list[Function]] = {part: [] for part in ["common", *types]}
    for function in interface.functions:
        typed = re.match(rf"TH({'|'.join(types)})[A-Z]", function.name)
        parts[typed[1] if typed else "common"].append(function)

    yield "include/pyth/capi.h", SUPPORT_HEADER.read_text()
    yield "__init__.pxd", f"# {NOTICE}\n{package_pxd(types)}"
    for part, functions in parts.items():
        code = [wrapper(function, interface) for function in functions]
        lines = [declaration(function, interface) for function in functions]
        if part == "common":
            code += map(variable_wrapper, interface.variables)
            lines[:0] = common_declarations(interface)
            path, start = "__init__", extern_block("capi.h", [version_check(interface)], False)
        else:
            path, start = part, "from pyth.th cimport *\n\n"
        yield f"th/{path}.pxd", f"# {NOTICE}\n{start}{extern_block(f'{part}.h', lines)}"
        opening = [f"/* {NOTICE} */", "#pragma once", '#include "capi.h"']
        yield f"include/pyth/{part}.h", "\n".join([*opening, *code, ""])


def write_files(package: Path, interface: Interface) -> None:
    for name, text in files(interface):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
