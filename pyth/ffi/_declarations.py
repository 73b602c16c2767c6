"""Finds the prototypes in preprocessed headers, and writes an entry point for each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

TH_TYPE_NAMES = ("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double")
# The kind and the type name of each struct that has a Python class.
STRUCTS = {
    f"TH{name}{kind}": (kind, name) for name in TH_TYPE_NAMES for kind in ("Tensor", "Storage")
}
STRUCTS["THGenerator"] = ("Generator", "")

MARKER = re.compile(r'# \d+ "(.*)"(.*)')
TH_HEADER = re.compile(r"/TH/(generic/)?TH\w*\.h$")
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\s+|.""")
NOT_FOR_CFFI = {"extern", "__extension__", "__restrict", "__restrict__"}
TYPE = re.compile(r"typedef\b|[^=]*\{")
PROTOTYPE = re.compile(r"(?!typedef\b|_Static_assert\b)([\w\s*]+?)\b(\w+)\s*(\((?!\s*\*).*\))")


@dataclass
class Prototype:
    """Its entry point takes a struct of the arguments and the result, as a catch frame needs."""

    name: str
    text: str
    type: Any
    entry_point: str


def new_ffi() -> Any:
    try:
        import cffi
    except ModuleNotFoundError:
        raise ImportError(
            "pyth.ffi needs cffi, from pyth's `ffi` extra: pip install cffi", name="cffi"
        ) from None
    ffi = cffi.FFI()
    opaque = [*STRUCTS, "THAllocator", "THFile"]
    ffi.cdef("".join(f"typedef struct {name} {name};" for name in opaque))
    ffi.cdef("typedef struct THHalf { unsigned short x; } THHalf;")
    return ffi


def user_lines(preprocessed: str) -> Iterator[str]:
    """Those that come from neither TH's headers nor the system's."""
    system: set[str] = set()
    is_user = False
    for line in preprocessed.split("\n"):
        if marker := MARKER.match(line):
            # Flag 3 alone may only mean that a system header's macro was expanded here.
            if {"1", "3"} <= set(marker[2].split()):
                system.add(marker[1])
            is_user = marker[1] not in system and not TH_HEADER.search(marker[1])
        elif is_user and not line.lstrip().startswith("#"):
            yield line


def without_attributes(code: str) -> Iterator[str]:
    tokens = iter(TOKEN.findall(code))
    for token in tokens:
        if token in ("__attribute__", "__attribute"):
            depth = 0
            for skipped in tokens:
                depth += (skipped == "(") - (skipped == ")")
                if skipped == ")" and depth == 0:
                    break
        elif token not in NOT_FOR_CFFI:
            yield token


def statements(code: str) -> Iterator[str]:
    """The declarations at the top level. A function's definition gives its prototype."""
    text, depth, in_body = "", 0, False
    for token in without_attributes(code):
        in_body |= token == "{" and depth == 0 and text.rstrip().endswith(")")
        depth += (token == "{") - (token == "}")
        if depth == 0 and (in_body or token == ";"):
            yield " ".join(text.split())
            text, in_body = "", False
        elif not in_body:
            text += token


def entry_point(ffi: Any, name: str, function: Any) -> str:
    """Declare it to cffi, and return its C. There a pointer is void, since cffi drops `const`."""
    fields = {f"a{i}_": type for i, type in enumerate(function.args)}
    call = f"{name}({', '.join(f'frame_->{field}' for field in fields)})"
    fields["result_"] = ffi.typeof("int") if function.result.kind == "void" else function.result
    pointers = {field for field, type in fields.items() if type.kind in ("pointer", "function")}
    # TH's Char is a number, but cffi's char is a string.
    numbers = {ffi.typeof("char"): "signed char"}
    typed = {field: ffi.getctype(numbers.get(type, type), field) for field, type in fields.items()}
    ffi.cdef(f"struct pyth_{name} {{ {'; '.join(typed.values())}; }}; void pyth_{name}(void *);")
    members = "".join(f"void *{key}; " if key in pointers else f"{typed[key]}; " for key in typed)
    members = re.sub(r"_cffi_(float|double)_complex_t", r"\1 _Complex", members)
    if function.result.kind != "void":
        call = f"frame_->result_ = {'(void *)' * ('result_' in pointers)}{call}"
    return f"""
__attribute__((visibility("default"))) void pyth_{name}(void *context_)
{{
    __attribute__((unused)) struct {{ {members}}} *frame_ = context_;
    _Static_assert(sizeof *frame_ == {ffi.sizeof(f"struct pyth_{name}")}, "cffi misreads a type");
    {call};
}}
"""


def read(ffi: Any, preprocessed: str) -> list[Prototype]:
    """Variadic functions are left out, as nothing says what they take."""
    from cffi import CDefError, FFIError

    unreadable = CDefError, FFIError, NotImplementedError, TypeError
    found: dict[str, Prototype] = {}
    for text in statements(" ".join(user_lines(preprocessed))):
        match = PROTOTYPE.fullmatch(text)
        if not match and TYPE.match(text):
            # A type that cffi cannot read matters only if a prototype uses it.
            with suppress(*unreadable):
                ffi.cdef(f"{text};")
        elif match and match[2] not in found and not {"static", "inline"} & set(match[1].split()):
            result, name, parameters = match.groups()
            try:
                ffi.cdef(f"typedef {result}(*pyth_type_of_{name}){parameters};")
                function = ffi.typeof(f"pyth_type_of_{name}")
                if not re.search(r"\.\.\.\s*\)$", parameters):
                    found[name] = Prototype(name, text, function, entry_point(ffi, name, function))
            except unreadable as error:
                raise ValueError(f"ffi.load: cffi cannot read `{text}`: {error}") from None
    return list(found.values())
