"""Compiles and inspects programs as a user of the installed package would."""

import os
import shlex
import subprocess

import pyth

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def output_of(*command):
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def compiler_for(standard):
    name = os.environ.get("CXX", "c++") if "++" in standard else os.environ.get("CC", "cc")
    return shlex.split(name)


def run_program(folder, source, standard="c11"):
    """Build `source` against the installed headers and library alone, and give what it prints."""
    is_cpp = "++" in standard
    path, program = folder / ("main.cpp" if is_cpp else "main.c"), folder / "main"
    path.write_text(source)
    library = pyth.get_library()
    flags = [f"-std={standard}", *WARNINGS, f"-I{pyth.get_include()}"]
    linking = [library, f"-Wl,-rpath,{os.path.dirname(library)}"]
    output_of(*compiler_for(standard), *flags, path, *linking, "-o", program)
    return output_of(program)


def evaluate(folder, expressions):
    """The values of integer expressions, worked out by a C program that includes TH.h."""
    lines = "".join(f'printf("%ld\\n", (long)({expression}));\n' for expression in expressions)
    printed = run_program(folder, f"#include <TH/TH.h>\nint main(void) {{\n{lines}}}\n")
    return dict(zip(expressions, map(int, printed.split()), strict=True))


def has_type(expression, c_type):
    """A C expression that is 1 if the object or function `expression` is a `c_type`."""
    return f"_Generic(&{expression}, __typeof__({c_type}) *: 1, default: 0)"


def symbol_table(path, *options):
    listing = output_of("nm", "--portability", *options, path)
    return {line.split()[0] for line in listing.splitlines()}
