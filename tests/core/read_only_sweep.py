"""Run by test_read_only.py. Gives each function protected memory, and prints what goes wrong.

A write that nothing checks ends the process with SIGSEGV, so reaching the end is part of the test.
"""

import faulthandler
import inspect
import itertools
import warnings
from functools import partial

import numpy as np
from support import LEGACY_NAMES, protected
from support.sweeps import attempt, distinct_functions, failed

import pyth

# The last is past the fast paths, and past the size from which the GIL is released.
LAYOUTS = [(3, False), (3, True), (182, False)]
# For results of n**3 and of n**4 elements, these sizes are as large.
CUBIC, QUARTIC = 33, 14
NUMBERS = {"zero": 0, "one": 1, "two": 2, "half": 0.5, "false": False}
# These change the process, or take files or addresses.
SKIPPED = ("_rebuild", "set_default", "set_num", "set_pinned", "set_print", "load", "save", "print")
SKIPPED += ("from_cptr", "from_file", "tensors_from_file", "release", "set_grad", "grad_set")
# These change what a tensor describes, and no element.
RELABELLING = {"detach_", "requires_grad_", "resize_", "resize_as_", "set_", "as_strided_", "t_"}
RELABELLING |= {"squeeze_", "unsqueeze_", "swapaxes_", "swapdims_", "transpose_"}
# These write a buffer, or hand one over.
COPYING_OUT = {"copy_data", "copy_to_array", "__dlpack__", "to_dlpack"}
NEEDS_KEYWORDS = {"solve_triangular": {"upper": True}, "nonzero_static": {"size": 2}}
# Too long or too particular for the search to find.
FULL_CALLS = {
    "apply_": [("matrix", "function")],
    "float_power_": [("doubles", "two"), ("doubles", "doubles")],
    "index_reduce": [("matrix", "zero", "index", "matrix", "prod")],
    "index_reduce_": [("matrix", "zero", "index", "matrix", "prod")],
    "scatter_reduce": [("matrix", "zero", "rows", "matrix", "prod")],
    "scatter_reduce_": [("matrix", "zero", "rows", "matrix", "prod")],
    "ldl_solve": [("matrix", "pivots", "matrix")],
    "lu_solve": [("matrix", "pivots", "matrix"), ("matrix", "matrix", "pivots")],
    "multi_dot": [("pair",)],
    "tensordot": [("matrix", "matrix", "one")],  # whose fourth argument is `out`
}


def arrays(n):
    matrix = (np.eye(n) + np.arange(n * n).reshape(n, n) / (2 * n * n)).astype("float32") / 2
    return {
        "matrix": matrix,
        "vector": matrix[0].copy(),
        "index": np.arange(n)[::-1].copy(),
        "rows": np.tile(np.arange(n)[::-1], (n, 1)),
        "mask": np.eye(n, dtype=bool),
        "batch": matrix[None].copy(),
        "doubles": matrix.astype("float64"),
        "pivots": np.arange(1, n + 1, dtype="int32"),
    }


ARRAYS = {n: arrays(n) for n in (3, QUARTIC, CUBIC, 182)}
KINDS = ["matrix", "vector", "index", "rows", "mask", "batch", *NUMBERS, "size", "list", "indices"]


def make(kind, n=3, gaps=False, protect=False):
    if kind in NUMBERS:
        return NUMBERS[kind]
    if kind == "size":
        return (n, n)
    if kind == "prod":
        return kind
    if kind == "function":
        return abs
    if kind == "pair":
        return make("list", n, gaps, protect) * 2
    if kind in ("list", "indices"):
        return [make("matrix" if kind == "list" else "index", n, gaps, protect)]
    return tensor_of(ARRAYS[n][kind], gaps, protect)


def tensor_of(array, gaps, protect):
    wide = np.stack([array, array], -1) if gaps else array.copy()
    base = pyth.from_numpy(protected(wide) if protect else wide)
    return base[..., 0] if gaps else base


def accepted_kinds(function, name, limit):
    """Up to `limit` lists of each length, for each kind of first argument."""
    if name in FULL_CALLS:
        yield from (k for k in FULL_CALLS[name] if not failed(attempt(function, *map(make, k))))
        return
    signature = inspect.signature(function)
    lengths = [count for count in range(1, 5) if binds(signature, count)]
    for count, first in itertools.product(lengths, KINDS):
        if count == 4 and (limit == 1 or first not in ("matrix", "batch")):
            continue
        found = 0
        for rest in itertools.product(KINDS, repeat=count - 1):
            if failed(attempt(function, *map(make, (first, *rest)))):
                continue
            yield (first, *rest)
            if (found := found + 1) == limit:
                break


def binds(signature, count):
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def refuses(call):
    try:
        call()
    except ValueError as error:
        return "read-only" in str(error)
    return False


def check_in_place(function, kinds):
    for n, gaps in LAYOUTS:
        target = make(kinds[0], n, gaps, protect=True)
        others = [make(kind, n) for kind in kinds[1:]]
        if not refuses(partial(function, target, *others)):
            yield f"took a read-only target of {n}"


def large_size(function, kinds):
    result = function(*map(make, kinds))
    count = max(part.numel() for part in (result if isinstance(result, tuple) else [result]))
    return QUARTIC if count >= 3**4 else CUBIC if count >= 3**3 else LAYOUTS[2][0]


def check_out(function, kinds, also_large):
    for n, gaps in LAYOUTS[:2] + ([(large_size(function, kinds), False)] if also_large else []):
        given = [make(kind, n) for kind in kinds]
        if failed(result := attempt(function, *given)):
            continue
        parts = list(result) if isinstance(result, tuple) else [result]
        spares = tuple(part.clone() for part in parts)
        if failed(
            attempt(function, *given, out=spares if isinstance(result, tuple) else spares[0])
        ):
            continue
        COVERED.add(function)
        for place, longer in itertools.product(range(len(parts)), (False, True)):
            model = parts[place].numpy()
            outs = [pyth.zeros_like(part) for part in parts]
            outs[place] = tensor_of(np.append(model, model) if longer else model, gaps, True)
            shape = outs[place].shape
            out = tuple(outs) if isinstance(result, tuple) else outs[0]
            if not refuses(partial(function, *given, out=out)):
                yield f"took a read-only out of {n}"
            if outs[place].shape != shape or any(o.any() for o in outs if o is not outs[place]):
                yield "changed an out that it refused"


def check_reading(function, kinds, start):
    """The arguments from `start` on may be read-only."""
    for n, gaps in LAYOUTS[:2]:
        given = [make(kind, n, gaps, place >= start) for place, kind in enumerate(kinds)]
        if failed(outcome := attempt(function, *given)) and "read-only" in str(outcome):
            yield f"cannot read: {outcome}"


def writes_first(name):
    if name.endswith("__"):
        return name == "__setitem__" or (name[2] == "i" and hasattr(int, f"__{name[3:]}"))
    if name.startswith("copy"):
        return name not in (*COPYING_OUT, "copysign")
    return "_out_" in name or (name.endswith("_") and name not in RELABELLING)


faulthandler.enable()
warnings.simplefilter("ignore")
COVERED, WRITERS = set(), {}
for function, name in distinct_functions(SKIPPED).items():
    if name in NEEDS_KEYWORDS:
        function = partial(function, **NEEDS_KEYWORDS[name])
    in_place, has_out = writes_first(name), "out" in inspect.signature(function).parameters
    if in_place or has_out:
        WRITERS[function] = name
    faults = {}
    for kinds in accepted_kinds(function, name, 6 if in_place else 2 if has_out else 1):
        found = [] if name in COPYING_OUT else list(check_reading(function, kinds, int(in_place)))
        if in_place and kinds[0] in ARRAYS[3] and name != "copy_from_array":
            COVERED.add(function)
            found += check_in_place(function, kinds)
        elif has_out:
            # Large decompositions are slow, and a matrix of tolerances broadcasts to gigabytes.
            found += check_out(function, kinds, name not in pyth.linalg.__all__)
        faults.update(dict.fromkeys(found, kinds))
    for fault, kinds in faults.items():
        print(name, fault, kinds, flush=True)

for element in (*LEGACY_NAMES.values(), "BFloat16"):
    copy = getattr(pyth.Tensor, f"copy{element}")
    source = getattr(pyth, f"{element}Tensor")(3, 3).zero_()
    if refuses(partial(copy, make("matrix", protect=True), source)):
        COVERED.add(copy)
print(*sorted(name for function, name in WRITERS.items() if function not in COVERED))
print(len(COVERED))
