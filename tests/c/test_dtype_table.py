"""A new row in the dtype table that needs new code fails to compile."""

import subprocess

import build_th
import pytest


@pytest.mark.parametrize(
    ("row", "header", "complaint"),
    [
        ('X(Int256, "int256", 99, 32, 255, TH_SIGNED, NULL)', "simd/dispatch.h", "the new size"),
        ('X(Float8, "float8", 99, 1, 3, TH_FLOATING, NULL)', "core/element.h", "needs conversions"),
        ('X(ComplexHalf, "complex32", 8, 4, 11, TH_COMPLEX, NULL)', "core/dtype.h", "needs a rule"),
    ],
)
def test_a_row_that_needs_new_code_fails_to_compile(row, header, complaint, tmp_path):
    table = (build_th.SOURCE / "core" / "dtype.h").read_text()
    (tmp_path / "core").mkdir()
    (tmp_path / "core" / "dtype.h").write_text(table.replace('"Zd")', f'"Zd") {row}'))
    (tmp_path / "main.c").write_text(f'#include "{header}"\n')
    includes = [f"-I{path}" for path in (tmp_path, build_th.SOURCE, build_th.INCLUDE)]
    command = [*build_th.default_compiler(), *build_th.FLAGS, *includes, "-fsyntax-only", "main.c"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert built.returncode != 0
    assert complaint in built.stderr
