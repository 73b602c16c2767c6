"""Changes that keep a file well-formed, but put one kind of value where another belongs."""

import json
import re

from archives import TAR_HEADERS
from support.pickle_bytes import called, expanded, pushed, storage
from support.t7_bytes import (
    float_storage,
    float_tensor,
    instance,
    ints,
    longs,
    number,
    string,
    table,
)

VALUES = [
    *(None, True, -1, 0, 1, 2, 65, 2**31, 2**40, 2**62, 2**63, 10**400, 0.5, float("nan")),
    *(
        "",
        "0",
        "cpu",
        "storage",
        "\ud800",
        b"C\0",
        b"C\2ab",
        (),
        (0,),
        (1, 1),
        (2**40,),
        (2**31, 0),
    ),
    *([], [0], [[]], {}, {"neg": 1}, {"conj": 1}, {0: 0}, set()),
    *(storage("Byte"), storage("QInt8"), called("a.b"), called("collections.OrderedDict")),
    *(
        expanded(kind, *sizes)
        for kind in ("Byte", "Long", "Float", "ComplexFloat")
        for sizes in [(), (2,), (2**40,), (1, 2**40), (2, 2**40), (2**40, 0), (0, 2**40)]
    ),
]
PUSHES = list(map(pushed, VALUES))
# After a number, an end of a tuple, a call, or a use of the memo.
PICKLED_VALUE = re.compile(rb"(?s)[Kqh].|[\x85-\x89\x94)QRt]")

TAR_NUMBER = re.compile(rb"[0-7]{11}\0")
TAR_NUMBERS = [
    *(b"%011o\0" % size for size in (0, 1, 512, 2**32)),
    *(size.to_bytes(12, "big", signed=True) for size in (-1, -512, -1024, -2048, -(2**95) + 2**70)),
]

OBJECTS = [
    *(ints(0), ints(5, 1), string("weight"), string("modules"), table(90)),
    *map(number, (0, 1, 2, -1, 2.0**53, 1e300, float("nan"))),
    float_tensor(91, [2, 2], [0, 1], 1, float_storage(92, [1, 2])),
    instance(93, "tds.Vec", longs(0)),
    *(ints(3, index) for index in range(1, 9)),
]
T7_VALUE = re.compile(rb"(?s)\x01\0\0\0.{8}|\x05\0\0\0.{4}")


def replaced(data, pattern, choices, rng):
    start, end = rng.choice([match.span() for match in pattern.finditer(data)] or [(0, 0)])
    return data[:start] + rng.choice(choices) + data[end:]


def checkpoints(data, rng):
    """Replace a size in a tar, or the top of a pickle's stack, perhaps from its memo."""
    if data.startswith(TAR_HEADERS) and rng.random() < 0.5:
        return replaced(data, TAR_NUMBER, TAR_NUMBERS, rng)
    ends = [match.end() for match in PICKLED_VALUE.finditer(data)] or [0]
    names = re.findall(rb"c[\w.]+\n\w+\n", data) or [b"N"]
    remembered = b"h%c" % rng.randrange(rng.choice([12, 40]))
    value = rng.choice([rng.choice(PUSHES), rng.choice(PUSHES), remembered, rng.choice(names)])
    change = rng.choice([b"0" + value] * 5 + [value + then for then in (b"b", b"a", b"\x85R")])
    place = rng.choice(ends)
    return data[:place] + change + data[place:]


def t7(data, rng):
    """Replace a number or a boolean with another object."""
    return replaced(data, T7_VALUE, OBJECTS, rng)


JSON_VALUE = re.compile(rb'"[^"]*"|-?[0-9.]+|true|\[[^][]*\]|\{[^{}]*\}')
JSON_VALUES = [
    *(json.dumps(value).encode() for value in VALUES if isinstance(value, (int, float, str))),
    *(b"null", b"[]", b"{}", b"[0,0]", b"[1,0]", b"[[]]", b'"-1"', b'"99999999999"', b'"../a"'),
    *(b"[0,4611686018427387904]", b"[%s1]" % (b"1," * 1030), b'"F4"', b'"C64"', b'"BOOL"', b'"."'),
]
NPY_VALUE = re.compile(rb"'[^']*'|\([^()]*\)|False|True")
NPY_VALUES = [
    *(b"'%s'" % kind for kind in (b"O", b"U0", b"V0", b">U1", b">c8", b"T", b"2i4", b"U99999999")),
    *(b"()", b"(0,)", b"(-1,)", b"(1.0,)", b"(True,)", b"(0,2**62)", b"(0,4611686018427387904)"),
    *(b"(%s)" % (b"1," * 70), b"[]", b"[('','U1',(2,))]", b"('U1',(2,))", b"None", b"True", b"1L"),
]


def safetensors(data, rng):
    return replaced(data, JSON_VALUE, JSON_VALUES, rng)


def torchscript(data, rng):
    return rng.choice([safetensors, safetensors, checkpoints])(data, rng)


def npz(data, rng):
    """Replace a value in a header, whose padding keeps its length."""
    changed = replaced(data, NPY_VALUE, NPY_VALUES, rng)
    longer = len(changed) - len(data)
    return changed.replace(b" " * max(longer, 0) + b"\n", b" " * max(-longer, 0) + b"\n", 1)
