"""Parses the objects of a .t7 file. Open tables go on an explicit stack, so it does not recurse."""

cimport cython
from libc.math cimport fabs, signbit

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype, dtype_object
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.shapes cimport sizes_of, strides_of
from pyth._core.storage cimport Storage, new_storage
from pyth._core.tensor cimport Tensor, wrap
from pyth._serialization.t7.scanner cimport Scanner

from pyth._interop.high_rank import MAX_STORED_RANK, strided_view
from pyth._serialization.objects import FormatError, Record, Table
from pyth._serialization.source import as_format_error
from pyth._serialization.t7.scanner import READABLE_DTYPES

cdef enum:
    NIL, NUMBER, STRING, TABLE, INSTANCE, BOOLEAN, UNINDEXED_FUNCTION, OLD_FUNCTION, FUNCTION

# What a frame's items make.
cdef enum:
    PAIRS, HASH, VECTOR, BODY, CUSTOM_BODY

MAX_DEPTH = 100_000
cdef long max_stored_rank = MAX_STORED_RANK
cdef long MAX_READER_DEPTH = 200


cdef dict classes_of(str kind):
    classes = {f"torch.{gpu}{kind}".encode(): dtype_object(th.TH_Float) for gpu in ("Cuda", "Cl")}
    for element in READABLE_DTYPES:
        for device in ("", "Cuda"):
            classes[f"torch.{device}{element._legacy_name}{kind}".encode()] = element
    return classes


cdef dict TENSORS = classes_of("Tensor"), STORAGES = classes_of("Storage")
cdef dict CONTAINERS = {b"tds.Hash": HASH, b"tds_hash": HASH, b"tds.Vec": VECTOR}
BUILT_IN_CLASSES = {name.decode() for name in (*TENSORS, *STORAGES)}


@cython.final
cdef class Frame:
    """An object whose items are still to come.

    A table's type depends on all its keys, so its frame is a placeholder until it closes.
    """

    cdef int kind
    cdef long remaining
    cdef list items
    cdef object index, record, result
    cdef bint has_placeholders, may_list_gpus


cdef inline str decoded(bytes data):
    return data.decode("utf-8", "surrogateescape")


cdef inline object as_number(double value):
    if fabs(value) <= 2.0**53 and value == <long>value and not (value == 0 and signbit(value)):
        return <long>value
    return value


cdef inline object resolved(item):
    return (<Frame>item).result if type(item) is Frame else item


cdef object empty_table(list items, bint may_be_list, long position):
    cdef long count = len(items) // 2
    cdef bint needs_table = False
    keys = items[::2]
    may_be_list &= count > 0
    for key in keys:
        if type(key) is int and 1 <= key <= count:
            continue
        may_be_list = False
        if key is None or (type(key) is float and key != key):
            raise FormatError(f"the table that ends at byte {position} has {key} for a key")
        needs_table |= type(key) in (bool, list, dict, Frame) or type(key) is Table
    if needs_table:
        return Table()
    return [None] * count if may_be_list and len(set(keys)) == count else {}


cdef int fill(Frame frame) except -1:
    cdef list items = frame.items
    cdef long i
    if frame.kind >= BODY:
        frame.record.args, frame.record.fields = tuple(items[:-1]), items[-1]
    elif frame.kind == VECTOR:
        frame.record.fields = items
    elif type(frame.result) is list:
        for i in range(0, len(items), 2):
            frame.result[items[i] - 1] = items[i + 1]
    else:
        table = frame.record.fields if frame.kind == HASH else frame.result
        table.clear()
        for i in range(0, len(items), 2):
            table[items[i]] = items[i + 1]
    return 0


@cython.final
cdef class Parser:
    """`readers` maps a class's name to a function of (parser, version) that reads its body."""

    cdef Scanner scanner
    cdef dict readers, memo
    cdef list stack, unresolved
    cdef readonly long reader_depth
    cdef bint body_is_next
    # The name and position of the latest unknown class, and of the first whose body was no table.
    cdef readonly tuple last_class, custom_class
    cdef th_view view

    def __init__(self, Scanner scanner not None, dict readers not None):
        self.scanner, self.readers = scanner, readers
        self.memo, self.stack, self.unresolved = {}, [], []

    def read_object(self):
        cdef Py_ssize_t base = len(self.stack)
        cdef Frame top
        while True:
            depth = len(self.stack)
            item = self.begin()
            if len(self.stack) > depth:
                if (<Frame>self.stack[-1]).remaining:
                    continue
                item = self.close()
            while len(self.stack) > base:
                top = self.stack[-1]
                top.items.append(item)
                top.has_placeholders |= type(item) is Frame
                top.remaining -= not (top.may_list_gpus and type(item) is list)
                top.may_list_gpus = False
                if top.remaining:
                    break
                item = self.close()
            else:
                return item

    def clear_memo(self):
        self.memo = {}

    def resolve_placeholders(self):
        """Replace each placeholder frame with its table."""
        cdef Frame frame
        for frame in self.unresolved:
            frame.items = [resolved(item) for item in frame.items]
            fill(frame)
            body = frame.items[-1]
            if frame.kind == CUSTOM_BODY and isinstance(body, (dict, list)):
                for key in list(body) if isinstance(body, dict) else range(len(body)):
                    body[key] = resolved(body[key])
        self.unresolved = []

    cdef Frame open(self, int kind, long count, record):
        if len(self.stack) >= MAX_DEPTH:
            raise FormatError(
                f"objects nest more than {MAX_DEPTH:,} deep at byte {self.scanner.position()}"
            )
        cdef long per_entry = 2 if kind <= HASH else 1
        self.scanner.require(count, per_entry * (2 if self.scanner.text else 4), "a table")
        cdef Frame frame = Frame.__new__(Frame)
        frame.kind, frame.remaining, frame.items = kind, count * per_entry, []
        frame.record = frame.result = record
        self.stack.append(frame)
        return frame

    cdef object close(self):
        cdef Frame frame = self.stack.pop()
        if frame.kind == PAIRS:
            frame.result = empty_table(frame.items, True, self.scanner.position())
            self.memo[frame.index] = frame.result
        elif frame.kind == HASH:
            frame.record.fields = empty_table(frame.items, False, self.scanner.position())
        fill(frame)
        if frame.has_placeholders:
            self.unresolved.append(frame)
        return frame.result

    cdef object begin(self):
        """Read an object that holds no others, or else open a frame."""
        cdef Scanner scanner = self.scanner
        cdef long start = scanner.position(), tag = scanner.read_int()
        cdef Frame frame
        if self.body_is_next and tag != TABLE and self.custom_class is None:
            self.custom_class = self.last_class
        self.body_is_next = False
        if tag == NIL:
            return None
        if tag == NUMBER:
            return as_number(scanner.read_double())
        if tag == STRING:
            return decoded(scanner.read_string())
        if tag == BOOLEAN:
            return scanner.read_int() == 1
        if not 0 <= tag <= FUNCTION:
            raise FormatError(f"expected an object at byte {start}, got the tag {tag}")

        cdef object index = None if tag == UNINDEXED_FUNCTION else scanner.read_int()
        known = self.memo.get(index)
        if known is not None and index is not None:
            return known
        if tag == INSTANCE:
            return self.begin_instance(index, start)
        if tag == TABLE:
            self.memo[index] = frame = self.open(PAIRS, scanner.read_int(), None)
            frame.index = index
        else:
            self.memo[index] = record = Record("function", None, tag)
            bytecode = scanner.read_string()
            self.open(BODY, 1, record).items.append(bytecode)
        return None

    cdef bytes read_class(self, long *version):
        cdef bytes name = self.scanner.read_string()
        if name == b"V 1":
            version[0] = 1
        elif name.startswith(b"V ") and name[2:].isdigit() and len(name) < 12:
            version[0] = int(name[2:])
        else:
            version[0] = 0
            return name
        return self.scanner.read_string()

    cdef object begin_instance(self, index, long start):
        cdef long version
        cdef Frame frame
        cdef bytes name = self.read_class(&version)
        element = TENSORS.get(name)
        if element is not None:
            self.memo[index] = made = self.read_tensor((<dtype>element).type_num, start)
            return made
        element = STORAGES.get(name)
        if element is not None:
            return self.read_storage((<dtype>element).type_num, index)

        self.memo[index] = record = Record(decoded(name), None, version)
        if record.name in self.readers:
            return self.read_custom(record, index)
        if name in CONTAINERS:
            self.open(CONTAINERS[name], self.scanner.read_long(), record)
        else:
            frame = self.open(BODY, 2 if name == b"nn.GPU" else 1, record)
            # Its later versions put the list of their GPUs before the table of fields.
            frame.may_list_gpus = name == b"nn.DataParallelTable"
            self.last_class, self.body_is_next = (record.name, start), True
        return None

    cdef object read_custom(self, record, index):
        if self.reader_depth >= MAX_READER_DEPTH:
            raise FormatError(f"classes with readers nest more than {MAX_READER_DEPTH} deep")
        cdef Frame frame = self.open(CUSTOM_BODY, 0, record)
        self.reader_depth += 1
        body = self.readers[record.name](self, record.version)
        self.reader_depth -= 1
        frame.items, frame.has_placeholders = [body], True
        if record.name == "torch.Generator":
            frame.result = self.memo[index] = body
        return self.close()

    cdef Storage read_storage(self, th_dtype type_num, index):
        self.memo[index] = made = self.scanner.read_elements(type_num, self.scanner.read_long())
        return made

    cdef Storage read_storage_of_tensor(self, th_dtype type_num):
        cdef long version, start = self.scanner.position(), kind = self.scanner.read_int()
        if kind == NIL:
            return None
        if kind == INSTANCE:
            index = self.scanner.read_int()
            known = self.memo.get(index)
            if known is None and STORAGES.get(self.read_class(&version)) is dtype_object(type_num):
                return self.read_storage(type_num, index)
            if isinstance(known, Storage) and (<Storage>known).type_num == type_num:
                return known
        raise FormatError(f"expected a storage of {dtype_object(type_num)._name} at byte {start}")

    cdef Tensor read_tensor(self, th_dtype type_num, long start):
        cdef Scanner scanner = self.scanner
        cdef th_view *view = &self.view
        cdef long d, rank = scanner.read_int()
        if not 0 <= rank <= max_stored_rank:
            raise FormatError(f"the tensor at byte {start} claims {rank} dimensions")
        scanner.saw_long = True
        if rank > th.TH_MAX_RANK:
            return self.read_high_rank_tensor(type_num, rank, start)
        th.th_view_of_storage(view, type_num, NULL)
        if rank:
            view.rank = rank
            for d in range(rank):
                view.dim[d].size = scanner.next_integer(scanner.long_size)
            scanner.skip_newline()
            for d in range(rank):
                view.dim[d].stride = scanner.next_integer(scanner.long_size)
            scanner.skip_newline()
        cdef long offset = scanner.read_long() - 1
        cdef Storage storage = self.read_storage_of_tensor(type_num)
        view.storage = NULL if storage is None else storage.storage
        view.offset = offset if rank else 0

        cdef Py_ssize_t extent, capacity = 0 if storage is None else storage.storage.size
        if th.th_view_measure(view, &extent) != th.TH_OK or extent > capacity:
            raise FormatError(
                f"the tensor at byte {start}, of shape {sizes_of(view)}, strides "
                f"{strides_of(view)} and offset {offset}, is out of bounds for its storage of "
                f"{capacity} elements"
            )
        return wrap(view, "load")

    cdef Tensor read_high_rank_tensor(self, th_dtype type_num, long rank, long start):
        cdef Scanner scanner = self.scanner
        sizes = [scanner.next_integer(scanner.long_size) for _ in range(rank)]
        scanner.skip_newline()
        strides = [scanner.next_integer(scanner.long_size) for _ in range(rank)]
        scanner.skip_newline()
        offset = <object>scanner.read_long() - 1
        cdef Storage storage = self.read_storage_of_tensor(type_num)
        if storage is None:
            storage = new_storage(type_num, 0, "load")
        with as_format_error(f"the tensor at byte {start}"):
            return strided_view(storage, offset, sizes, strides)
