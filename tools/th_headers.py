"""Reads the declarations of the public headers, as the C preprocessor leaves them."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

from build_th import INCLUDE, default_compiler

EXPORTED = 'extern __attribute__((visibility("default"))) '


@dataclass
class Variable:
    """A C declarator, cut around its name: `void (*` `free` `)(void *block)`."""

    before: str
    name: str
    after: str = ""

    def named(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"


@dataclass
class Function:
    result: str
    name: str
    parameters: list[Variable]
    variadic: bool


@dataclass
class Interface:
    constants: list[str] = field(default_factory=list)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    typedefs: list[Variable] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    taken_names: set[str] = field(default_factory=set)  # of macros, or used in inline functions


def own_lines() -> Iterator[tuple[str, str]]:
    """The preprocessed lines that come from our headers, with their #defines, and their files."""
    command = [*default_compiler(), "-E", "-dD", "-x", "c", str(INCLUDE / "TH" / "TH.h")]
    file = ""
    for line in subprocess.check_output(command, text=True).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            file = marker[1]
        elif re.search(r"/TH/(generic/)?TH\w*\.h$", file):
            yield line, file


def split_outside_brackets(text: str, separator: str) -> Iterator[str]:
    depth = start = 0
    for place, character in enumerate(text + separator):
        depth += (character in "({") - (character in ")}")
        if character == separator and depth == 0:
            if piece := text[start:place].strip():
                yield piece
            start = place + 1


def parse_variable(text: str) -> Variable:
    text = re.sub(r"\bstruct ", "", text)
    match = re.fullmatch(r"(.*?\(\*)(\w+)(\).*)", text) or re.fullmatch(
        r"(.*?[ *])(\w+)((?:\[.*\])?)", text
    )
    if not match:
        raise ValueError(f"cannot read the declaration `{text}`; is a parameter unnamed?")
    before = match[1] if "*" in match[1] else match[1].removeprefix("const ")
    return Variable(before, match[2], match[3])


def parse_function(head: str, listed: str) -> Function:
    pieces = [piece for piece in split_outside_brackets(listed, ",") if piece != "void"]
    parameters = [parse_variable(piece) for piece in pieces if piece != "..."]
    declared = parse_variable(head)
    return Function(declared.before, declared.name, parameters, variadic="..." in pieces)


def add_statement(interface: Interface, text: str) -> None:
    if match := re.fullmatch(r"typedef struct \w+ (?:\{(.*)\} )?(\w+)", text):
        fields = split_outside_brackets(match[1] or "", ";")
        interface.structs[match[2]] = [parse_variable(field) for field in fields]
    elif text.startswith("typedef "):
        interface.typedefs.append(parse_variable(text.removeprefix("typedef ")))
    elif not text.startswith(EXPORTED):
        raise ValueError(f"cannot read the declaration `{text}`")
    elif match := re.fullmatch(r"([^(]*)\((.*)\)", text.removeprefix(EXPORTED)):
        interface.functions.append(parse_function(match[1].strip(), match[2]))
    else:
        interface.variables.append(parse_variable(text.removeprefix(EXPORTED)))


def read_interface() -> Interface:
    interface = Interface()
    code = []
    for line, file in own_lines():
        interface.taken_names.update(re.findall(r"^#define (\w+)", line))
        if re.search(r"(Walk|Apply)\.h$", file):  # these only serve C's macros
            if not line.startswith("#"):
                interface.taken_names.update(re.findall(r"\w+", line))
        elif constant := re.fullmatch(r"#define (\w+) (\d+|0x[0-9A-F]+U?)\s*", line):
            interface.constants.append(constant[1])
        elif not line.lstrip().startswith("#"):
            code.append(line)
    for statement in split_outside_brackets(" ".join(" ".join(code).split()), ";"):
        add_statement(interface, statement)
    return interface
