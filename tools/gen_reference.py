"""Writes docs/api.md from the package's signatures and docstrings.

With --check it changes nothing, and fails if the page is out of date.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyth

PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.md"
OPENING = """\
# API reference

Made from the docstrings by `tools/gen_reference.py`. The types of arguments are in the stubs.
A function marked "Also a method" takes its first argument as `self`. The dtypes and their
classes are listed in [Tensors](tensors.md#data-types-dtypes).
"""
MODULES = (pyth, pyth.autograd, pyth.backends.cudnn, pyth.cuda, pyth.fft, pyth.linalg, pyth.sparse)
SCIENCE_MODULES = (pyth.signal.windows, pyth.special)
NETWORK_MODULES = (pyth.nn.functional, pyth.nn.init, pyth.nn.utils, pyth.nn.utils.rnn)
TRAINING_MODULES = (pyth.optim, pyth.optim.lr_scheduler, pyth.utils.checkpoint, pyth.utils.data)
OTHER_MODULES = (pyth.accelerator, pyth.distributions, pyth.testing)
EXTENSION_MODULES = (pyth.extension, pyth.ffi, pyth.torch7)
CLASSES = (pyth.Tensor, pyth.Storage, pyth.Generator, pyth.dtype, pyth.device, pyth.Size)
GRADIENT_CLASSES = (pyth.autograd.Function, pyth.autograd.FunctionCtx)
# Classes that are used like functions.
CALLED = ("enable_grad", "finfo", "iinfo", "inference_mode", "no_grad", "set_grad_enabled")
NETWORK_CLASSES = (pyth.nn.Module, pyth.optim.Optimizer, pyth.optim.lr_scheduler.LRScheduler)
FILE_CLASSES = (pyth.Record, pyth.Table, pyth.FormatError, pyth.torch7.SavedLayer)


def call(name: str, member: Any, bound: bool = False) -> str:
    if not callable(member):
        return name
    parameters = list(inspect.signature(member).parameters.values())[bound:]
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    # The default generator's repr has a seed, which differs in every process.
    text = str(inspect.Signature(bare)).replace(repr(pyth), "pyth")
    return name + text.replace(repr(pyth.default_generator), "pyth.default_generator")


def entry(heading: str, member: Any, note: str = "") -> str:
    return f"**`{heading}`**\n{inspect.getdoc(member)}{note}\n"


def other_names(function: Any) -> str:
    # An alias forwards the name of what it stands for.
    functions = {name: value for name, value in vars(pyth).items() if type(value) is type(pyth.add)}
    names = [name for name, value in functions.items() if value.__name__ == function.__name__]
    names = names if getattr(pyth, function.__name__, None) is function else []
    return "".join(f" Also named `{name}`." for name in sorted(names) if name != function.__name__)


def functions() -> Iterator[str]:
    for module in MODULES + SCIENCE_MODULES + EXTENSION_MODULES:
        prefix = f"{module.__name__}.".removeprefix("pyth.")
        for name in module.__all__:
            member = getattr(module, name)
            is_function = callable(member) and not isinstance(member, type)
            if (is_function or prefix + name in CALLED) and member.__name__ == name:
                is_method = vars(pyth.Tensor).get(name) is member
                note = " Also a method." * is_method + other_names(member)
                yield entry(call(prefix + name, member), member, note)


def summaries(modules: tuple[Any, ...]) -> Iterator[str]:
    """Functions and classes alike, each with its signature."""
    for module in modules:
        yield f"## {module.__name__}\n"
        for name in sorted(getattr(module, "__all__", vars(module))):
            if name[0] != "_" and callable(member := getattr(module, name)):
                yield entry(call(name, member), member)


def members(cls: type) -> Iterator[str]:
    yield f"## {cls.__name__}\n\n{inspect.getdoc(cls)}\n"
    # A base class that is not public is part of this one.
    owners = [base for base in cls.__mro__[::-1] if base.__module__.startswith("pyth.nn.")]
    found = {name: raw for owner in (*owners, cls) for name, raw in vars(owner).items()}
    for name, raw in sorted(found.items()):
        is_own = raw is not getattr(pyth, name, None) and not inspect.ismemberdescriptor(raw)
        is_own &= callable(raw) or hasattr(raw, "__get__")
        if is_own and not name.startswith("_") and getattr(raw, "__name__", name) == name:
            bound = not isinstance(raw, (staticmethod, classmethod))
            yield entry(call(name, getattr(cls, name), bound), getattr(cls, name))


def main() -> None:
    parts = [OPENING, "## Functions\n", *functions()]
    parts += summaries((pyth.nn, *NETWORK_MODULES, *TRAINING_MODULES, *OTHER_MODULES))
    classes = CLASSES + GRADIENT_CLASSES + NETWORK_CLASSES + FILE_CLASSES
    text = "\n".join(parts + [part for cls in classes for part in members(cls)])
    if "--check" not in sys.argv:
        PAGE.write_text(text)
    elif text != PAGE.read_text():
        sys.exit(f"{PAGE} is out of date; run `make generate`")


if __name__ == "__main__":
    main()
