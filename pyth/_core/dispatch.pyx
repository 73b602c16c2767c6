"""Stands in front of every public function and method, so that none can overlook a special tensor.

A call on ordinary tensors goes straight through. One that involves gradients goes to the recorder,
and one with a sparse or quantized tensor to that class's `_dispatch`.
"""

cimport cython
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_REFCNT

from pyth._core.runtime cimport install
from pyth._core.fast_paths cimport PyObject_Vectorcall, PyVectorcall_NARGS, shortcut_of
from pyth._core.tensor cimport device_of, needs_dispatch, is_tensor, link_view, set_slot_operations
from pyth._core.version_counter cimport bump_version, watch_count

from pyth._core.namespace import NAMES
from pyth._core.options import require_cpu
from pyth._core.tensor import read_key, reverse_dimensions, write_key


cdef extern from "Python.h":
    """
    static void pyth_enable_vector_calls(PyTypeObject *cls, Py_ssize_t offset)
    {
        cls->tp_vectorcall_offset = offset;
        cls->tp_call = PyVectorcall_Call;
        cls->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
    }
    """
    void enable_vector_calls "pyth_enable_vector_calls"(PyTypeObject *cls, Py_ssize_t offset)
    void *PyVectorcall_Function(object function)
    object PyMethod_New(object function, object instance)


# These take any object, and do no arithmetic on it.
cdef set UNGUARDED = {
    "__deepcopy__", "is_storage", "is_tensor", "load", "release_all", "save", "state_dict"
}
# Each of these protocols has its own way to treat a special tensor.
UNGUARDED |= {
    "__array_function__", "__dlpack__", "__dlpack_device__", "__reduce_ex__", "from_dlpack"
}
# These end like the in-place methods, but leave every element as it is.
cdef set ONLY_RELABEL = {
    "detach_", "requires_grad_", "resize_", "resize_as_", "set_", "share_memory_"
}
cdef set FILL_BUFFER = {"copy_data", "copy_to_array"}
cdef set AUGMENTED = {
    f"__i{name}__"
    for name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()
}


cdef bint writes_first_argument(str name) except -1:
    if name.endswith("__"):
        return name in AUGMENTED or name == "__setitem__"
    if name.startswith("copy"):
        return name not in FILL_BUFFER
    return "_out_" in name or (name.endswith("_") and name not in ONLY_RELABEL)


@cython.final
cdef class Operation:
    def __cinit__(self, function, str name=None):
        self.entry = <VectorCall>enter
        self.function_entry = <VectorCall>shortcut_of(function)
        if self.function_entry == NULL:
            self.function_entry = <VectorCall>PyVectorcall_Function(function)
        if self.function_entry == NULL:  # as it is for a compiled function that takes *args
            self.function_entry = <VectorCall>PyObject_Vectorcall
        self.function = function
        self.name = name or function.__name__
        self.writes = writes_first_argument(self.name)
        self.fills_buffer = self.name in FILL_BUFFER
        self.detaches = self.name == "detach"
        self.takes_sequence = function.__code__.co_varnames[:1] == ("tensors",)

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __getattribute__(self, str name):
        # To `help`, `inspect` and pickle, this is the function itself.
        if name in ("__call__", "__class__", "__get__", "__reduce__", "__reduce_ex__"):
            return object.__getattribute__(self, name)
        return getattr(self.function, name)

    @property
    def __doc__(self):
        return self.function.__doc__

    def __reduce__(self):
        if NAMES.get(self.name) is self or self.name not in vars(Tensor):
            return self.function.__name__
        return getattr, (Tensor, self.name)

    def __repr__(self):
        return f"<function {self.name}>"

    cdef object run(self, const Call *call):
        """Call the function, and count what it wrote."""
        result = self.function_entry(self.function, call.arguments, call.positional, call.keywords)
        if watch_count:
            if self.writes:
                count_writes(first_argument(self, call))
            elif self.fills_buffer and call.count > 1:
                count_writes(argument(self, call, 1))
            if call.keywords != NULL:
                count_writes(keyword(call, "out"))
        return result


cdef Operation specimen = Operation(read_key)
enable_vector_calls(
    <PyTypeObject *>Operation, <char *>&specimen.entry - <char *><PyObject *>specimen
)


cdef Py_ssize_t keyword_index(const Call *call, str name) except -2:
    cdef Py_ssize_t i
    for i in range(call.count - call.positional):
        if (<tuple>call.keywords)[i] == name:
            return call.positional + i
    return -1


cdef object keyword(const Call *call, str name):
    cdef Py_ssize_t i = keyword_index(call, name)
    return None if i < 0 else <object>call.arguments[i]


cdef object argument(Operation operation, const Call *call, Py_ssize_t place):
    if place < call.positional:
        return <object>call.arguments[place]
    return keyword(call, operation.function.__code__.co_varnames[place])


cdef object first_argument(Operation operation, const Call *call):
    return argument(operation, call, 0)


cdef Py_ssize_t out_index(Operation operation, const Call *call) except -2:
    """Where `out` is among the arguments, or -1. A few functions take it first."""
    if operation.writes and call.positional and "_out_" in operation.name:
        return 0
    return -1 if call.keywords == NULL else keyword_index(call, "out")


cdef object out_argument(Operation operation, const Call *call):
    cdef Py_ssize_t i = out_index(operation, call)
    return None if i < 0 else <object>call.arguments[i]


cdef int count_writes(written) except -1:
    if is_tensor(<PyObject *>written):
        bump_version((<Tensor>written).ref)
    elif isinstance(written, (tuple, list)):
        for item in written:
            if is_tensor(<PyObject *>item):
                bump_version((<Tensor>item).ref)
    return 0


cdef int link_views(result, Tensor source, bint no_grad_view) except -1:
    """Tie each result that views the source's memory to its base."""
    if is_tensor(<PyObject *>result):
        if result is not source:
            link_view(<Tensor>result, source, apart)
    elif type(result) is tuple:
        for item in <tuple>result:
            if is_tensor(<PyObject *>item) and item is not source:
                link_view(<Tensor>item, source, apart)
    return 0


cdef object enter(PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords):
    """Every call starts here, so the common one touches nothing but its arguments."""
    cdef PyObject *source = NULL
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count_and_flag)
    cdef Py_ssize_t count = positional if keywords == NULL else positional + len(<tuple>keywords)
    cdef bint careful = watch_count and (
        (<Operation>self).writes or (<Operation>self).fills_buffer or keywords != NULL
    )
    for i in range(count):
        if is_tensor(arguments[i]):
            if needs_dispatch(<Tensor>arguments[i]):
                return detour(<Operation>self, Call(arguments, positional, count, keywords))
            if source == NULL:
                source = arguments[i]
        elif i >= positional or (<Operation>self).takes_sequence:
            if is_sequence(arguments[i]) and holds_special(
                <object>arguments[i], <Operation>self, Call(arguments, positional, count, keywords)
            ):
                return detour(<Operation>self, Call(arguments, positional, count, keywords))
    if careful:
        result = run_counted(<Operation>self, Call(arguments, positional, count, keywords))
    else:
        result = (<Operation>self).function_entry(
            (<Operation>self).function, arguments, positional, keywords
        )
    # A result that something else holds, such as `out`, is not a new view.
    if source != NULL and Py_REFCNT(result) == 1 and not (<Operation>self).detaches:
        if is_tensor(<PyObject *>result):
            link_view(<Tensor>result, <Tensor>source, False)
        elif type(result) is tuple:
            link_views(result, <Tensor>source, False)
    return result


cdef object run_counted(Operation operation, Call call):
    return operation.run(&call)


cdef inline bint is_sequence(PyObject *value) noexcept:
    return isinstance(<object>value, (tuple, list))


cdef bint holds_special(value, Operation operation, Call call) except -1:
    """Only `tensors` and `out` are searched: other sequences may be data, and long."""
    if not operation.takes_sequence and value is not keyword(&call, "out"):
        return False
    for item in value:
        if is_tensor(<PyObject *>item) and needs_dispatch(<Tensor>item):
            return True
    return False


cdef Recorder record = NULL


cdef void set_recorder(Recorder recorder) noexcept:
    global record
    record = recorder


cdef object foreign_handler(value):
    """The `_dispatch` of a tensor that has no struct of its own, or None."""
    if is_tensor(<PyObject *>value) and (<Tensor>value).ref.tensor == NULL:
        return getattr(type(value), "_dispatch", None)
    return None


cdef int require_dense(out, str op) except -1:
    for item in out if isinstance(out, (tuple, list)) else (out,):
        if foreign_handler(item) is not None:
            kind = "sparse" if item.is_sparse else "quantized"
            raise TypeError(f"{op}: the input is dense, so out cannot be {kind}")
    return 0


cdef object detour(Operation operation, Call call):
    cdef Py_ssize_t i, out = out_index(operation, &call)
    for i in range(call.count):
        if i == out:
            continue
        value = <object>call.arguments[i]
        handler = foreign_handler(value)
        if operation.takes_sequence and isinstance(value, (tuple, list)):
            for item in value:
                handler = handler or foreign_handler(item)
        if handler is not None:
            values = [<object>call.arguments[i] for i in range(call.count)]
            for item in values:
                if is_tensor(<PyObject *>item) and device_of(<Tensor>item) != NULL:
                    require_cpu(item.device, f"{operation.name} of a sparse or quantized tensor")
            names = () if call.keywords == NULL else <tuple>call.keywords
            keywords = dict(zip(names, values[call.positional:]))
            positional = tuple(values[:call.positional])
            return handler(operation.name, operation, positional, keywords)
    if out >= 0:
        require_dense(<object>call.arguments[out], operation.name)
    if record == NULL:
        __import__("pyth._autograd.recording")  # which sets the recorder
    return record(operation, &call)


def guard_public_names():
    """Put an operation in place of each function and method. Call it once they all exist."""
    cdef dict made = {}

    def guarded(function):
        if function not in made:
            made[function] = Operation(function)
        return made[function]

    for name, member in list(NAMES.items()):
        if hasattr(member, "__code__") and name not in UNGUARDED and not name.startswith("_"):
            NAMES[name] = guarded(member)
    for name, member in list(vars(Tensor).items()):
        if hasattr(member, "__code__") and name not in UNGUARDED:
            install(Tensor, name, guarded(member))
    set_slot_operations(
        Operation(read_key, "__getitem__"),
        Operation(write_key, "__setitem__"),
        Operation(reverse_dimensions, "T"),
    )
