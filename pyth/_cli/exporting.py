"""The formats that `pyth convert` writes."""

from __future__ import annotations

import zipfile
from abc import ABC, abstractmethod
from typing import Any

import pyth
from pyth._cli.terminal import printable
from pyth._files.source import Progress
from pyth._files.t7_writer import STAND_INS, write_t7
from pyth._files.torch_tensors import ELEMENTS
from pyth._files.walking import Array, packed_parts


def write_objects(path: str, objects: list[Any], report: Progress, total: int = 0) -> None:
    with open(path, "wb") as file:
        done = 0

        def write(data: Any) -> None:
            nonlocal done
            report(done := done + file.write(data), total)

        write_t7(write, objects)


class Exporter(ABC):
    @abstractmethod
    def written_type(self, array: Array) -> str | None:
        """The element type that the file will have, or None if it has none for this."""

    def written_name(self, name: str) -> str:
        return printable(name)

    def reshapes(self, array: Array) -> bool:
        return False

    @abstractmethod
    def write(self, path: str, arrays: dict[str, Array], report: Progress) -> None: ...


class T7(Exporter):
    def written_type(self, array: Array) -> str | None:
        dtype = array.data.dtype
        return STAND_INS.get(dtype, dtype)._name if array.is_native else None

    def written_name(self, name: str) -> str:
        return name

    def reshapes(self, array: Array) -> bool:
        return not array.shape or (0 in array.shape and array.shape != (0,))

    def write(self, path: str, arrays: dict[str, Array], report: Progress) -> None:
        tensors = {name: array.data for name, array in arrays.items()}
        storages = {tensor.storage() for tensor in tensors.values()}
        write_objects(path, [tensors], report, sum(storage.nbytes() for storage in storages))


class Npz(Exporter):
    def written_type(self, array: Array) -> str | None:
        import numpy

        if array.data.dtype is pyth.bfloat16:
            return "float32"
        return array.dtype if array.dtype in ELEMENTS and hasattr(numpy, array.dtype) else None

    def written_name(self, name: str) -> str:
        # Unzipping the file must not write outside its folder.
        parts = printable(name).split("/")
        return "\\x2f".join(parts) if ".." in parts or not parts[0] else "/".join(parts)

    def write(self, path: str, arrays: dict[str, Array], report: Progress) -> None:
        """numpy.savez takes names as keywords, and would hold every tensor packed at once."""
        import numpy

        done, total = 0, sum(array.nbytes for array in arrays.values())
        with zipfile.ZipFile(path, "w") as archive:
            for name, array in arrays.items():
                if len(name.encode()) > 65_000:
                    raise ValueError(f"the name {name[:40]}... is too long for .npz")
                widened = array.data.dtype is pyth.bfloat16
                header = {
                    "descr": numpy.dtype(self.written_type(array)).str,
                    "fortran_order": False,
                    "shape": array.shape,
                }
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    numpy.lib.format.write_array_header_1_0(file, header)
                    for part in packed_parts(array.data.float() if widened else array.data):
                        file.write(part)
                        report(done := done + len(part), total)


class Safetensors(Exporter):
    def __init__(self) -> None:
        try:
            from safetensors import SafetensorError, TensorSpec, serialize_file
        except ImportError:
            raise ImportError(
                "writing .safetensors needs: pip install 'safetensors>=0.8'"
            ) from None
        self.spec, self.serialize, self.error = TensorSpec, serialize_file, SafetensorError

    def written_type(self, array: Array) -> str | None:
        try:
            self.spec(dtype=array.dtype, shape=[0], data_ptr=0, data_len=0)
        except self.error:
            return None
        return array.dtype

    def written_name(self, name: str) -> str:
        return f"\\x5f{name[1:]}" if name == "__metadata__" else printable(name)

    def write(self, path: str, arrays: dict[str, Array], report: Progress) -> None:
        packed = {name: array.data.contiguous() for name, array in arrays.items()}
        specs = {
            name: self.spec(
                dtype=arrays[name].dtype,
                shape=arrays[name].shape,
                data_ptr=tensor.data_ptr() or 1,
                data_len=tensor.nbytes,
            )
            for name, tensor in packed.items()
        }
        # The package writes in one call, so this can only say how much that will be.
        report(sum(tensor.nbytes for tensor in packed.values()), -1)
        try:
            self.serialize(specs, path, metadata={"format": "pt"})
        except self.error as error:
            raise ValueError(str(error)) from None


EXPORTERS: dict[str, type[Exporter]] = {".safetensors": Safetensors, ".npz": Npz, ".t7": T7}
