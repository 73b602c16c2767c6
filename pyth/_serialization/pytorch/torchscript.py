"""TorchScript of PyTorch 1.0 to 1.2, whose model.json lists its modules and tensors."""

from __future__ import annotations

import json
from typing import Any

import pyth
from pyth._serialization.objects import Record
from pyth._serialization.pytorch import sparse_quantized as composites
from pyth._serialization.pytorch.reader import Pickles
from pyth._serialization.pytorch.rebuilding import with_gradients
from pyth._serialization.pytorch.torch_tensors import ELEMENTS, make_tensor, whole
from pyth._serialization.zip_reader import Archive

_TYPES = {
    **{"FLOAT": "float32", "DOUBLE": "float64", "FLOAT16": "float16", "BOOL": "bool"},
    **{name.upper(): name for name in ("uint8", "int8", "int16", "int32", "int64")},
}


def _number(value: Any) -> int:
    """JSON's numbers are doubles, so the larger integers are written as strings."""
    return whole(int(value) if type(value) is str else value)


class _Model:
    def __init__(self, archive: Archive, folder: str, pickles: Pickles) -> None:
        self.archive, self.folder, self.budget = archive, folder, pickles.budget
        self.described = json.loads(archive.open(folder + "model.json").read())
        self.storages: dict[str, pyth.Storage] = {}
        self.tensors = list(map(self.tensor, self.described.get("tensors", ())))
        self.unnamed = dict(enumerate(self.tensors))
        self.attributes = []
        if folder + "attributes.pkl" in archive.members:
            self.attributes = pickles.load(archive.open(folder + "attributes.pkl"), None)
        if type(self.attributes) not in (list, tuple):
            raise TypeError(f"the attributes are a {type(self.attributes).__name__}")

    def tensor(self, entry: Any) -> Any:
        element, name = ELEMENTS[_TYPES[entry["dataType"]]], self.folder + entry["data"]["key"]
        if name not in self.storages:
            count = self.archive.member(name).file_size // element.size
            self.storages[name] = self.archive.storage(name, element.carrier, count)
        if self.storages[name].dtype is not element.dtype:
            raise ValueError(f"the member {name!r:.80} has two types")
        sizes, strides = (map(_number, entry.get(key, ())) for key in ("dims", "strides"))
        offset = _number(entry.get("offset", 0))
        made = make_tensor(element, self.storages[name], offset, sizes, strides)
        if entry.get("isQuantized"):
            scheme = pyth.per_tensor_affine, entry["scale"], int(entry.get("zeroPoint", 0))
            return composites.quantized(made, scheme, self.budget)
        return with_gradients(made, entry.get("requiresGrad"))

    def take(self, number: Any) -> Any:
        self.unnamed.pop(_number(number), None)
        return self.tensors[_number(number)]

    def resolved(self, value: Any) -> Any:
        """An attribute refers to tensors by their numbers."""
        self.budget.spend(16)
        if isinstance(value, Record) and value.name.endswith(".build_tensor_from_id"):
            return self.take(value.args[0])
        if isinstance(value, Record) and value.name.endswith(".TensorID"):
            return self.take(value.fields["state"])
        if type(value) in (list, tuple):
            return type(value)(map(self.resolved, value))
        if type(value) is dict:
            return {key: self.resolved(item) for key, item in self.budget.pairs(value)}
        return value

    def module(self, entry: Any) -> Record:
        fields = {}
        for parameter in entry.get("parameters", ()):
            fields[parameter["name"]] = self.take(parameter.get("tensorId", 0))
        for attribute in entry.get("attributes", ()):
            if attribute.get("id") not in (-1, "-1"):  # the module saves its own state
                value = self.attributes[_number(attribute.get("id", 0))]
                fields[attribute["name"]] = self.resolved(value)
        if "getStateAttributeId" in entry:
            fields["state"] = self.resolved(self.attributes[_number(entry["getStateAttributeId"])])
        for child in entry.get("submodules", ()):
            fields[child["name"]] = self.module(child)
        return Record("__torch__.Module", fields)


def read(archive: Archive, folder: str, pickles: Pickles) -> Record:
    model = _Model(archive, folder, pickles)
    result = model.module(model.described["mainModule"])
    if model.unnamed:
        result["CONSTANTS"] = tuple(model.unnamed.values())
    return result
