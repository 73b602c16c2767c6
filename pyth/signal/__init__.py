"""Signal processing. `windows` loads on first use."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth.signal import windows
del TYPE_CHECKING

__all__ = ["windows"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    __import__(f"{__name__}.{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
