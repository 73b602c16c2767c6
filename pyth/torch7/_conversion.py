"""Turns a saved network into modules: checks it as a whole, and then builds it from the leaves."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from importlib import import_module
from typing import Any

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.layers import has_fields
from pyth.torch7._in_place import InPlace
from pyth.torch7._ranks import always_batched
from pyth.torch7._saved_layer import SavedLayer, Source
from pyth.torch7._structure import MAX_DEPTH, Structure, find_networks, join, listed
from pyth.torch7._weights import Weights

Builders = Mapping[str, Callable[[Any], Any]]

# What a layer raises for settings or input that make no sense.
LAYER_ERRORS = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError),
    *(RuntimeError, TypeError, ValueError),
)


def builders_for(library: Any) -> tuple[Any, Builders]:
    """The library itself, since under `pyth run` `torch` stands for pyth, and its builders."""
    if getattr(getattr(library, "nn", None), "Module", None) is pyth.nn.Module:
        package = import_module("pyth.torch7.layers")
    elif getattr(library, "__name__", None) == "torch":
        package = import_module("pyth.torch7.torch_layers")
    else:
        raise TypeError(f"to_module: library must be pyth or torch, got {library!r:.80}")
    return package.library, import_module(f"{package.__name__}.classes").BUILDERS


class Conversion:
    def __init__(self, root: Record, library: Any = pyth, supplied: Builders | None = None) -> None:
        self.library, self.builders = builders_for(library)
        self.supplied = dict(supplied or {})
        self.structure = Structure(root, self.builders.keys() - self.supplied.keys())
        self._check_classes(root)
        self.weights = Weights(self.structure)
        self.in_place = InPlace(self.structure)
        self.always_batched = always_batched(self.structure)
        self.unpooled = {
            id(layer.fields.get("pooling"))
            for layer in self.structure.layers
            if "Unpool" in layer.name
        }
        self.modules: dict[int, Any] = {}  # by the id of a record
        self.derived: dict[Hashable, Any] = {}
        self._unfinished: set[int] = set()
        self._failure: Exception | None = None  # which already names its layer
        self.module = self.convert(root, root).eval()

    def _is_unknown(self, record: Record) -> bool:
        return record.name not in self.builders and record.name not in self.supplied

    def _check_classes(self, root: Record) -> None:
        """A function in `layers` decides whether the layers inside its class are needed."""
        if any(map(self._is_unknown, self.structure.below(root, opaque=self.supplied))):
            paths: dict[str, list[str]] = {}
            for record in filter(self._is_unknown, self.structure.layers):
                path = self.structure.paths[id(record)][-200:]
                paths.setdefault(record.name, []).append(repr(path) if path else "the top")
            found = "; ".join(f"{name!r:.80} at {listed(paths[name])}" for name in paths)
            kind = "class" if len(paths) == 1 else "classes"
            raise FormatError(
                f"unknown {kind} {found}. In Python, to_module's `layers` can supply such a class"
            )

    def convert(self, record: Any, parent: Record) -> Any:
        record = record._record if isinstance(record, SavedLayer) else record
        if id(record) not in self.modules:
            try:
                self._check_child(record, parent)
                self._unfinished.add(id(record))
                is_supplied = record.name in self.supplied
                self.modules[id(record)] = (self._supply if is_supplied else self._build)(record)
            except Exception as error:
                self._failure = error
                raise
            finally:
                self._unfinished.discard(id(record))
        return self.modules[id(record)]

    def _check_child(self, record: Any, parent: Record) -> None:
        """A supplied function may ask for any layer, even one that it has made up."""
        if parent.name in self.supplied:
            field = next((str(key) for key, value in parent.fields.items() if value is record), "?")
            self.structure.add(record, join(self.structure.paths[id(parent)], field))
            self._check_classes(record)
        if id(record) in self._unfinished or len(self._unfinished) >= MAX_DEPTH:
            raise FormatError(f"{self.structure.locate(record)} contains itself, or nests too deep")

    def _build(self, record: Record) -> Any:
        try:
            return self.builders[record.name](Source(record, self))
        except LAYER_ERRORS as error:
            if error is self._failure:
                raise
            raise FormatError(f"{self.structure.locate(record)}: {error}") from error

    def _supply(self, record: Record) -> Any:
        module = self.supplied[record.name](SavedLayer(record, self))
        if not isinstance(module, self.library.nn.Module):
            raise TypeError(
                f"to_module: the function for {record.name!r:.80} must return a "
                f"{self.library.__name__}.nn.Module, got {type(module).__module__}."
                f"{type(module).__name__}"
            )
        return module


def only_network(root: Any, advice: str, key: str = "") -> tuple[str, Record]:
    """The one network in a checkpoint, and its key."""
    found = find_networks(root, key)
    if len(found) > 1:
        keys = listed([f"{key!r:.200}" for key, _ in found])
        raise ValueError(f"there are {len(found):,} networks, at {keys}; {advice}")
    if found:
        return found[0]
    if has_fields(root) and "_parameters" not in root:
        return key, root
    if has_fields(root):
        raise TypeError(
            "expected a Torch7 network, but this is a PyTorch module, "
            "which pyth.load builds with weights_only=False"
        )
    hint = "; pass pyth.load(path)" * (isinstance(root, str) or hasattr(root, "__fspath__"))
    raise TypeError(f"expected a Torch7 network, but this {type(root).__name__} has none{hint}")


def to_module(record: Any, *, library: Any = pyth, layers: Builders | None = None) -> Any:
    """Return a Torch7 network from `pyth.load` as a `library.nn.Module` in evaluation mode.

    `record` may also be a checkpoint that holds one network. `library` is `pyth` or `torch`. The
    module takes and returns what Torch7's `forward` did: tensors or nested lists, with indices
    from 1. Its weights are copies. `layers` maps the name of a class to a function that turns a
    `SavedLayer` into a module. A class that is in neither place raises `FormatError`.
    """
    if not isinstance(layers, (Mapping, type(None))):
        raise TypeError(f"to_module: layers must map class names to functions, got {layers!r:.80}")
    for name, function in (layers or {}).items():
        if not callable(function) or hasattr(type(function), "forward"):
            raise TypeError(
                f"to_module: layers[{name!r}] must be a function that takes the saved layer and "
                f"returns a module, got {function!r:.80}"
            )
    try:
        _, network = only_network(record, "pass one of them")
    except (TypeError, ValueError) as error:
        raise type(error)(f"to_module: {error}") from None
    return Conversion(network, library, layers).module
