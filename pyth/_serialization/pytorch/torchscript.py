"""TorchScript of PyTorch 1.0 to 1.2, whose model.json lists its modules and tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyth
from pyth._serialization.dtypes import DTYPES, make_tensor
from pyth._serialization.limits import as_dict, as_size, parse_json
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.reader import PickleLoader
from pyth._serialization.pytorch.rebuild_torch import rebuild_quantized, set_requires_grad
from pyth._serialization.zip_reader import Archive

_DTYPE_NAMES = {
    **{"FLOAT": "float32", "DOUBLE": "float64", "FLOAT16": "float16", "BOOL": "bool"},
    **{name.upper(): name for name in ("uint8", "int8", "int16", "int32", "int64")},
}


def _number(value: Any) -> int:
    """JSON's numbers are doubles, so the larger integers are written as strings."""
    return as_size(int(value) if type(value) is str else value)


def _entries(parent: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    return map(as_dict, parent.get(key, ()))


class _Model:
    def __init__(self, archive: Archive, folder: str, loader: PickleLoader) -> None:
        self.archive, self.folder, self.budget = archive, folder, loader.budget
        self.model_json = parse_json(archive.open(folder + "model.json").read())
        self.storages: dict[str, pyth.Storage] = {}
        self.tensors = list(map(self.tensor, _entries(self.model_json, "tensors")))
        self.unused = dict(enumerate(self.tensors))
        self.attributes = []
        if folder + "attributes.pkl" in archive.members:
            self.attributes = loader.load(archive.open(folder + "attributes.pkl"), None)
        if type(self.attributes) not in (list, tuple):
            raise TypeError(f"the attributes are a {type(self.attributes).__name__}")

    def tensor(self, entry: Any) -> Any:
        info, name = DTYPES[_DTYPE_NAMES[entry["dataType"]]], self.folder + entry["data"]["key"]
        if name not in self.storages:
            count = self.archive.member(name).file_size // info.size
            self.storages[name] = self.archive.storage(name, info.storage_dtype, count)
        if self.storages[name].dtype is not info.dtype:
            raise ValueError(f"the member {name!r:.80} has two types")
        sizes, strides = (map(_number, entry.get(key, ())) for key in ("dims", "strides"))
        offset = _number(entry.get("offset", 0))
        tensor = make_tensor(info, self.storages[name], offset, sizes, strides)
        if entry.get("isQuantized"):
            scheme = pyth.per_tensor_affine, entry["scale"], int(entry.get("zeroPoint", 0))
            return rebuild_quantized(tensor, scheme, self.budget)
        return set_requires_grad(tensor, entry.get("requiresGrad"))

    def use_tensor(self, number: Any) -> Any:
        self.unused.pop(_number(number), None)
        return self.tensors[_number(number)]

    def resolve(self, value: Any) -> Any:
        """An attribute refers to tensors by their numbers."""
        self.budget.charge(16)
        if isinstance(value, Record) and value.name.endswith(".build_tensor_from_id"):
            return self.use_tensor(value.args[0])
        if isinstance(value, Record) and value.name.endswith(".TensorID"):
            return self.use_tensor(value.fields["state"])
        if type(value) not in (list, tuple, dict):
            return value
        with self.budget.nested():
            if type(value) is dict:
                return {key: self.resolve(item) for key, item in self.budget.pairs(value)}
            return type(value)(map(self.resolve, value))

    def module(self, entry: Any) -> Record:
        fields = {}
        for parameter in _entries(entry, "parameters"):
            fields[parameter["name"]] = self.use_tensor(parameter.get("tensorId", 0))
        for attribute in _entries(entry, "attributes"):
            if attribute.get("id") not in (-1, "-1"):  # the module saves its own state
                value = self.attributes[_number(attribute.get("id", 0))]
                fields[attribute["name"]] = self.resolve(value)
        if "getStateAttributeId" in entry:
            fields["state"] = self.resolve(self.attributes[_number(entry["getStateAttributeId"])])
        for child in _entries(entry, "submodules"):
            fields[child["name"]] = self.module(child)
        return Record("__torch__.Module", fields)


def read(archive: Archive, folder: str, loader: PickleLoader) -> Record:
    model = _Model(archive, folder, loader)
    result = model.module(as_dict(model.model_json["mainModule"]))
    if model.unused:
        result["CONSTANTS"] = tuple(model.unused.values())
    return result
