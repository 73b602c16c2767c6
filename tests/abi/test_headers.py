"""Programs in C and C++ build and run with only the installed headers and library."""

import os
import shutil
from pathlib import Path

import pytest
from abi.toolchain import run_program

import pyth

needs_cpp = pytest.mark.skipif(
    "CXX" not in os.environ and not shutil.which("c++"), reason="no C++ compiler"
)
STANDARDS = ["c99", "c11", *(pytest.param(name, marks=needs_cpp) for name in ("c++11", "c++20"))]
HEADERS = sorted(
    path.name for path in Path(pyth.get_include()).glob("TH/*.h") if "Generate" not in path.name
)

CLIENT = """
#include <TH/TH.h>

#if !defined(USE_BLAS) || !defined(USE_LAPACK) || !defined(INT64_MAX)
#error "old code counts on these"
#endif

int main(void)
{
    THDoubleTensor *wide = THDoubleTensor_newWithSize2d(1, 1);
    THByteTensor *narrow = THByteTensor_newWithSize1d(1);
    THDoubleTensor_set2d(wide, 0, 0, 300.7);
    THByteTensor_copyDouble(narrow, wide);
    THArgCheck(wide->nDimension == 2, 1, "got %d dimensions", wide->nDimension);
    THAssert(wide->storage->allocator == &THDefaultAllocator);
    THAssertMsg(narrow->size[0] == 1, "a message without values");
    printf("%d %ld", THByteTensor_get1d(narrow, 0), THMax(THMin(3L, 5L), 2L));
    THFree(THAlloc(sizeof(int64_t)));
    THDoubleTensor_free(wide);
    THByteTensor_free(narrow);
    return 0;
}
"""


@pytest.mark.parametrize("standard", STANDARDS)
def test_a_client_compiles_links_and_runs(standard, tmp_path):
    assert run_program(tmp_path, CLIENT, standard) == "44 3"


FREEING = """
#include <TH/TH.h>

static int freed;
void(THFree)(void *ptr) { freed += ptr != NULL; }

inline void release(void *ptr) { THFree(ptr); }
#ifdef __cplusplus
template <int, int> void *nothing() { return NULL; }
void release_nothing() { ::THFree(nothing<1, 2>()); }
#endif

int main(void)
{
    long block[2], *TH_TENSOR_DIM_APPLY_counter = block; /* as in a client's own apply macro */
    THFree(TH_TENSOR_DIM_APPLY_counter);
    printf("%d", freed);
    return 0;
}
"""


@pytest.mark.parametrize("standard", STANDARDS)
def test_a_client_s_own_blocks_reach_the_function_that_frees_them(standard, tmp_path):
    assert run_program(tmp_path, FREEING, standard) == "1"


@pytest.mark.parametrize("header", HEADERS)
def test_header_stands_alone_and_can_be_included_twice(header, tmp_path):
    source = (
        f"#include <TH/{header}>\n" * 2
        + '#include <stdio.h>\nint main(void) { printf("built"); }\n'
    )
    assert run_program(tmp_path, source) == "built"


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("AllTypes", "Byte Char Short Int Long Float Double"),
        ("IntTypes", "Byte Char Short Int Long"),
        ("FloatTypes", "Float Double"),
        ("HalfType", "Half"),
    ],
)
def test_generator_header_makes_one_pass_per_type_and_cleans_up(header, names, tmp_path):
    source = f"""
        #ifndef TH_GENERIC_FILE
        #include <TH/TH.h>
        int main(void)
        {{
        #define TH_GENERIC_FILE "{tmp_path}/main.c"
        #include <TH/THGenerate{header}.h>
        }}
        #if defined(TH_GENERIC_FILE) || defined(real) || defined(Real) || defined(accreal)
        #error "a macro outlived its pass"
        #endif
        #else
        puts(TH_CONCAT_STRING_3(torch., Real, Tensor));
        #endif
    """
    expected = [f"torch.{name}Tensor" for name in names.split()]
    assert run_program(tmp_path, source).split() == expected
