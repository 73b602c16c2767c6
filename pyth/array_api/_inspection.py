"""What the library can do, for code that serves several."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyth
from pyth.array_api._dtypes import KINDS, Kind, isdtype

if TYPE_CHECKING:
    from pyth import DeviceLike

STANDARD = [
    dtype for dtype in (pyth.bool, *KINDS["numeric"]) if dtype not in (pyth.half, pyth.bfloat16)
]
HOST_ONLY = (pyth.uint16, pyth.uint32, pyth.uint64, pyth.complex64, pyth.complex128)


class __array_namespace_info__:
    """The standard's inspection API."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 128}

    def default_device(self) -> pyth.device:
        return pyth.device("cpu")

    def devices(self) -> list[pyth.device]:
        gpus = (pyth.device("cuda", index) for index in range(pyth.cuda.device_count()))
        return [self.default_device(), *gpus]

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, pyth.dtype]:
        real = pyth.get_default_dtype()
        return {
            "real floating": real,
            "complex floating": real.to_complex(),
            "integral": pyth.int64,
            "indexing": pyth.int64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: Kind | None = None
    ) -> dict[str, pyth.dtype]:
        missing = HOST_ONLY if pyth.empty(0, device=device).is_cuda else ()
        return {
            str(dtype).partition(".")[2]: dtype
            for dtype in STANDARD
            if dtype not in missing and (kind is None or isdtype(dtype, kind))
        }
