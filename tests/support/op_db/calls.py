"""How to call an entry in either library, and how values pass between the two."""

import functools
import inspect
from operator import attrgetter

import pyth
from support import oracle
from support.op_db.samples import mapped
from support.oracle import torch


def function(name):
    return lambda lib, *args, **kwargs: attrgetter(name)(lib)(*args, **kwargs)


def method(name):
    return lambda lib, input, *args, **kwargs: getattr(input, name)(*args, **kwargs)


def operator(apply):
    return lambda lib, *args, **kwargs: apply(*args, **kwargs)


def swapped(call):
    return lambda lib, first, second, *args, **kwargs: call(lib, second, first, *args, **kwargs)


def with_inplace(call):
    return lambda lib, *args, **kwargs: call(lib, *args, **kwargs | {"inplace": True})


def has_parameter(lib, name, parameter):
    try:
        return parameter in inspect.signature(attrgetter(name)(lib)).parameters
    except (AttributeError, ValueError):  # most of PyTorch's compiled functions have no signature
        return False


def of_product(call):
    return lambda lib, left, right, **kwargs: call(lib, left @ right.mT, **kwargs)


# The entries whose samples are not the arguments of the function or method of that name.
CALLS = {
    **{name: operator(attrgetter(name)) for name in ["T", "H", "mT", "mH"]},
    **{name: swapped(function(name)) for name in ["einsum", "where", "polygamma"]},
    "special.polygamma": swapped(function("special.polygamma")),
    **{name: of_product(function(name)) for name in ["svd_lowrank", "pca_lowrank"]},
    "nn.functional.embedding": swapped(function("nn.functional.embedding")),
    "nn.functional.embedding_bag": swapped(function("nn.functional.embedding_bag")),
    "normal.number_mean": swapped(function("normal")),
    "normal.in_place": method("normal_"),
    "linalg.pinv.singular": of_product(function("linalg.pinv")),
    "linalg.lstsq.grad_oriented": lambda lib, a, b, **how: lib.linalg.lstsq(a, b, **how)[:2],
}


@functools.cache
def named_forms(name):
    """The function, method and in-place forms that PyTorch has under a name."""
    module, _, last = name.rpartition(".")
    home = attrgetter(module)(torch) if module else torch
    candidates = {
        "function": (home, last, function(name)),
        "method": (torch.Tensor, name, method(name)),
        "in-place": (torch.Tensor, f"{name}_", method(f"{name}_")),
    }
    if module == "nn.functional":
        candidates["in-place function"] = home, f"{last}_", function(f"{name}_")
        if has_parameter(torch, name, "inplace"):
            candidates["in-place"] = home, last, with_inplace(function(name))
    return {
        form: call
        for form, (owner, attribute, call) in candidates.items()
        if callable(getattr(owner, attribute, None))
    }


def forms(entry):
    """Each way to call an entry, as `call(library, *args, **kwargs)`. The main one is first."""
    found = dict(named_forms(entry.name))
    if special := CALLS.get(entry.full_name, CALLS.get(entry.name)):
        found = {"function": special} if entry.name == "normal" else found | {"function": special}
    if entry.operator_variant:
        found["operator"] = operator(entry.operator_variant)
    if entry.inplace_operator_variant:
        found["in-place operator"] = operator(entry.inplace_operator_variant)
    for name in (alias.name.removeprefix("torch.") for alias in entry.aliases):
        found |= {f"{form} {name}": call for form, call in named_forms(name).items()}
    return found


def main_form(entry):
    return next(iter(forms(entry).values()))


def run(call, lib, case):
    """Both libraries draw the same random numbers from one seed."""
    lib.default_generator.manual_seed(17)
    return call(lib, *case.args, **case.kwargs)


def copied(value):
    """A PyTorch tensor with the same layout in memory of its own, and no history."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided:
        return value.detach().clone()
    value = value.detach().resolve_conj().resolve_neg()
    geometry = value.storage_offset(), value.shape, value.stride()
    return value.new_empty(0).set_(value.untyped_storage().clone(), *geometry)


def ours(value):
    """One of PyTorch's arguments as pyth's."""
    if isinstance(value, (torch.memory_format, torch.layout)):
        return getattr(pyth, str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return pyth.device(str(value))
    if isinstance(value, torch.nn.PairwiseDistance):
        return pyth.nn.PairwiseDistance(value.norm, value.eps, value.keepdim)
    if isinstance(value, slice):
        return slice(*mapped(ours, (value.start, value.stop, value.step)))
    if not isinstance(value, torch.Tensor):
        return oracle.ours(value)
    if value.is_sparse:
        return pyth.sparse_coo_tensor(ours(value._indices()), ours(value._values()), value.shape)
    if value._is_zerotensor():  # a gradient with no memory
        value = torch.zeros(value.shape, dtype=value.dtype)
    return oracle.ours(value.detach().resolve_conj().resolve_neg())


def theirs(value):
    """One of pyth's results as PyTorch's."""
    if not isinstance(value, pyth.Tensor):
        return value
    if value.is_sparse:
        parts = theirs(value._indices()), theirs(value._values()), tuple(value.shape)
        return torch.sparse_coo_tensor(*parts, check_invariants=True)
    return torch.from_dlpack(value.detach())
