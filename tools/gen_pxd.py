"""Writes what extensions cimport: a .pxd and a header of checked wrappers for each part of TH."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from pathlib import Path

from build_th import ROOT
from th_headers import Function, Interface, Variable

NOTICE = "Generated from the TH headers when pyth was built."
SUPPORT = ROOT / "th" / "cython"
# A wrapper gives this on failure. Cython takes the GIL to check whenever it sees it, so it is not
# a common value such as -1.
RARE_NUMBER = -113
# Cython's refusal to call a value of this type shows the name.
UNTYPED = "_native_needs_a_typed_class_such_as_FloatTensor"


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


def forwarding(function: Function, owner: str = "") -> tuple[str, str, str]:
    """For C that passes a call on: its parameters, its first statements, and its arguments."""
    parameters = [parameter.named(f"a{i}") for i, parameter in enumerate(function.parameters)]
    arguments, prelude = [f"{owner}a{i}" for i in range(len(parameters))], ""
    if function.variadic:
        prelude = f"\n    PYTH_FORMAT(a{len(parameters) - 1});"
        parameters.append("...")
        arguments.insert(-1, '"%s"')
    return ", ".join(parameters) or "void", prelude, ", ".join(arguments)


def wrapper(function: Function, interface: Interface) -> str:
    """C for a function that calls `function` in a catch frame. The library is never linked."""
    name, returns = function.name, function.result != "void "
    result, failed, _ = failure_of(function, interface)
    fields = [parameter.named(f"a{i}") for i, parameter in enumerate(function.parameters)]
    values = [f"a{i}" for i in range(len(fields))]
    signature, prelude, arguments = forwarding(function, "call->")
    if returns:
        fields.append(f"{result}result")
    stores = "".join(f"\n    call.{value} = {value};" for value in values)
    return f"""
typedef struct {{ void *function; {"".join(f"{field}; " for field in fields)}}} pyth_call_{name};
static inline void pyth_body_{name}(void *context)
{{
    pyth_call_{name} *call = (pyth_call_{name} *)context;
    {"call->result = " if returns else ""}PYTH_AS({name}, call->function)({arguments});
}}
static inline {result}pyth_{name}({signature})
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


def stub(function: Function, number: int) -> str:
    """A definition that only the extension sees."""
    name = function.name
    signature, prelude, arguments = forwarding(function)
    return f"""
__asm__(".hidden {name}");
__attribute__((weak)) {function.result}({name})({signature})
{{{prelude}
    {"return " * (function.result != "void ")}PYTH_SYMBOL({name}, {number})({arguments});
}}"""


def symbols_header(interface: Interface) -> Iterator[str]:
    """Makes each name a look-up: by a macro, or by a stub where it is too late for one."""
    symbols: list[Function | Variable] = [*interface.functions, *interface.variables]
    yield f"/* {NOTICE} It is part of helper.h. */"
    yield f"enum {{ PYTH_SYMBOLS = {len(symbols)} }};"
    for number, symbol in enumerate(symbols):
        if isinstance(symbol, Function) and symbol.name in interface.taken_names:
            yield stub(symbol, number)
        else:
            yield f"#define {symbol.name} PYTH_SYMBOL({symbol.name}, {number})"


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


def defined_number(name: str) -> int:
    return int(re.findall(rf"#define {name} (\d+)", (SUPPORT / "capi.h").read_text())[0])


def symbol_count(interface: Interface) -> int:
    """It grows with whatever an extension can ask of pyth."""
    return len(interface.functions) + len(interface.variables) + defined_number("PYTH_ADDED_FIELDS")


def version_check(interface: Interface) -> str:
    """Cython fetches this class as an extension is imported, which lets pyth refuse it."""
    name = f"abi_{defined_number('PYTH_ABI_VERSION')}_with_{symbol_count(interface)}_symbols"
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


def base_class(name: str) -> str:
    """Cython would take `native` for a Python attribute. Subclasses do not inherit a property."""
    return f"""
{class_header(name)}
    @property
    cdef inline {UNTYPED} native(self) noexcept nogil:
        return 0
"""


def package_pxd(types: list[str]) -> str:
    support = [
        f'ctypedef int {UNTYPED} "int"',
        *(f'enum: _{kind} "PYTH_{kind}"' for kind in ("TENSOR", "STORAGE", "GENERATOR")),
        'void *_native "pyth_native"(void *owner, int kind, const char *type) except NULL nogil',
        'object _adopt "pyth_adopt"(void *native, int kind, const char *type)',
    ]
    parts = ["cimport cython\nfrom pyth.th cimport *\n\n", extern_block("capi.h", support, False)]
    for base in ("Storage", "Tensor"):
        parts.append(base_class(base))
        parts += [native_class(name + base, base, name) for name in types]
    return "".join([*parts, native_class("Generator", "")])


def files(interface: Interface) -> Iterator[tuple[str, str]]:
    """Each file's path in the package, and its text."""
    types = [name[2:-6] for name in interface.structs if name.endswith("Tensor")]
    parts: dict[str, list[Function]] = {part: [] for part in ["common", *types]}
    for function in interface.functions:
        typed = re.match(rf"TH({'|'.join(types)})[A-Z]", function.name)
        parts[typed[1] if typed else "common"].append(function)

    yield from ((f"include/pyth/{path.name}", path.read_text()) for path in SUPPORT.glob("*.h"))
    yield "include/pyth/symbols.h", "\n".join([*symbols_header(interface), ""])
    yield "extension.pxd", (SUPPORT / "extension.pxd").read_text()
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
