"""Objects of the kinds that people save, and a strict comparison of two of them."""

import struct
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from functools import partial

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import pyth
from support import TYPES, counting, noise
from support.strategies import one_of, shapes

LUA_SCALARS = [True, False, 0, -7, 2**53, 0.1, 1e300, float("inf"), "", "é\n\0 \r", "\udcff", "V 1"]
SCALARS = [
    *LUA_SCALARS,
    *(None, 1.0, -0.0, float("nan"), 255, 256, 2**16, -(2**31), 2**31, 2**62 + 1, -(2**2000)),
    *(1 - 2j, b"", b"a", b"\xff\0", "a", "\ud800", ()),
]
KEYS = [None, True, 0, 1, 2, 2.5, "a", b"a", "", (1, "b"), 2**70]
# Made once, since a long double's padding is uninitialised.
ARRAYS = [np.arange(3).astype(kind) for kind in (">i4", "u8", "c16", "g", "U2", "S1", "M8[D]")]


@st.composite
def views(draw, library, names, lua=False):
    """A few flat tensors, and views of them at any offsets and strides."""
    bases, found = [], []
    for seed in range(draw(st.integers(1, 3))):
        name = draw(one_of(*names))
        values = noise(40, "float32" if name == "bfloat16" else name, seed)
        bases.append(library.tensor(values).to(getattr(library, name)))
    for _ in range(draw(st.integers(1, 4))):
        size = draw(shapes(3, (1, 2, 3) if lua else (1, 2, 3, 0), int(lua)))
        stride, offset = [draw(st.integers(0, 4)) for _ in size], draw(st.integers(0, 5))
        view = _choose(draw, bases).as_strided(size, stride, offset).detach()
        found.append(
            view.requires_grad_(view.is_floating_point() and not lua and draw(st.booleans()))
        )
    return bases, found


def _choose(draw, items):
    """By position, since tensors and cyclic containers neither hash nor compare."""
    return items[draw(st.integers(0, len(items) - 1))]


def sparse_and_quantized(library, kind="qint8"):
    dense = library.tensor(np.random.default_rng(0).normal(size=(3, 4))).float()
    indices = library.tensor([[2, 0, 2], [1, 3, 1]])
    scales = library.tensor([0.1, 0.2, 0.5])
    per_tensor = library.quantize_per_tensor(dense, 0.1, 3, getattr(library, kind))
    return [
        *(dense.to_sparse(), dense.to_sparse(1), (dense > 0).to_sparse(), dense[:0].to_sparse()),
        library.sparse_coo_tensor(indices, dense[0, :3].clone(), (3, 2**40)),
        *(per_tensor, per_tensor[1:].t()),
        library.quantize_per_channel(dense, scales.double(), indices[0], 0, library.qint8),
        library.quantize_per_channel(dense, scales, scales * 3, 0, library.quint8),
    ]


def beyond_weights(bases, name="float32", normals=1):
    """What `torch.load` takes only without `weights_only`, or only pyth has."""
    array = noise(24, name, 1).reshape(2, 3, 4)
    generators = [pyth.Generator(stream=name).manual_seed(7) for name in ("pytorch", "torch7")]
    for generator in generators:
        pyth.randn(normals, dtype=pyth.float64, generator=generator)
    return [
        *(array, array.T, array[::-1, ::2], array[:0], array[0, 0, 0, ...], array[1, 2, 3]),
        *(each.copy() for each in ARRAYS),
        *(np.zeros(2, [("a", "i2"), ("b", [("c", ">f4", (2,))])]), np.str_("é"), np.float64(1)),
        *(np.timedelta64(3, "ms"), np.ma.array(array, mask=array > 0), np.ma.array([1, 2])),
        np.ma.array([1.0, 2.0], mask=[0, 1], fill_value=-1, hard_mask=True),
        *(*generators, frozenset([1, "a"]), range(1, 9, 2), 2**3000, pyth.channels_last),
        *(bases[0].storage(), bases[-1].max(0), pyth.zeros(2, 3, names=("N", None))),
        pyth.eye(2).to_sparse().requires_grad_(),
    ]


@st.composite
def graphs(draw, level, library=pyth):
    """Each level has more kinds: "lua", then "weights" for `weights_only`, then "all"."""
    lua, choose = level == "lua", partial(_choose, draw)
    names = [name for name in TYPES if name != "bool"] if lua else [*TYPES, "bfloat16"]
    bases, tensors = draw(views(library, names, lua))
    groups, kinds = [LUA_SCALARS if lua else SCALARS, tensors], [list, dict]
    if lua:
        groups.append([base.storage() for base in bases])
    else:
        small = [library.Size([2, 0]), library.device("cuda", 1), library.float16, library.strided]
        small += [library.per_tensor_affine, {1, "a", (2,)}, set(), bytearray(b"\x80"), [], {}]
        groups += [sparse_and_quantized(library, choose(["qint8", "quint8", "qint32"])), small]
        kinds += [OrderedDict, Counter]
    if level == "all":
        groups.append(beyond_weights(bases, choose(TYPES), choose(range(4))))
        kinds += [lambda: defaultdict(list), defaultdict, lambda: deque(maxlen=9)]
    if level != "weights":
        kinds += [pyth.Table, lambda: pyth.Record("a.B", version=choose(range(4)))]

    nodes = [choose(kinds)() for _ in range(draw(st.integers(1, 12)))]
    # A Counter in a cycle is past PyTorch's own pickles.
    branches = [node for node in nodes if level == "all" or type(node) is not Counter] or [[0]]
    for node in nodes:
        for place in range(draw(st.integers(1, 5))):
            value = choose(choose([*groups, branches]))
            value = (value, choose(tensors)) if not lua and choose(range(10)) == 5 else value
            if isinstance(node, (list, deque)):
                node.append(value)
            elif isinstance(node, pyth.Table):
                node[choose([True, 1, *nodes]) if place else False] = value
            elif lua or isinstance(node, pyth.Record):
                node[choose([f"k{place}", -place, place + 0.5])] = value
            else:
                node[choose(KEYS)] = value
        if type(node) is OrderedDict:
            node._metadata = {"": {"version": 1}}
        if type(node) is pyth.Record and not lua:
            node.args = (choose(branches), "text")[: choose(range(3))]
    return nodes


def sample_graphs(count):
    """New objects at each call, equal to those of the last."""
    found = []

    @settings(max_examples=count, derandomize=True, database=None, deadline=None)
    @given(graphs("all"))
    def collect(graph):
        found.append(graph)

    collect()
    return found


def shrunken():
    tensor = counting(4)
    tensor.storage().resize_(2)
    return tensor


def _class_of(value):
    """The same for both libraries."""
    for base in type(value).__mro__:
        if base.__module__.partition(".")[0] in ("pyth", "torch") and base.__name__ == "Tensor":
            return "Tensor"
    is_ours = type(value).__module__.partition(".")[0] in ("pyth", "torch")
    return type(value).__name__ if is_ours else type(value)


def _spelling(value):
    return str(value).replace("torch.", "pyth.")


def _memory(tensor):
    """The identity of its storage, and all the bytes there."""
    if isinstance(tensor, pyth.Tensor):
        whole = pyth.empty(0, dtype=tensor.dtype).set_(tensor.storage())
        return whole.data_ptr(), whole.view(pyth.uint8).tolist()
    return tensor.untyped_storage().data_ptr(), tensor.untyped_storage().tolist()


def _tensor_facts(tensor):
    facts = [_spelling(tensor.dtype), tuple(tensor.shape), tensor.requires_grad, tensor.is_sparse]
    facts.append(tuple(filter(None, getattr(tensor, "names", ()))) if not tensor.is_sparse else ())
    if tensor.is_sparse:
        return [
            *facts,
            tensor.is_coalesced(),
            tensor._indices().tolist(),
            tensor._values().tolist(),
        ]
    facts += [tensor.stride(), tensor.storage_offset()]
    if tensor.is_quantized:
        facts += [_spelling(tensor.qscheme()), tensor.int_repr().tolist()]
        facts.append(tensor.dequantize().tolist())
    return facts


def _facts_and_parts(value):
    """What must be equal, and the objects to compare next."""
    if isinstance(value, np.ma.MaskedArray):
        return value.hardmask, [value.data, value.mask, value.fill_value]
    if isinstance(value, (np.ndarray, np.generic)):
        return (value.dtype, value.shape, repr(value.tolist()), value.flags.fnc), []
    if isinstance(value, pyth.Storage):
        return repr(value.tolist()), []
    if isinstance(value, pyth.Generator):
        return (value.stream, value.get_state().tolist()), []
    if isinstance(value, pyth.Record):
        return (value.name, value.version), [value.args, value.fields]
    if isinstance(value, Mapping):
        facts = getattr(value, "__dict__", None), getattr(value, "default_factory", None)
        return facts, [*value, *value.values()]
    if isinstance(value, (list, tuple, deque)):
        return getattr(value, "maxlen", None), list(value)
    if isinstance(value, float):
        return struct.pack("d", value), []
    return _spelling(value) if isinstance(_class_of(value), str) else value, []


def assert_isomorphic(first, second):
    """Equal values of the same types, which share the same objects and storages."""
    twins, storages, pending = {}, set(), [(first, second)]
    while pending:
        a, b = pending.pop()
        assert _class_of(a) == _class_of(b)
        if isinstance(a, (Mapping, list, deque, set, pyth.Record)) or _class_of(a) == "Tensor":
            if id(a) in twins:
                assert twins[id(a)][1] is b
                continue
            twins[id(a)] = a, b
        if _class_of(a) == "Tensor":
            assert _tensor_facts(a) == _tensor_facts(b)
            if not (a.is_sparse or a.is_quantized):
                (place, data), (other_place, other_data) = _memory(a), _memory(b)
                assert data == other_data
                storages.add((place, other_place))
            continue
        if isinstance(a, pyth.Storage):
            storages.add((a.data_ptr(), b.data_ptr()))
        (facts, parts), (other_facts, other_parts) = _facts_and_parts(a), _facts_and_parts(b)
        assert facts == other_facts
        pending += zip(parts, other_parts, strict=True)
    assert len({id(b) for _, b in twins.values()}) == len(twins)
    assert len(storages) == len(dict(storages)) == len({b for _, b in storages})
