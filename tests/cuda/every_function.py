"""Calls each function on a GPU with whatever arguments suit it on the CPU, and prints each wrong.

The stand-in's memory faults if the host reads it, so reaching the end is part of the test.
"""

import inspect
import itertools
import warnings

from support.sweeps import attempt, distinct_functions

import pyth

TENSORS = {
    "matrix": pyth.eye(3) + 1,
    "vector": pyth.ones(3),
    "index": pyth.zeros(3, dtype=pyth.int64),
    "rows": pyth.zeros(1, 3, dtype=pyth.int64),
    "mask": pyth.ones(3, dtype=pyth.bool),
}
OTHERS = {"zero": 0, "one": 1, "size": (3,), "type": pyth.qint8}
OTHERS["sparse"] = pyth.eye(3).to_sparse()
OTHERS["quantized"] = pyth.quantize_per_tensor(pyth.eye(3), 1, 0, pyth.qint8)
KINDS = [*TENSORS, *OTHERS, "list"]
SKIPPED = ("_rebuild", "set_default", "set_num", "set_pinned", "load", "save", "from_cptr", "print")
# These act on values that they have computed, and here no kernel runs. The GPU's tests have them.
SKIPPED += ("repeat_interleave", "quantile", "nanquantile", "cov", "unravel_index")
# These move data by design, or take a tensor for its shape or type, or as a list of sizes.
CROSSING = (
    "copy", "cpu", "to", "type_as", "expand_as", "view_as", "reshape_as", "resize_as_", "is_set_to",
    "__setitem__", "release_all", "result_type", "backward", "cuda", "type", "tensor_of_data",
    "empty", "empty_strided", "zeros", "ones", "full", "rand", "randn", "roll", "as_strided",
    "repeat", "set_", "resize_", "new_empty", "new_zeros", "new_ones", "new_full", "new_tensor",
    "new", "new_empty_strided", "as_strided_", "is_same_size", "tensor_split", "hsplit", "vsplit",
    "as_strided_scatter", "diagonal_scatter", "select_scatter", "slice_scatter",
)  # fmt: skip
# These give a view of each operand, wherever it is.
CROSSING += ("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_tensors")
REFUSALS = (
    "cpu() first",
    "no GPU kernel",
    "CPU only",
    "use the CPU",
    "same device",
    "only the CPU's",
    "be shared",
)


def make(kind, device):
    if kind == "list":
        return [make("index", device)]
    if kind in ("sparse", "quantized"):
        return OTHERS[kind].clone()
    return TENSORS[kind].to(device, copy=True) if kind in TENSORS else OTHERS[kind]


def accepted_kinds(function):
    """A few lists of each length."""
    signature = inspect.signature(function)
    for count in range(1, 5):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        found = 0
        for kinds in itertools.product([*TENSORS, "list", "sparse"], *[KINDS] * (count - 1)):
            if isinstance(attempt(function, *(make(kind, "cpu") for kind in kinds)), Exception):
                continue
            yield kinds
            if (found := found + 1) == 30:
                break


def fault(name, function, kinds, devices):
    result = attempt(function, *map(make, kinds, devices))
    if isinstance(result, Exception):
        return None if any(words in str(result) for words in REFUSALS) else repr(result)
    if name in CROSSING or name.startswith("copy") or result is NotImplemented:
        return None
    if kinds[0] == "sparse" and "list" in kinds:  # of dimensions
        return None
    if "cpu" in devices:
        return "mixed devices"
    results = result if isinstance(result, tuple) else [result]
    return any(pyth.is_tensor(item) and not item.is_cuda for item in results) and "on the CPU"


warnings.simplefilter("ignore")
calls = 0
for function, name in distinct_functions(SKIPPED).items():
    faults = {}
    for kinds in accepted_kinds(function):
        positions = [place for place, kind in enumerate(kinds) if kind not in OTHERS]
        for on_cpu in [None, *positions][: len(positions) + (len(positions) > 1)]:
            devices = ["cpu" if place == on_cpu else "cuda" for place in range(len(kinds))]
            faults.setdefault(fault(name, function, kinds, devices), (kinds, devices))
            calls += 1
    for wrong in filter(None, faults):
        print(name, wrong, *faults[wrong], flush=True)
print(calls)
