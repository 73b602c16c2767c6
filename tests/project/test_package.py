"""The package's namespace, its documentation and what importing it costs."""

import ctypes
import inspect
from pathlib import Path

import pytest
from support import run_python

import pyth


def public_members():
    for name in pyth.__all__:
        member = getattr(pyth, name)
        if callable(member):
            yield pytest.param(member, id=name)
        if inspect.isclass(member):
            for inner, value in vars(member).items():
                described = callable(value) or inspect.isdatadescriptor(value)
                described &= not inspect.ismemberdescriptor(value)  # a slot cannot have a docstring
                if described and not inner.startswith("_"):
                    yield pytest.param(value, id=f"{name}.{inner}")


MEMBERS = list(public_members())


@pytest.mark.parametrize("member", MEMBERS)
def test_everything_public_has_a_docstring(member):
    assert (member.__doc__ or "").strip()


CALLABLES = [case for case in MEMBERS if callable(case.values[0]) and not case.id.endswith("Error")]


@pytest.mark.parametrize("member", CALLABLES)
def test_everything_callable_has_a_signature(member):
    assert not {"*args", "**kwargs"} & set(map(str, inspect.signature(member).parameters.values()))


def test_all_lists_exactly_the_public_names():
    names = {name for name, value in vars(pyth).items() if not inspect.ismodule(value)}
    assert {name for name in names if not name.startswith("_")} == set(pyth.__all__)


def test_numpy_is_imported_only_when_an_array_is_asked_for():
    program = """
        import sys, pyth
        tensor = pyth.tensor([[1.0, 2.0]]).t().clone().normal_()
        repr(tensor), memoryview(tensor), pyth.as_tensor([1]), pyth.ByteTensor(b"ab")
        print("numpy" in sys.modules)
        tensor.numpy()
        print("numpy" in sys.modules)
    """
    assert run_python(program).split() == ["False", "True"]


def test_tensors_work_where_numpy_cannot_be_imported():
    program = """
        import sys
        sys.modules["numpy"] = None
        import pyth
        print(pyth.IntTensor([1, 2]).tolist())
    """
    assert run_python(program) == "[1, 2]"


def test_importing_pyth_changes_no_error_handler():
    program = f"""
        import ctypes
        library = ctypes.CDLL({pyth.get_library()!r})
        handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)(
            lambda message, _: print(message.decode().split()[0])
        )
        library.THSetDefaultErrorHandler(handler, None)
        import pyth
        try:
            pyth.ones(2).view(3)
        except ValueError:
            library._THError(b"file", 1, b"heard")
    """
    assert run_python(program) == "heard"


def test_get_include_holds_the_umbrella_header():
    assert Path(pyth.get_include(), "TH", "TH.h").is_file()


def test_get_library_is_torch7s_library():
    assert hasattr(ctypes.CDLL(pyth.get_library()), "THFloatTensor_new")


def test_the_namespace_has_no_hook_that_would_slow_every_look_up():
    assert "__getattr__" not in vars(pyth)
