"""Copies, fills, and the cost of a call."""

from __future__ import annotations

import itertools

from harness import Work
from rows import TYPES, Array, Cases, K, M, call, operands, row, values


def copying(dst: Array, src: Array, limit: bool = True) -> Work:
    statements = {
        "pyth": "p_dst.copy_(p_src)",
        "numpy": "np.copyto(n_dst, n_src, 'unsafe')",
        "torch": "t_dst.copy_(t_src)",
    }
    work = Work(statements, operands(dst=dst, src=src))
    if limit:
        add_memcpy(work, dst.nbytes + src.nbytes)
    return work


def add_memcpy(work: Work, traffic: int) -> None:
    """A one-thread memcpy that reads and writes as many bytes in all."""
    work.names["to"] = values(traffic // 2, "uint8").data
    work.names["source"] = values(traffic // 2, "uint8").data
    work.statements["memcpy"] = "to[:] = source"


def matrix(count: int, offset: int = 0) -> Cases:
    sources = {dtype: values(count, dtype, offset) for dtype in TYPES}
    targets = {dtype: values(count, dtype, 3 * offset) for dtype in TYPES}
    for to, source in itertools.product(TYPES, TYPES):
        yield f"{source} to {to}", copying(targets[to], sources[source], limit=False)


def wider_matrix(count: int) -> Cases:
    """The types that TH lacks, to and from each other and the commonest of the rest."""
    for own in NON_TH_TYPES:
        for other in (*NON_TH_TYPES, "uint8", "int64", "float32", "float64"):
            for source, to in {(own, other): None, (other, own): None}:
                is_repeat = source != own and source in NON_TH_TYPES
                if not is_repeat and ("complex" in to or "complex" not in source):
                    yield (
                        f"{source} to {to}",
                        copying(values(count, to), values(count, source), False),
                    )


def permuted(
    shape: tuple[int, ...], order: tuple[int, ...], source: str = "float32", to: str = ""
) -> Cases:
    src = values(shape, source).transpose(order)
    yield "", copying(values(src.shape, to or source), src)


def every(step: int, count: int, dtype: str = "float32") -> Cases:
    src = values(count, dtype)[::step]
    yield "", copying(values(src.shape, dtype), src)


def contiguous(count: int) -> Cases:
    yield "", copying(values(count), values(count))


def fill(count: int, offset: int = 0) -> Cases:
    names = operands(a=values(count, offset=offset))
    work = Work({"pyth": "p_a.fill_(1.5)", "numpy": "n_a.fill(1.5)", "torch": "t_a.fill_(1.5)"})
    work.names = names
    add_memcpy(work, 4 * count)
    yield "", work


NON_TH_TYPES = ("uint16", "uint32", "uint64", "complex64", "complex128")
NHWC, CHW = (0, 2, 3, 1), (2, 0, 1)

ROWS = [
    row("copy", "type matrix, 64K", 1.5, matrix, 64 * K),
    row("copy", "type matrix, 65,003 at odd offsets", 1.5, matrix, 65_003, 1),
    row("copy", "type matrix, 16M", 1.25, matrix, 16 * M),
    row("copy", "type matrix, 15,000,017 at odd offsets", 1.25, matrix, 15_000_017, 1),
    row("copy", "complex and unsigned types, 65,003", 0.9, wider_matrix, 65_003),
    row("copy", "transpose, complex128 1001 x 1501", 0.9, permuted, (1001, 1501), (1, 0), "D"),
    row("copy", "contiguous, 16M", 0.9, contiguous, 16 * M),
    row("copy", "transpose, 4096 x 4096", 2, permuted, (4096, 4096), (1, 0)),
    row("copy", "transpose, 4000 x 4000", 3.5, permuted, (4000, 4000), (1, 0)),
    row("copy", "transpose, 4001 x 3997", 3.5, permuted, (4001, 3997), (1, 0)),
    row("copy", "transpose, 301 x 203", 0.9, permuted, (301, 203), (1, 0)),
    row("copy", "transpose, uint8 4001 x 3997", 0.9, permuted, (4001, 3997), (1, 0), "uint8"),
    row("copy", "transpose, float64 2001 x 3001", 0.9, permuted, (2001, 3001), (1, 0), "float64"),
    row("copy", "NCHW to NHWC, 32 x 3 x 224 x 224", 2, permuted, (32, 3, 224, 224), NHWC),
    row("copy", "NCHW to NHWC, 31 x 3 x 223 x 227", 2, permuted, (31, 3, 223, 227), NHWC),
    row("copy", "NCHW to NHWC, 17 x 5 x 223 x 227", 2, permuted, (17, 5, 223, 227), NHWC),
    row("copy", "NCHW to NHWC, 8 x 67 x 55 x 57", 0.9, permuted, (8, 67, 55, 57), NHWC),
    row("copy", "HWC uint8 to CHW, 1080 x 1920", 2, permuted, (1080, 1920, 3), CHW, "uint8", "f"),
    row("copy", "HWC uint8 to CHW, 1079 x 1917", 2, permuted, (1079, 1917, 3), CHW, "uint8", "f"),
    row("copy", "every second element, 16M", 1.1, every, 2, 16 * M),
    row("copy", "every second element, 30,000,017", 1.1, every, 2, 30_000_017),
    row("copy", "every seventh element, 16M", 0.9, every, 7, 16 * M),
    row("copy", "fill, 16M", 1.5, fill, 16 * M),
    row("copy", "fill, 15,000,017 at an odd offset", 1.5, fill, 15_000_017, 1),
    row("call", "create 4", 1.2, call, "pyth.FloatTensor(4)", "np.empty(4, 'f')", "torch.empty(4)"),
    row("call", "create from a list", 1.2, call, "pyth.tensor([1.0] * 4)", "np.array([1.0] * 4)"),
    row("call", "view", 1.2, call, "$.view(2, 8)", "$.reshape(2, 8)"),
    row("call", "narrow", 1.2, call, "$.narrow(0, 1, 2)", "$[1:3]"),
    row("call", "t[1, 2].item()", 1.2, call, "$[1, 2].item()", "$[1, 2].item()"),
    row("call", "t()", 0.9, call, "$.t()", "$.T"),
]
