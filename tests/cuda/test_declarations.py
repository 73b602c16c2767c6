"""th/src/cuda/nvidia.h against NVIDIA's own headers and libraries."""

import re
import subprocess
from pathlib import Path

import pytest

HEADER = Path(__file__).parents[2] / "th/src/cuda/nvidia.h"

CHECK = """
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>
#include <string_view>
#include <type_traits>

// We take a handle as a pointer to void, and an enumeration as an int.
template <class T> struct Plain { using Type = std::conditional_t<std::is_enum_v<T>, int, T>; };
template <class T> struct Plain<const T> { using Type = const typename Plain<T>::Type; };
template <class T> struct Plain<T *> {
    using Type = std::conditional_t<std::is_class_v<T>, void, typename Plain<T>::Type> *;
};
template <class Result, class... Parameters> struct Plain<Result(Parameters...)> {
    using Type = typename Plain<Result>::Type(typename Plain<Parameters>::Type...);
};

#include HEADER

#define TEXT(name) #name
#define SAME_FUNCTION(Result, name, suffix, ...) \\
    static_assert(std::is_same_v<Plain<decltype(name)>::Type, Result(__VA_ARGS__)>, #name); \\
    static_assert(std::string_view(TEXT(name)) == #name #suffix, #name);
#define SAME_CONSTANT(name, value) static_assert(name == value, #name);

TH_DRIVER_FUNCTIONS(SAME_FUNCTION)
TH_NVRTC_FUNCTIONS(SAME_FUNCTION)
TH_CUBLAS_FUNCTIONS(SAME_FUNCTION)
TH_CUDNN_FUNCTIONS(SAME_FUNCTION)
TH_NVIDIA_CONSTANTS(SAME_CONSTANT)
static_assert(!(CUDA_SUCCESS || NVRTC_SUCCESS || CUBLAS_STATUS_SUCCESS || CUDNN_STATUS_SUCCESS));
"""


def complaints(header, includes):
    command = [
        "g++",
        "-std=c++17",
        "-fsyntax-only",
        f'-DHEADER="{header}"',
        *includes,
        "-xc++",
        "-",
    ]
    done = subprocess.run(command, input=CHECK, capture_output=True, text=True, timeout=120)
    return done.stderr if done.returncode else ""


def test_types_symbols_and_constants_are_those_of_the_headers(includes):
    assert complaints(HEADER, includes) == ""


def test_that_check_sees_a_wrong_type_symbol_or_constant(includes, tmp_path):
    text = HEADER.read_text().replace("cuInit, , unsigned", "cuInit, , long")
    text = text.replace("cuMemFree, _v2", "cuMemFree, ").replace(
        "CUDA_R_16BF, 14", "CUDA_R_16BF, 1"
    )
    (tmp_path / "wrong.h").write_text(text)
    failed = re.findall(
        r"static assertion failed: (\w+)", complaints(tmp_path / "wrong.h", includes)
    )
    assert failed == ["cuInit", "cuMemFree", "CUDA_R_16BF"]


@pytest.mark.parametrize("stem", ["nvrtc", "cublas", "cudnn"])
def test_the_libraries_export_every_symbol(stem, nvidia):
    (library,) = nvidia.glob(f"*/lib/lib{stem}.so.*")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    wanted = {"".join(parts) for parts in re.findall(rf"({stem}\w+), (\w*),", HEADER.read_text())}
    assert len(wanted) >= 5
    assert wanted <= set(re.findall(r" T (\w+)", exported))
