"""The measurements of Torch7 in tests/data."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"


def load(name):
    return json.loads((DATA / name).read_text())


LAYOUT = load("layout.json")
GROUP_OF = dict(line.split("\t")[::-1] for line in (DATA / "symbols.txt").read_text().splitlines())
GROUPS = sorted(set(GROUP_OF.values()))


@dataclass(frozen=True)
class Declaration:
    symbol: str
    type: str  # as C would write it in a cast


def symbols():
    return set(GROUP_OF)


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
    return load("math_cases.json")["cases"] + load("rng.json")["cases"]


def streams():
    return load("rng.json")["streams"]
