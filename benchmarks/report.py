"""Turns a whole run into the table and the chart of docs/performance.md."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from harness import duration
from rows import FLOOR, Row

# The rest are their odd sizes, other types and layouts, and are shown by family.
HEADLINES = [
    "type matrix, 64K", "type matrix, 16M", "transpose, 4096 x 4096", "transpose, 4000 x 4000",
    "NCHW to NHWC, 32 x 3 x 224 x 224", "HWC uint8 to CHW, 1080 x 1920",
    "every second element, 16M", "fill, 16M",
    "empty(4)", "view", "narrow", "t[1, 2].item()", "t()", "a + b, 4 elements",
    "rand, 1M", "randn, 1M", "randperm, 1M",
    "add, 16M", "multiply, 16M", "add a row, 4096 x 4096", "a + b allocating, 16M",
    "add by type, 64K", "mul by type, 64K", "div by type, 64K",
    "exp, 1M", "tanh, 1M", "log, 1M", "sigmoid, 1M",
    "argmax, dim 0, 4096 x 4096", "sort with indices, 1M",
    "sum, whole, 4096 x 4096", "sum, dim 0, 4096 x 4096", "sum, dim 1, 4096 x 4096",
    "amax, whole, 4096 x 4096", "amax, dim 0, 4096 x 4096", "amax, dim 1, 4096 x 4096",
    "matmul 64", "matmul 1024", "MLP 8-16-2, batch 16", "MLP 784-128-10, batch 64",
    "load 200,000 small tensors", "one row of 400 MB, mapped",
]  # fmt: skip


@dataclass
class Result:
    """A row's ratio at each thread count, and pyth's time at the first if it has one case."""

    row: Row
    ratios: list[float] = field(default_factory=list)
    seconds: float | None = None


def headlines(results: list[Result]) -> list[Result]:
    named = {result.row.name: result for result in results}
    return [named[name] for name in HEADLINES]


def means(results: list[Result]) -> list[float]:
    columns = zip(*(result.ratios for result in results), strict=True)
    return [statistics.geometric_mean(column) for column in columns]


def figure(ratio: float, target: float = 0) -> str:
    text = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
    return f"**{text}**" if ratio < target else text


def table_rows(results: list[Result]) -> Iterator[list[str]]:
    for result in headlines(results):
        time = duration(result.seconds) if result.seconds else ""
        ratios = [figure(ratio, result.row.target) for ratio in result.ratios]
        yield [result.row.name, time, *ratios, f"{result.row.target:g}", ""]
    yield ["*Mean of the rows above*", "", *map(figure, means(headlines(results))), "2", ""]
    for area in sorted({result.row.area for result in results}):
        family = [result for result in results if result.row.area == area]
        slow = sorted((min(result.ratios), result.row.name) for result in family)
        notes = [f"{name} ({ratio:.2f})" for ratio, name in slow if ratio < FLOOR]
        yield [f"{area}, {len(family)} rows", "", *map(figure, means(family)), "", "; ".join(notes)]
    yield [f"*Mean of all {len(results)} rows*", "", *map(figure, means(results)), "", ""]


def table(results: list[Result], threads: list[int]) -> str:
    titles = ["Work", "Time", *map(counted, threads), "Target", f"Rows under {FLOOR}"]
    lines = [titles, ["---"] * len(titles), *table_rows(results)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def counted(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def chart(results: list[Result], threads: list[int]) -> str:
    """An SVG of bars that start at 1, on a logarithmic scale."""
    level, per_doubling, pitch, top, largest = 310, 90, 18, 50, 32
    colours = ("#1f6fb2", "#e08a1e", "#3a9d5d", "#9467bd")
    shown = headlines(results)
    height, thickness = top + pitch * len(shown) + 10, (pitch - 4) / len(threads)

    def place(ratio: float) -> float:
        return round(level + per_doubling * math.log2(min(ratio, largest)), 1)

    def text(x: float, y: float, words: str, style: str) -> str:
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    def box(x: float, y: float, width: float, height: float, fill: str) -> str:
        return f'<rect x="{x}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}"/>'

    parts = [box(0, 0, 800, height, "white")]
    parts += [text(10, 18, "The faster peer's time over pyth's", 'font-weight="bold"')]
    for tick in (1, 2, 4, 8, 16, largest):
        parts += [box(place(tick), top - 4, 1, height - top, "#ccc")]
        label = f"{tick}+" if tick == largest else str(tick)
        parts += [text(place(tick), top - 9, label, 'text-anchor="middle"')]
    for i, (count, colour) in enumerate(zip(threads, colours, strict=False)):
        parts += [text(level + 90 * i, 18, f"■ {counted(count)}", f'fill="{colour}"')]
    parts += [text(level + 90 * len(threads), 18, "| target", "")]
    for line, result in enumerate(shown):
        y = top + pitch * line
        parts += [text(level - 60, y + 11, result.row.name, 'text-anchor="end"')]
        for i, (ratio, colour) in enumerate(zip(result.ratios, colours, strict=False)):
            left, right = sorted((level, place(ratio)))
            parts += [box(left, y + i * thickness, right - left, thickness, colour)]
        parts += [box(place(result.row.target) - 1, y - 1, 2, pitch - 2, "black")]
    frame = f'viewBox="0 0 800 {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
