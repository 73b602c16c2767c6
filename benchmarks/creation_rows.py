"""Factories, each allocating its result."""

from __future__ import annotations

from harness import Work
from rows import Cases, call, operands, row


def making(ours: str, numpy: str) -> Cases:
    statements = {"pyth": f"pyth.{ours}", "torch": f"torch.{ours}", "numpy": f"np.{numpy}"}
    yield "", Work(statements, operands())


LARGE = {
    "zeros({n})": "zeros({n}, 'f')",
    "ones({n})": "ones({n}, 'f')",
    "arange({n})": "arange({n})",
    "arange(0, {n} / 2, 0.5)": "arange(0, {n} / 2, 0.5, 'f')",
    "linspace(0, 1, {n})": "linspace(0, 1, {n}, dtype='f')",
}
OTHERS = {
    "logspace(0, 3, 1_000_003)": "logspace(0, 3, 1_000_003, dtype='f')",
    "blackman_window(1_000_003)": "blackman(1_000_003)",
    "bartlett_window(1_000_003)": "bartlett(1_000_003)",
    "kaiser_window(1_000_003)": "kaiser(1_000_003, 12)",
    "fft.fftfreq(1_000_003)": "fft.fftfreq(1_000_003)",
    "eye(1001)": "eye(1001, dtype='f')",
    "eye(4001)": "eye(4001, dtype='f')",
    "tril_indices(2001, 2001)": "tril_indices(2001)",
}
SIZED = {
    ours.format(n=n): numpy.format(n=n)
    for ours, numpy in LARGE.items()
    for n in ("1_000_003", "16_000_003")
}

ROWS = [
    row("call", "empty(4)", 1.2, call, "pyth.empty(4)", "np.empty(4, 'f')"),
    row("call", "zeros(4)", 1.2, call, "pyth.zeros(4)", "np.zeros(4, 'f')"),
    *(row("factory", ours, 1, making, ours, numpy) for ours, numpy in (SIZED | OTHERS).items()),
]
