"""The measurements of Torch7 in tests/data, cut down to the groups that pyth implements."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

# Naming a group here turns on its export, signature and replay tests.
GROUPS = [
    "general",
    "atomic",
    "allocator",
    "random",
    "half",
    "size",
    "storage",
    "storage_copy",
    "tensor",
    "tensor_copy",
    "tensor_random",
]

DATA = Path(__file__).resolve().parent.parent / "data"


def load(name):
    return json.loads((DATA / name).read_text())


LAYOUT = load("layout.json")


@dataclass(frozen=True)
class Declaration:
    symbol: str
    type: str  # as C would write it in a cast


def symbols():
    rows = (line.split("\t") for line in (DATA / "symbols.txt").read_text().splitlines())
    return {symbol for group, symbol in rows if group in GROUPS}


def function_type(returns, parameters):
    """The C type of a function whose parameters are written `role:type; role:type`."""
    if parameters == "-":
        return f"{returns}(void)"
    return f"{returns}({', '.join(part.split(':')[1] for part in parameters.split('; '))})"


def declarations(group):
    with (DATA / "api.tsv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["group"] == group]
    for row in rows:
        pattern = row["returns"]
        if row["kind"] == "function":
            pattern = function_type(row["returns"], row["parameters"])
        for name in row["types"].split(","):
            names = {"T": name, **LAYOUT["element_types"].get(name, {})}
            yield Declaration(row["symbol"].format(**names), pattern.format(**names))


def cases():
    recorded = load("math_cases.json")["cases"] + load("rng.json")["cases"]
    return [case for case in recorded if case["group"] in GROUPS]


def streams():
    return [stream for stream in load("rng.json")["streams"] if stream["group"] in GROUPS]
