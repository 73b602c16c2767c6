"""The public face of `_printing`, which is loaded on first use."""

from __future__ import annotations

from pyth._core.namespace import public


@public
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print, in every thread. The other arguments override `profile`.

    Past `threshold` elements, only `edgeitems` at each end of a dimension are shown. The profiles
    are "default", "short" and "full". `sci_mode` turns exponents on or off; a call without it
    leaves the choice to the values again.
    """
    from pyth._printing.formatting import configure

    configure(
        profile,
        sci_mode,
        threshold,
        precision=precision,
        edgeitems=edgeitems,
        linewidth=linewidth,
    )
