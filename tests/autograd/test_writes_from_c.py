"""A C function that changes a saved element makes the backward pass raise, and no other does."""

import csv
import ctypes
import re
from contextlib import ExitStack, contextmanager
from ctypes import c_float, c_long, c_void_p

import numpy as np
import pytest
from abi import operands, reference
from abi.library import ELEMENTS, SCALARS, Library
from abi.replay import hold_storages
from abi.toolchain import output_of
from support import run_python

import pyth

WEIGHT = pyth.ones((), requires_grad=True)


class OwnLibrary(Library):
    """The libTH that pyth itself has loaded. Its errors are collected on this thread only."""

    def __init__(self):
        self._loaded, self.errors = ctypes.CDLL(pyth.get_library()), []
        note = ctypes.CFUNCTYPE(None)(lambda: self.errors.append("error"))
        self._handlers = {"THSetErrorHandler": note, "THSetArgErrorHandler": note}

    @contextmanager
    def collecting(self):
        for setter, handler in self._handlers.items():
            self.call(setter, handler, None)
        yield self
        for setter in self._handlers:
            self.call(setter, None, None)


@pytest.fixture
def c():
    with OwnLibrary().collecting() as library:
        yield library


def raises(result):
    try:
        pyth.autograd.grad(result.sum(), WEIGHT, retain_graph=True)
    except RuntimeError as error:
        assert "modified" in str(error)
        return True
    return False


def pointer(tensor):
    return c_void_p(tensor.cptr)


def storage_of(c, tensor):
    return c.new("THFloatTensor_storage", pointer(tensor))


class SavedElements:
    """Saves each element of an operand's memory for a backward pass of its own."""

    def __init__(self, operand):
        if storage := operands.borrow_storage(operand):
            address, count = storage.fields.data, storage.fields.size
        else:
            address, count = ctypes.addressof(operand.argument), len(operand.argument)
        size = ctypes.sizeof(ELEMENTS[operand.element])
        memory = (ctypes.c_uint8 * (count * size)).from_address(address or 0)
        self.bytes = np.ctypeslib.as_array(memory).reshape(count, size)
        self.before = self.bytes.copy()
        self.results = [offset * WEIGHT for offset in pyth.from_numpy(self.bytes)] if count else []

    def changed(self):
        return set(np.flatnonzero((self.bytes != self.before).any(1)).tolist())

    def raising(self):
        return {offset for offset, result in enumerate(self.results) if raises(result)}


def check_case(c, case):
    """Gives whether any element changed. `after` says which arguments are outputs."""
    outputs = {int(at): want for at, want in case.get("after", {}).items()}
    with ExitStack() as cleanup:
        arguments = []
        for at, spec in enumerate(case["args"]):
            arguments.append(operands.build(c, spec, arguments))
            owner = arguments[-1]
            if at in outputs and isinstance(owner, operands.Tensor):
                make_room(c, owner, outputs[at])
        for each in set(arguments):
            cleanup.callback(each.free)
        hold_storages(arguments, cleanup)
        parts = {part for each in arguments for part in getattr(each, "tensors", [each])}
        saved = {
            each: SavedElements(each)
            for each in parts
            if each.storage_address or isinstance(each, operands.Array)
        }
        c.errors.clear()
        returns = case.get("returns", "void")
        made = c.call(
            case["symbol"],
            *(each.argument for each in arguments),
            returns=SCALARS.get(returns, c_void_p),
        )
        assert bool(c.errors) == ("error" in case), case
        if made and returns not in SCALARS:
            operands.adopt(c, returns, made).free()

        written = {arguments[at] for at in outputs}
        for each, cells in saved.items():
            own = (
                range(len(cells.results)) if isinstance(each, operands.Array) else each.locations()
            )
            allowed = set(own) if each in written and case["group"] != "tensor" else cells.changed()
            assert cells.changed() <= cells.raising() <= allowed, case
        return any(cells.changed() for cells in saved.values())


def make_room(c, tensor, want):
    """An output must not move while its memory is borrowed, so its storage grows beforehand."""
    dims = zip(want.get("size", []), want.get("stride", []), strict=True)
    needed = want.get("offset", 0) + 8 + sum(size * stride for size, stride in dims)
    old = operands.borrow_storage(tensor)
    values = old.values() if old else []
    storage = operands.Storage.holding(c, tensor.element, values + [77] * (needed - len(values)))
    if old:
        old.call("swap", storage.argument)
    else:
        tensor.call("setStorageNd", storage.argument, c_long(0), 0, None, None)
    storage.free()


def unrecorded_cases():
    """The same form, for the writing functions that have no recorded call."""

    def case(symbol, outputs, *args):
        after = {at: {"size": [5048 if "RNG" in symbol else 4], "stride": [1]} for at in outputs}
        return {"symbol": symbol, "group": "unrecorded", "args": args, "after": after}

    def vector(element, *data):
        return {"tensor": element, "size": [len(data)], "stride": [1], "offset": 0, "data": data}

    for name in ELEMENTS:
        first, second = ({"storage": name, "data": data} for data in ([1, 2, 3], [4, 5, 6]))
        scalar = next(
            key for key, each in SCALARS.items() if each is ELEMENTS[name.replace("Half", "Short")]
        )
        yield case(f"TH{name}Storage_fill", [0], first, {scalar: 9})
        yield case(f"TH{name}Storage_set", [0], first, {"long": 1}, {scalar: 9})
        yield case(f"TH{name}Storage_copy", [0], first, second)
        yield case(f"TH{name}Storage_rawCopy", [0], first, {"array": name, "data": [4, 5, 6]})
    rng, long = {"generator": 1}, {"tensor": "Long"}
    yield case("THByteTensor_getRNGState", [1], rng, {"tensor": "Byte"})
    for name in ("Float", "Double"):
        table = vector("Long", 1, 1), vector(name, 0.5, 1)
        prefix = f"TH{name}Tensor_multinomialAlias"
        yield case(f"{prefix}Setup", [1, 2], vector(name, 0.25, 0.75), long, {"tensor": name})
        yield case(f"{prefix}Draw", [0], vector("Long", 9, 9), rng, *table)
    yield from lapack_cases()


def rows_of_api():
    with (reference.DATA / "api.tsv").open(newline="") as table:
        return [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] == "function"]


def lapack_cases():
    """Each routine gets a positive definite matrix with a gap after each column."""
    letters = {"uplo": "U", "trans": "N", "diag": "N", "side": "L", "jobu": "A", "jobvt": "S"}
    numbers = {"lwork": 24, "nrhs": 2, "tol": -1, "m": 2, "n": 2, "k": 2}
    inputs = {"trtrs": "a", "getri": "ipiv", "getrs": "a ipiv", "potrs": "a", "orgqr": "tau"}
    inputs["ormqr"] = "a tau"
    for row in rows_of_api():
        for name in row["types"].split(",") if row["group"] == "lapack" else []:
            args, after = [], {}
            for at, parameter in enumerate(row["parameters"].split("; ")):
                role, c_type = parameter.replace("{elem}", name.lower()).split(":")
                if c_type == "char":
                    args.append({"char": ord(letters.get(role, "V"))})
                elif not c_type.endswith("*"):
                    args.append({c_type: numbers.get(role, 3)})
                else:
                    data = [2, 2, 2] if c_type == "int*" else [4, 1, 9, 1, 3, 9] * 4
                    args.append({"array": c_type[:-1].title(), "data": data})
                    if role not in inputs.get(row["name"], "").split():
                        after[at] = {}
            symbol = row["symbol"].format(T=name)
            yield {"symbol": symbol, "group": "lapack", "args": args, "after": after}


CASES = [*reference.cases(), *unrecorded_cases()]


@pytest.mark.parametrize("group", sorted({case["group"] for case in CASES}))
def test_every_changed_element_raises_and_none_outside_the_outputs(c, group):
    changed = [check_case(c, case) for case in CASES if case["group"] == group]
    assert any(changed)


# Tested below, one by one.
TESTED_ALONE = r"Storage_(resize|swap|inferSize.)|freeCopyTo|File_(read|write)|MemoryFile_storage"
# These write no element of a storage or of an array that they are given.
WRITE_NO_ELEMENTS = (
    r"_(new\w*|free|retain|(set|clear)Flag|data|get|size|elementSize|storage|(size)?[dD]esc)$"
    r"|_(expandNd|setRNGState|vectorDispatchInit|inferExpandGeometry)$|^THSize_|File_"
)
HOLD_NO_ELEMENTS = {"general", "atomic", "allocator", "random", "half", "logadd"}


def test_the_sweep_leaves_out_no_function_that_writes():
    swept = {case["symbol"] for case in CASES}
    assert [
        row["symbol"]
        for row in rows_of_api()
        if row["group"] not in HOLD_NO_ELEMENTS
        and not re.search(f"{TESTED_ALONE}|{WRITE_NO_ELEMENTS}", row["symbol"])
        and not swept & {row["symbol"].format(T=name) for name in row["types"].split(",")}
    ] == []


@pytest.fixture
def x():
    return pyth.arange(1.0, 13.0).view(3, 4)


def raising_rows(x, write):
    results = [row * WEIGHT for row in x]
    write()
    return [at for at, result in enumerate(results) if raises(result)]


def test_indexed_writes_spare_the_elements_that_they_do_not_select(c, x):
    index, mask = pyth.tensor([[2, 2, 2, 2]]), (x == 12).to(pyth.uint8)
    slices, src = index[0, :1], pyth.zeros(1, 4)
    calls = {
        "indexFill": (0, pointer(slices), c_float(0)),
        "indexAdd": (0, pointer(slices), pointer(src)),
        "scatter": (0, pointer(index), pointer(src)),
        "maskedFill": (pointer(mask), c_float(0)),
        "maskedCopy": (pointer(mask), pointer(src)),
    }
    for name, arguments in calls.items():

        def write(name=name, arguments=arguments):
            c.call(f"THFloatTensor_{name}", pointer(x), *arguments)

        assert raising_rows(x, write) == [2 if "masked" in name else 1]


@pytest.mark.parametrize("dim", range(3))
def test_a_list_of_slices_counts_for_exactly_their_elements(c, dim):
    memory, index = pyth.ones(40), pyth.tensor([2, 1, 2])
    block = memory.as_strided((3, 3, 3), (1, 12, 4), 2)
    arguments = pointer(block), dim, pointer(index), c_float(0)
    raising = raising_rows(memory, lambda: c.call("THFloatTensor_indexFill", *arguments))
    positions = np.arange(2, 38).reshape(3, 3, 4)[..., :3].transpose(2, 0, 1)
    assert raising == sorted(positions.take([0, 1], dim).flat)


@pytest.mark.parametrize("count", [1, 2])
def test_a_call_for_each_element_counts_for_its_own(c, x, count):
    offset, cells = c_void_p(x.data_ptr() + 20), x.view(-1)
    arguments = offset, offset, offset, c_float(1), c_long(count)
    assert raising_rows(cells, lambda: c.call("THFloatVector_cadd", *arguments)) == [5, 6][:count]


def test_free_copy_to(c, x):
    copy, row = c.new("THFloatTensor_newWithSize1d", c_long(4)), x[1]
    assert raising_rows(x, lambda: c.call("THFloatTensor_freeCopyTo", copy, pointer(row))) == [1]


def test_resizing_or_swapping_a_storage_counts_unless_it_fails(c, x):
    storage, other = storage_of(c, x), pyth.zeros(12)
    assert raising_rows(x, lambda: c.call("THFloatStorage_resize", storage, c_long(-1))) == []
    for name, *arguments in [
        ("resize", storage, c_long(5000)),
        ("swap", storage, storage_of(c, other)),
        ("swap", storage_of(c, other), storage),
    ]:
        result = x * WEIGHT
        c.call(f"THFloatStorage_{name}", *arguments)
        assert raises(result)


def test_an_inferred_size_is_a_write(c):
    sizes = pyth.tensor([5, 6])
    result, two = sizes * WEIGHT, (c_long * 2)(3, 4)
    storage = storage_of(c, sizes)
    c.call("THLongStorage_inferSize2", storage, two, c_long(2), two, c_long(2), None, 0)
    assert sizes.tolist() == [3, 4] and raises(result)


@pytest.mark.parametrize("move", ["from C", "from Python", "to shared memory"])
def test_saved_elements_are_followed_when_their_storage_moves(c, x, move):
    results, other, before = [row * WEIGHT for row in x], x[2], x.data_ptr()
    c.call("THFloatVector_fill", (c_float * 1)(), c_float(0), c_long(1))
    if move == "from C":
        c.call("THFloatTensor_resize1d", pointer(other), c_long(10**7))
    elif move == "from Python":
        other.resize_(10**7)
    else:
        x.share_memory_()
    assert x.data_ptr() != before and not raises(results[0]) and not raises(results[1])
    c.call("THFloatVector_fill", c_void_p(x.data_ptr()), c_float(0), c_long(4))
    assert raises(results[0]) and not raises(results[1])


@pytest.mark.parametrize("name", ELEMENTS)
@pytest.mark.parametrize("raw", [False, True])
def test_a_file_read_counts_as_far_as_it_gets(c, tmp_path, name, raw):
    """The file ends inside the second element, or with it if that is one byte."""
    (tmp_path / "short").write_bytes(bytes([9] * (ctypes.sizeof(ELEMENTS[name]) + 1)))
    file = c.new("THDiskFile_new", bytes(tmp_path / "short"), b"r", 0)
    storage = operands.Storage.holding(c, name, [1, 2, 3])
    target = (c_void_p(storage.fields.data), c_long(3)) if raw else (storage.argument,)
    c.call("THFile_binary", file)
    for touched in ({0, 1}, set()):
        saved = SavedElements(storage)
        c.call(f"THFile_read{name}{'Raw' * raw}", file, *target)
        assert saved.changed() == saved.raising() == touched
    c.call("THFile_free", file)
    storage.free()


def test_a_memory_file_writes_to_its_storage(c):
    text = pyth.tensor([1, 2, 3, 4, 5, 0], dtype=pyth.int8).view(3, 2)
    file = c.new("THMemoryFile_newWithStorage", storage_of(c, text), b"rw")
    assert raising_rows(text, lambda: c.call("THFile_writeStringRaw", file, b"abc", c_long(3))) == [
        0,
        1,
    ]
    assert raising_rows(text, lambda: c.call("THFile_readCharScalar", file)) == []
    c.call("THFile_free", file)


def test_a_write_may_start_before_a_storage_and_span_several(c):
    memory = np.ones(400, np.float32)
    first, second = pyth.from_numpy(memory[100:200]), pyth.from_numpy(memory[200:300])
    results = [offset * WEIGHT for part in (first, second) for offset in part.view(100, 1)]
    first[99:].fill_(1)  # passing many saved values by puts them in a tree
    start = c_void_p(memory[90:].ctypes.data)
    c.call("THFloatBlas_scal", c_long(40), c_float(2), start, c_long(3))
    changed = np.flatnonzero(memory[100:300] == 2).tolist()
    assert [at for at, result in enumerate(results) if raises(result)] == sorted([*changed, 99])


def test_memory_that_was_unwatched_may_be_saved_later(c, x):
    row, elsewhere = x[1], x[0] * WEIGHT
    for _ in range(2):
        c.call("THFloatTensor_zero", pointer(row))
    result = row * WEIGHT
    assert not raises(result)
    c.call("THFloatTensor_zero", pointer(row))
    assert raises(result) and not raises(elsewhere)


def test_many_storages_are_told_apart(c):
    rng = np.random.default_rng(0)
    tensors, results, written = [pyth.ones(5) for _ in range(300)], {}, set()
    for at, action in zip(rng.integers(300, size=3000), rng.integers(3, size=3000), strict=True):
        if action == 0:
            c.call("THFloatTensor_zero", pointer(tensors[at]))
            written.add(at)
        elif action == 1:
            results[at] = tensors[at] * WEIGHT
            written.discard(at)
        elif at in results:
            assert raises(results.pop(at)) == (at in written)


WRITERS = """
#include <TH/TH.h>
#include <pthread.h>

static void *write_often(void *tensor)
{
    for (int i = 0; i < 2000; i++)
        THFloatTensor_add(tensor, tensor, 1);
    return NULL;
}

void write_on_threads(THFloatTensor **tensors)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, write_often, tensors[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}
"""


@pytest.mark.parametrize("loader", ["PyDLL", "CDLL"], ids=["holding the GIL", "without it"])
def test_threads_of_c_write_while_python_saves_other_values(tmp_path, loader):
    (tmp_path / "writers.c").write_text(WRITERS)
    flags = ["-shared", "-fPIC", "-pthread", f"-I{pyth.get_include()}", "-o", tmp_path / "w.so"]
    output_of("cc", *flags, tmp_path / "writers.c", pyth.get_library())
    program = f"""
        import ctypes, threading, pyth
        write = ctypes.{loader}({str(tmp_path / "w.so")!r}).write_on_threads
        weight, rows, done = pyth.ones((), requires_grad=True), list(pyth.ones(5, 8)), []

        def train():
            while not done:
                (rows[3] * weight * rows[1] * pyth.ones(8)).sum().backward()

        trainer = threading.Thread(target=train)
        trainer.start()
        for _ in range(30):
            results = [(row * weight).sum() for row in rows]
            write((ctypes.c_void_p * 3)(*(row.cptr for row in rows[::2])))
            for result in results:
                try:
                    result.backward()
                    print(end="passes ")
                except RuntimeError:
                    print(end="raises ")
        print(trainer.is_alive())
        done.append(True)
    """
    assert run_python(program) == "raises passes raises passes raises " * 30 + "True"
