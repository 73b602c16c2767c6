"""A new row in the dtype table either works or fails to compile."""

import itertools
import subprocess

import build_th
import numpy as np
import pytest

UNSIGNED_ROWS = [
    'X(UInt16, "uint16", 27, 2, 16, TH_UNSIGNED, "H")',
    'X(UInt32, "uint32", 28, 4, 32, TH_UNSIGNED, "I")',
    'X(UInt64, "uint64", 29, 8, 64, TH_UNSIGNED, "L")',
]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = [*UNSIGNED, "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "float32", "float64"]
EDGES = [2**bits + near for bits in (7, 8, 15, 16, 31, 32, 63, 64) for near in (-1, 0)]
NUMBERS = [0, 1, 40000, 3 * 10**9, 2**63 + 2**40, *EDGES, *(-edge for edge in EDGES)]

# Each line of input names two dtypes and gives the bits of an element of the first.
PROGRAM = r"""
#include <stdio.h>
#include "core/element.h"

static th_dtype named(const char *name)
{
    th_dtype dtype = 0;
    while (strcmp(th_dtypes[dtype].name, name) != 0)
        dtype++;
    return dtype;
}

int main(void)
{
    char first[16], second[16];
    for (unsigned long bits; scanf("%15s %15s %lu", first, second, &bits) == 3;) {
        th_dtype from = named(first), to = named(second);
        unsigned long converted = 0;
        th_convert_element(to, &converted, from, &bits);
        printf("%lu %s %d\n", converted, th_dtypes[th_promote(from, to)].name,
               th_can_cast(from, to));
    }
}
"""


def compile_with(folder, rows, source, *flags, new_kind=""):
    """Compile against a copy of core/dtype.h that has more rows, and perhaps one more kind."""
    header = (build_th.SOURCE / "core" / "dtype.h").read_text()
    last_row_end = "TH_FLOATING, NULL)"
    assert header.count(last_row_end) == 1
    header = header.replace(last_row_end, " ".join([last_row_end, *rows]))
    (folder / "core").mkdir()
    (folder / "core" / "dtype.h").write_text(header.replace("} th_kind", f",{new_kind}}} th_kind"))
    (folder / "main.c").write_text(source)
    includes = [f"-I{path}" for path in (folder, build_th.SOURCE, build_th.INCLUDE)]
    command = [*build_th.default_compiler(), *build_th.FLAGS, *includes, "main.c", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unsigned")
    built = compile_with(folder, UNSIGNED_ROWS, PROGRAM, "-O1", "-Werror", "-lm")
    assert built.returncode == 0, built.stderr

    def answers(questions):
        text = "".join(f"{source} {target} {bits}\n" for source, target, bits in questions)
        printed = subprocess.check_output([folder / "a.out"], input=text, text=True, timeout=60)
        return dict(zip(questions, map(str.split, printed.splitlines()), strict=True))

    return answers


def bits_of(element):
    return int.from_bytes(element.tobytes(), "little")


def elements_of(name):
    if name in INTEGERS:
        return [np.dtype(name).type(n) for n in NUMBERS if fits(n, name)]
    if name in FLOATS:
        return [x for x in np.array([2.75, *map(float, NUMBERS)]).astype(name) if np.isfinite(x)]
    return [np.False_, np.True_]


def fits(integer, name):
    return np.iinfo(name).min <= integer <= np.iinfo(name).max


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("unsigned", UNSIGNED)
def test_unsigned_rows_convert_as_in_numpy(ask, unsigned):
    expected = {
        (source, target, bits_of(x)): bits_of(x.astype(target))
        for other in [*INTEGERS, *FLOATS, "bool"]
        for source, target in [(unsigned, other), (other, unsigned)]
        for x in elements_of(source)
        if source not in FLOATS or fits(int(x), target)  # NumPy leaves the rest undefined
    }
    assert {question: int(bits) for question, (bits, _, _) in ask(expected).items()} == expected


def test_integers_promote_as_in_numpy_and_cast_to_each_other(ask):
    questions = [(a, b, 0) for a, b in itertools.product(INTEGERS, repeat=2)]
    for (a, b, _), (_, promoted, can_cast) in ask(questions).items():
        assert (promoted, can_cast) == (np.promote_types(a, b).name, "1"), (a, b)


def test_unsigned_rows_rank_between_bool_and_the_floats(ask):
    for lower, higher in [
        *itertools.product(["bool"], UNSIGNED),
        *itertools.product(UNSIGNED, FLOATS),
    ]:
        upwards, downwards = ask([(lower, higher, 0), (higher, lower, 0)]).values()
        assert (upwards[1:], downwards[1:]) == ([higher, "1"], [higher, "0"])


@pytest.mark.parametrize(
    ("row", "header", "complaint"),
    [
        ('X(Int128, "int128", 99, 16, 127, TH_SIGNED, NULL)', "core/element.h", "in 64 bits"),
        ('X(Float8, "float8", 99, 1, 3, TH_FLOATING, NULL)', "core/element.h", "needs conversions"),
        ('X(Complex, "complex64", 9, 8, 24, TH_COMPLEX, NULL)', "core/element.h", "conversions"),
        ('X(Complex, "complex64", 9, 8, 24, TH_COMPLEX, NULL)', "core/dtype.h", "needs a rule"),
        (UNSIGNED_ROWS[0], "cuda/launch.h", "device/elements.cuh"),
    ],
)
def test_a_row_that_needs_new_code_fails_to_compile(row, header, complaint, tmp_path):
    source = f'#include "{header}"\n'
    built = compile_with(tmp_path, [row], source, "-fsyntax-only", new_kind="TH_COMPLEX")
    assert built.returncode != 0
    assert complaint in built.stderr


def test_an_element_holds_the_widest_row(tmp_path):
    row = 'X(Int128, "int128", 99, 16, 127, TH_SIGNED, NULL)'
    source = '#include "core/dtype.h"\n_Static_assert(sizeof(th_element) == 16, "");\n'
    built = compile_with(tmp_path, [row], source, "-fsyntax-only")
    assert built.returncode == 0, built.stderr
