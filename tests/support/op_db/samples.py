"""The entries of the database, and their seeded samples."""

import functools
import gc
import os
import random
import warnings
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np

import pyth
from support import seeded
from support.oracle import ALL_TYPES, torch

UNSIGNED = ["uint16", "uint32", "uint64"]
DTYPES = [name for name in [*ALL_TYPES, "complex64", "complex128", *UNSIGNED] if name in dir(pyth)]


@functools.cache
def entries():
    """The CPU's entries by full name. The import takes seconds, and its side effects are undone."""
    keep_flags_writable = getattr(torch.backends, "__allow_nonbracketed_mutation")
    with warnings.catch_warnings(), mock.patch.dict(os.environ), keep_flags_writable():
        from torch.testing._internal.common_methods_invocations import op_db
    gc.freeze()  # or each full collection would scan it
    return {entry.full_name: entry for entry in op_db if entry.supported_dtypes("cpu")}


def mapped(function, value):
    """`function` applied to each item of nested tuples, lists and dicts."""
    if isinstance(value, dict):
        return {key: mapped(function, item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        items = [mapped(function, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return function(value)


def tensors_in(value):
    """The tensors of either library in nested tuples, lists and dicts."""
    items = []
    mapped(items.append, value)
    return [item for item in items if isinstance(item, (torch.Tensor, pyth.Tensor))]


def brief(value):
    if not isinstance(value, torch.Tensor):
        return repr(value)
    text = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    if value.layout != torch.strided:
        return f"sparse {text}"
    if not value.is_contiguous():
        text += f" strides {value.stride()}"
    return f"{text} {value.tolist()}" if 0 < value.numel() <= 4 else text


@dataclass
class Case:
    """One sample. `args` starts with its input, and `form` says how it is being run."""

    entry: object
    dtype: str
    args: tuple
    kwargs: dict
    differentiable_part: object
    form: str = "function"

    def map(self, function):
        """The case with `function` applied to each of its arguments."""
        return replace(self, args=mapped(function, self.args), kwargs=mapped(function, self.kwargs))

    def tensors(self):
        return tensors_in((self.args, self.kwargs))

    def __str__(self):
        shown = self.map(brief)
        words = [*map(str, shown.args), *(f"{key}={item}" for key, item in shown.kwargs.items())]
        arguments = ", ".join(words).replace("'", "")[:400]
        return f"{self.entry.full_name}, {self.dtype}, {self.form}: ({arguments})"


def supported_dtypes(entry):
    """The database seldom lists the wide unsigned types, so they are tried wherever uint8 is."""
    listed = {str(dtype).removeprefix("torch.") for dtype in entry.supported_dtypes("cpu")}
    return [name for name in DTYPES if name in listed or (name in UNSIGNED and "uint8" in listed)]


def generate(entry, dtype, samples):
    """The cases from a function that yields samples, which draws on the global generators."""
    seed = int(seeded(entry.full_name, dtype).integers(2**32))
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return [
        Case(entry, dtype, (one.input, *one.args), dict(one.kwargs), one.output_process_fn_grad)
        for one in samples()
    ]


def sample_cases(entry, dtype, requires_grad=False, reference=False):
    """With `reference`, the longer list that has extreme values and more layouts, if any."""
    source = (reference and entry.reference_inputs_func) or entry.sample_inputs_func
    arguments = entry, "cpu", getattr(torch, dtype), requires_grad
    try:
        return generate(entry, dtype, lambda: source(*arguments))
    except Exception:
        if dtype in UNSIGNED:  # PyTorch lacks an operation that makes the samples
            return []
        raise


def error_cases(entry):
    if entry.error_inputs_func is None:
        return []
    errors = functools.partial(entry.error_inputs_func, entry, "cpu")
    return generate(entry, "any dtype", lambda: (error.sample_input for error in errors()))
