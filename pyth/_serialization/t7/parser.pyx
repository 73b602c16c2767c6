"""The objects of a .t7 file. Open tables wait on a stack of their own, so depth costs no frames."""

cimport cython
from libc.math cimport fabs, signbit

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype, dtype_object
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.shapes cimport sizes_of, strides_of
from pyth._core.storage cimport Storage
from pyth._core.tensor cimport Tensor, wrap
from pyth._serialization.t7.fields cimport Fields

from pyth._core.dtypes import ALL_DTYPES
from pyth._serialization.objects import FormatError, Record, Table

cdef enum:
    NIL, NUMBER, STRING, TABLE, INSTANCE, BOOLEAN, UNINDEXED_FUNCTION, OLD_FUNCTION, FUNCTION

# What a frame's items make.
cdef enum:
    PAIRS, HASH, VECTOR, BODY, FOREIGN_BODY

DEEPEST = 100_000
cdef long DEEPEST_READERS = 200


cdef dict classes_of(str kind):
    classes = {f"torch.{gpu}{kind}".encode(): dtype_object(th.TH_Float) for gpu in ("Cuda", "Cl")}
    for element in ALL_DTYPES:
        for device in ("", "Cuda"):
            classes[f"torch.{device}{element._legacy_name}{kind}".encode()] = element
    return classes


cdef dict TENSORS = classes_of("Tensor"), STORAGES = classes_of("Storage")
cdef dict CONTAINERS = {b"tds.Hash": HASH, b"tds_hash": HASH, b"tds.Vec": VECTOR}
BUILT_IN_CLASSES = {name.decode() for name in (*TENSORS, *STORAGES)}


@cython.final
cdef class Frame:
    """An object whose items are still to come.

    A table's type depends on all its keys, so its frame stands in for it until it closes.
    """

    cdef int kind
    cdef long missing
    cdef list items
    cdef object index, record, result
    cdef bint holds_frames, may_list_gpus


cdef inline str decoded(bytes data):
    return data.decode("utf-8", "surrogateescape")


cdef inline object as_number(double value):
    if fabs(value) <= 2.0**53 and value == <long>value and not (value == 0 and signbit(value)):
        return <long>value
    return value


cdef inline object settled(item):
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
cdef class Objects:
    """`readers` maps a class's name to a function of (this, version) that reads its body."""

    cdef Fields fields
    cdef dict readers, seen
    cdef list stack, unsettled
    cdef long reader_depth
    cdef bint body_is_next
    # The name and place of the latest unknown class, and of the first whose body was no table.
    cdef readonly tuple last_class, odd_class
    cdef th_view view

    def __init__(self, Fields fields not None, dict readers not None):
        self.fields, self.readers = fields, readers
        self.seen, self.stack, self.unsettled = {}, [], []

    def read_object(self):
        cdef Py_ssize_t base = len(self.stack)
        cdef Frame top
        while True:
            depth = len(self.stack)
            item = self.begin()
            if len(self.stack) > depth:
                if (<Frame>self.stack[-1]).missing:
                    continue
                item = self.close()
            while len(self.stack) > base:
                top = self.stack[-1]
                top.items.append(item)
                top.holds_frames |= type(item) is Frame
                top.missing -= not (top.may_list_gpus and type(item) is list)
                top.may_list_gpus = False
                if top.missing:
                    break
                item = self.close()
            else:
                return item

    def forget(self):
        self.seen = {}

    def settle(self):
        """Put each table where its frame stood in for it."""
        cdef Frame frame
        for frame in self.unsettled:
            frame.items = [settled(item) for item in frame.items]
            fill(frame)
            body = frame.items[-1]
            if frame.kind == FOREIGN_BODY and isinstance(body, (dict, list)):
                for key in list(body) if isinstance(body, dict) else range(len(body)):
                    body[key] = settled(body[key])
        self.unsettled = []

    cdef Frame open(self, int kind, long count, record):
        if len(self.stack) >= DEEPEST:
            raise FormatError(
                f"objects nest more than {DEEPEST:,} deep at byte {self.fields.position()}"
            )
        cdef long each = 2 if kind <= HASH else 1
        self.fields.require(count, each * (2 if self.fields.text else 4), "a table")
        cdef Frame frame = Frame.__new__(Frame)
        frame.kind, frame.missing, frame.items = kind, count * each, []
        frame.record = frame.result = record
        self.stack.append(frame)
        return frame

    cdef object close(self):
        cdef Frame frame = self.stack.pop()
        if frame.kind == PAIRS:
            frame.result = empty_table(frame.items, True, self.fields.position())
            self.seen[frame.index] = frame.result
        elif frame.kind == HASH:
            frame.record.fields = empty_table(frame.items, False, self.fields.position())
        fill(frame)
        if frame.holds_frames:
            self.unsettled.append(frame)
        return frame.result

    cdef object begin(self):
        """Read a whole object that holds no others, or else open a frame."""
        cdef Fields fields = self.fields
        cdef long start = fields.position(), tag = fields.read_int()
        cdef Frame frame
        if self.body_is_next and tag != TABLE and self.odd_class is None:
            self.odd_class = self.last_class
        self.body_is_next = False
        if tag == NIL:
            return None
        if tag == NUMBER:
            return as_number(fields.read_double())
        if tag == STRING:
            return decoded(fields.read_string())
        if tag == BOOLEAN:
            return fields.read_int() == 1
        if not 0 <= tag <= FUNCTION:
            raise FormatError(f"expected an object at byte {start}, got the tag {tag}")

        cdef object index = None if tag == UNINDEXED_FUNCTION else fields.read_int()
        known = self.seen.get(index)
        if known is not None and index is not None:
            return known
        if tag == INSTANCE:
            return self.begin_instance(index, start)
        if tag == TABLE:
            self.seen[index] = frame = self.open(PAIRS, fields.read_int(), None)
            frame.index = index
        else:
            self.seen[index] = record = Record("function", None, tag)
            bytecode = fields.read_string()
            self.open(BODY, 1, record).items.append(bytecode)
        return None

    cdef bytes read_class(self, long *version):
        cdef bytes name = self.fields.read_string()
        if name == b"V 1":
            version[0] = 1
        elif name.startswith(b"V ") and name[2:].isdigit() and len(name) < 12:
            version[0] = int(name[2:])
        else:
            version[0] = 0
            return name
        return self.fields.read_string()

    cdef object begin_instance(self, index, long start):
        cdef long version
        cdef Frame frame
        cdef bytes name = self.read_class(&version)
        element = TENSORS.get(name)
        if element is not None:
            self.seen[index] = made = self.read_tensor((<dtype>element).type_num, start)
            return made
        element = STORAGES.get(name)
        if element is not None:
            return self.read_storage((<dtype>element).type_num, index)

        self.seen[index] = record = Record(decoded(name), None, version)
        if record.name in self.readers:
            return self.read_foreign(record, index)
        if name in CONTAINERS:
            self.open(CONTAINERS[name], self.fields.read_long(), record)
        else:
            frame = self.open(BODY, 2 if name == b"nn.GPU" else 1, record)
            # Its later versions put the list of their GPUs before the table of fields.
            frame.may_list_gpus = name == b"nn.DataParallelTable"
            self.last_class, self.body_is_next = (record.name, start), True
        return None

    cdef object read_foreign(self, record, index):
        if self.reader_depth >= DEEPEST_READERS:
            raise FormatError(f"classes with readers nest more than {DEEPEST_READERS} deep")
        cdef Frame frame = self.open(FOREIGN_BODY, 0, record)
        self.reader_depth += 1
        body = self.readers[record.name](self, record.version)
        self.reader_depth -= 1
        frame.items, frame.holds_frames = [body], True
        if record.name == "torch.Generator":
            frame.result = self.seen[index] = body
        return self.close()

    cdef Storage read_storage(self, th_dtype type_num, index):
        self.seen[index] = made = self.fields.read_run(type_num, self.fields.read_long())
        return made

    cdef Storage read_storage_of_tensor(self, th_dtype type_num):
        cdef long version, start = self.fields.position(), kind = self.fields.read_int()
        if kind == NIL:
            return None
        if kind == INSTANCE:
            index = self.fields.read_int()
            known = self.seen.get(index)
            if known is None and STORAGES.get(self.read_class(&version)) is dtype_object(type_num):
                return self.read_storage(type_num, index)
            if isinstance(known, Storage) and (<Storage>known).type_num == type_num:
                return known
        raise FormatError(f"expected a storage of {dtype_object(type_num)._name} at byte {start}")

    cdef Tensor read_tensor(self, th_dtype type_num, long start):
        cdef Fields fields = self.fields
        cdef th_view *view = &self.view
        cdef long d, rank = fields.read_int()
        if not 0 <= rank <= th.TH_MAX_RANK:
            raise FormatError(f"the tensor at byte {start} claims {rank} dimensions")
        fields.met_long = True
        th.th_view_of_storage(view, type_num, NULL)
        if rank:
            view.rank = rank
            for d in range(rank):
                view.dim[d].size = fields.whole(fields.long_size)
            fields.end_line()
            for d in range(rank):
                view.dim[d].stride = fields.whole(fields.long_size)
            fields.end_line()
        cdef long offset = fields.read_long() - 1
        cdef Storage storage = self.read_storage_of_tensor(type_num)
        view.storage = NULL if storage is None else storage.storage
        view.offset = offset if rank else 0

        cdef Py_ssize_t extent, room = 0 if storage is None else storage.storage.size
        if th.th_view_measure(view, &extent) != th.TH_OK or extent > room:
            raise FormatError(
                f"the tensor at byte {start}, of size {sizes_of(view)}, strides {strides_of(view)} "
                f"and offset {offset}, reaches outside its storage of {room} elements"
            )
        return wrap(view, "load")
