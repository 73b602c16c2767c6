"""The small values that describe a tensor, apart from its dtype."""

from __future__ import annotations

from pyth import _printed_name
from pyth._core.namespace import export, public


@public
class Size(tuple[int, ...]):
    """The sizes of a tensor's dimensions, as a tuple."""

    __slots__ = ()

    def numel(self) -> int:
        """Return the number of elements in a tensor of this size."""
        count = 1
        for size in self:
            count *= size
        return count

    def __getitem__(self, key):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN204
        item = super().__getitem__(key)
        return Size(item) if isinstance(key, slice) else item

    def __add__(self, other: tuple[int, ...]) -> Size:  # type: ignore[override]
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[int, ...]) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: int) -> Size:  # type: ignore[override]
        return Size(tuple(self) * count)

    __rmul__ = __mul__  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"{_printed_name.package}.Size({list(self)})"


@public
class device:
    """Where a tensor's memory is: "cpu", or "cuda" with an optional index as in "cuda:1"."""

    __slots__ = ("_index", "_type")
    _index: int | None
    _type: str

    def __init__(self, type: str | device, index: int | None = None) -> None:
        if not isinstance(type, (str, device)) or not isinstance(index, (int, None.__class__)):
            raise TypeError(f'expected a device such as "cpu", got {type!r} with index {index!r}')
        text = str(type) if index is None else f"{type}:{index}"
        kind, colon, number = text.partition(":")
        is_known = kind in ("cpu", "cuda", "meta", "mps", "xpu")  # the last only to compare with
        if not is_known or (colon and not (number.isascii() and number.isdigit())):
            raise ValueError(f'expected a device such as "cpu" or "cuda:0", got {text!r}')
        self._type = kind
        self._index = int(number) if colon else None

    @property
    def type(self) -> str:
        """The kind of device, "cpu" or "cuda"."""
        return self._type

    @property
    def index(self) -> int | None:
        """Which device of its kind, if that was given."""
        return self._index

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) if isinstance(other, device) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self._type if self._index is None else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        index = "" if self._index is None else f", index={self._index}"
        return f"device(type={self._type!r}{index})"

    def __reduce__(self) -> tuple[object, ...]:
        return device, (str(self),)


CPU = device("cpu")


def require_cpu(where: str | device | int, op: str) -> None:
    if (where != -1) if isinstance(where, int) else device(where).type != "cpu":
        raise NotImplementedError(
            f"{op}: cannot use device {str(where)!r}: this is for the CPU only"
        )


@public
class OutOfMemoryError(RuntimeError, MemoryError):
    """A GPU's memory is full, even with its cache emptied."""


class _Constant:
    """One of a fixed set of values that the package names."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name
        export(**{name: self})

    def __repr__(self) -> str:
        return f"{_printed_name.package}.{self._name}"

    def __reduce__(self) -> str:
        return self._name


@public
class layout(_Constant):
    """How a tensor is stored: `strided` is dense, and `sparse_coo` has indices and values."""

    __slots__ = ()


@public
class memory_format(_Constant):
    """The order of a dense tensor's dimensions in memory."""

    __slots__ = ()


strided = layout("strided")
sparse_coo = layout("sparse_coo")
contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
