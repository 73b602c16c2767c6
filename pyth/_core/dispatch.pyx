"""The dispatcher, which every operation's calls go through. declare.py lists what it is told.

A call on plain dense tensors goes straight to the function. One that requires gradients goes to
autograd, and one with a sparse or quantized tensor to that class's `_dispatch`.
"""

cimport cython
from cpython.exc cimport PyErr_Fetch, PyErr_NormalizeException, PyErr_Restore
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_REFCNT, Py_XDECREF

from pyth._core.fast_paths cimport PyObject_Vectorcall, PyVectorcall_NARGS, entry_of
from pyth._core.runtime cimport check_self
from pyth._core.tensor cimport device_of, is_tensor, is_tracked, link_view, needs_dispatch
from pyth._core.version_counter cimport bump_version, watch_count

import pyth
from pyth._core.options import require_cpu


cdef extern from "Python.h":
    """
    static void pyth_enable_vector_calls(PyTypeObject *cls, Py_ssize_t offset)
    {
        cls->tp_vectorcall_offset = offset;
        cls->tp_call = PyVectorcall_Call;
        cls->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
    }

    /* Gives NULL for an exception, where a try block would slow the calls that succeed. */
    #define pyth_call_unchecked(function, ...) (function)(__VA_ARGS__)

    static _Thread_local int pyth_grad_disabled;
    """
    void enable_vector_calls "pyth_enable_vector_calls"(PyTypeObject *cls, Py_ssize_t offset)
    PyObject *call_unchecked "pyth_call_unchecked"(
        VectorCall, PyObject *, PyObject **, size_t, PyObject *
    )
    bint grad_disabled "pyth_grad_disabled"
    void *PyVectorcall_Function(object function)
    object PyMethod_New(object function, object instance)


cdef enum:
    KEYWORD_ONLY = 63  # in place of a position


cdef bint grad_enabled() noexcept:
    return not grad_disabled


cdef bint enable_grad(bint enabled) noexcept:
    """Set this thread's grad mode, and return the previous one."""
    global grad_disabled
    cdef bint previous = not grad_disabled
    grad_disabled = not enabled
    return previous


cdef tuple find_parameters(function, names, bint required):
    code = function.__code__
    known = code.co_varnames[:code.co_argcount + code.co_kwonlyargcount]
    found = []
    for name in (names,) if isinstance(names, str) else names:
        if name in known[:code.co_argcount]:
            found.append((known.index(name), name))
        elif name in known or not required:
            found.append((KEYWORD_ONLY, name))
        else:
            raise TypeError(f"{function.__name__} has no parameter {name!r}, only {known}")
    return tuple(found)


@cython.final
cdef class Operation:
    """It has no function until `define` gives it one. Its first use imports `module` for that."""

    def __cinit__(self, str module=None):
        self.entry, self.module = <VectorCall>enter_after_import, module

    cdef int load(self) except -1:
        if self.module is not None:
            __import__(self.module)  # which waits for any other thread that is importing it
        if self.function is None:
            raise ImportError(f"{self.module} did not declare this operation")
        return 0

    cdef int define(
        self, function, str name, bint is_public, mutates, tensor_lists, bint detaches, fast_path
    ) except -1:
        if fast_path is not None:
            self.function_entry = entry_of(fast_path)
        else:
            self.function_entry = <VectorCall>PyVectorcall_Function(function)
        if self.function_entry == NULL:  # as it is for a compiled function that takes *args
            self.function_entry = <VectorCall>PyObject_Vectorcall
        self.function, self.name, self.detaches = function, name, detaches
        self.called = name if is_public and not name.startswith("__") else None
        self.family = function.__module__.rpartition(".")[0]
        self.mutated = find_parameters(function, mutates, True) if mutates else ()
        self.lists = find_parameters(function, tensor_lists, True) if tensor_lists else ()
        self.out = find_parameters(function, "out", False)[0]
        self.mutates = len(self.mutated) > 0 or self.out[0] != KEYWORD_ONLY
        for position, _ in self.mutated:
            self.in_place |= position == 0
        for position, _ in self.lists:
            self.list_positions |= 1UL << <int>position
        return 0

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __getattribute__(self, str name):
        # To `help`, `inspect` and pickle, this is the function itself.
        if name in ("__call__", "__class__", "__get__", "__reduce__", "__reduce_ex__"):
            return object.__getattribute__(self, name)
        if self.function is None:
            self.load()
        return getattr(self.function, name)

    @property
    def __doc__(self):
        self.load()
        return self.function.__doc__

    def __reduce__(self):
        check_self(self, Operation)
        self.load()
        name = (self.called or self.name).rpartition(".")[2]
        if vars(Tensor).get(name) is self and getattr(pyth, name, None) is not self:
            return getattr, (Tensor, name)
        return name

    def __repr__(self):
        self.load()
        return f"<function {self.called or self.name}>"

    cdef object run(self, const Call *call):
        """Call the function, and bump the versions of what it wrote."""
        result = self.function_entry(self.function, call.arguments, call.positional, call.keywords)
        if watch_count:
            for parameter in self.mutated:
                bump_versions(argument(call, parameter))
            bump_versions(out_argument(self, call))
        return result


def define(
    Operation operation not None, function, str name, bint is_public, *, mutates=(),
    tensor_lists=(), variant_of=None, reflected=False, detaches=False, composite=False,
    fast_path=None, factor=None,
):
    operation.declared = dict(
        mutates=mutates, tensor_lists=tensor_lists, variant_of=variant_of, reflected=reflected,
        detaches=detaches, composite=composite, fast_path=fast_path, factor=factor,
    )
    operation.define(function, name, is_public, mutates, tensor_lists, detaches, fast_path)
    # Until its module is complete, the function may lack what it calls.
    if operation.module is None:
        operation.entry = <VectorCall>(enter_composite if composite else enter)


def define_alias(Operation other not None, Operation operation not None, str name):
    """Make `other` the same operation, whose errors start with another name."""
    operation.load()
    define(other, operation.function, operation.name, True, **operation.declared)
    other.called, other.family = name, operation.family


def declaration_of(Operation operation not None):
    operation.load()
    return dict(operation.declared, name=operation.name, family=operation.family)


cdef Operation specimen = Operation()
enable_vector_calls(
    <PyTypeObject *>Operation, <char *>&specimen.entry - <char *><PyObject *>specimen
)


cdef inline Py_ssize_t argument_index(const Call *call, tuple parameter) except -2:
    cdef Py_ssize_t i, position = parameter[0]
    if position < call.positional and position != KEYWORD_ONLY:
        return position
    for i in range(call.positional, call.count):
        if (<tuple>call.keywords)[i - call.positional] == parameter[1]:
            return i
    return -1


cdef object argument(const Call *call, tuple parameter):
    """What a call gives for a parameter, by position or by name, or else None."""
    cdef Py_ssize_t i = argument_index(call, parameter)
    return None if i < 0 else <object>call.arguments[i]


cdef inline Py_ssize_t out_index(Operation operation, const Call *call) except -2:
    if call.keywords == NULL and not operation.mutates:
        return -1
    return argument_index(call, operation.out)


cdef object out_argument(Operation operation, const Call *call):
    cdef Py_ssize_t i = out_index(operation, call)
    return None if i < 0 else <object>call.arguments[i]


cdef list tensors_in(value):
    """The value if it is a tensor, and otherwise those that it lists."""
    items = value if isinstance(value, (tuple, list)) else (value,)
    return [item for item in items if is_tensor(<PyObject *>item)]


cdef inline int bump_versions(written) except -1:
    if is_tensor(<PyObject *>written):
        bump_version((<Tensor>written).ref)
    elif written is not None:
        for tensor in tensors_in(written):
            bump_version((<Tensor>tensor).ref)
    return 0


cdef int link_views(result, Tensor source, bint no_grad_view) except -1:
    """Tie each result that views the source's memory to its base."""
    if is_tensor(<PyObject *>result):
        if result is not source:
            link_view(<Tensor>result, source, no_grad_view)
    elif type(result) is tuple:
        for item in <tuple>result:
            if is_tensor(<PyObject *>item) and item is not source:
                link_view(<Tensor>item, source, no_grad_view)
    return 0


cdef PyObject *enter(
    PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords
) noexcept:
    cdef PyObject *result = call_unchecked(
        <VectorCall>dispatch, self, arguments, count_and_flag, keywords
    )
    if result == NULL and clears_factor_error(<Operation>self, PyVectorcall_NARGS(count_and_flag)):
        result = call_unchecked(<VectorCall>name_factor, self, arguments, count_and_flag, keywords)
    return result if result != NULL else name_error(<Operation>self)


cdef bint clears_factor_error(Operation operation, Py_ssize_t positional) noexcept:
    """Whether the call failed by giving its factor by position. Calls that succeed pay nothing."""
    cdef PyObject *raised[3]
    PyErr_Fetch(&raised[0], &raised[1], &raised[2])
    if operation.declared["factor"] and positional == operation.function.__code__.co_argcount + 1:
        for i in range(3):
            Py_XDECREF(raised[i])
        return True
    PyErr_Restore(raised[0], raised[1], raised[2])
    return False


cdef object name_factor(
    PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords
):
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count_and_flag)
    names = () if keywords == NULL else <tuple>keywords
    values = [<object>arguments[i] for i in range(positional + len(names))]
    name = (<Operation>self).declared["factor"]
    if getattr(values[1], "ndim", 0):
        raise TypeError(f"too many positional arguments; give {name} by keyword")
    named = dict(zip(names, values[positional:]))
    return (<object>self)(values[0], *values[2:positional], **{name: values[1]}, **named)


cdef object enter_after_import(
    PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords
):
    cdef Operation operation = <Operation>self
    operation.load()
    operation.entry = <VectorCall>(enter_composite if operation.declared["composite"] else enter)
    operation.module = None
    return operation.entry(operation, arguments, count_and_flag, keywords)


cdef PyObject *enter_composite(
    PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords
) noexcept:
    cdef PyObject *result = call_unchecked(
        (<Operation>self).function_entry,
        <PyObject *>(<Operation>self).function, arguments, count_and_flag, keywords,
    )
    return result if result != NULL else name_error(<Operation>self)


cdef inline object dispatch(
    PyObject *self, PyObject **arguments, size_t count_and_flag, PyObject *keywords
):
    """The common call touches nothing but its arguments."""
    cdef PyObject *source = NULL
    cdef bint skips_recording = False
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count_and_flag)
    cdef Py_ssize_t count = positional if keywords == NULL else positional + len(<tuple>keywords)
    for i in range(count):
        if is_tensor(arguments[i]):
            if needs_dispatch(<Tensor>arguments[i]):
                if (<Tensor>arguments[i]).ref.tensor == NULL or not grad_disabled:
                    return slow_path(<Operation>self, Call(arguments, positional, count, keywords))
                skips_recording = True
            if source == NULL:
                source = arguments[i]
        elif i >= positional or (<Operation>self).list_positions:
            if isinstance(<object>arguments[i], (tuple, list)) and list_needs_dispatch(
                <Operation>self, Call(arguments, positional, count, keywords), i
            ):
                return slow_path(<Operation>self, Call(arguments, positional, count, keywords))
    if watch_count and ((<Operation>self).mutates or keywords != NULL):
        result = run_and_bump(<Operation>self, Call(arguments, positional, count, keywords))
    else:
        result = (<Operation>self).function_entry(
            (<Operation>self).function, arguments, positional, keywords
        )
    # A result that something else holds, such as `out`, is not a new view.
    if source != NULL and Py_REFCNT(result) == 1 and not (<Operation>self).detaches:
        if skips_recording:
            link_views(result, <Tensor>source, is_tracked(<Tensor>source))
        elif is_tensor(<PyObject *>result):
            link_view(<Tensor>result, <Tensor>source, False)
        elif type(result) is tuple:
            link_views(result, <Tensor>source, False)
    return result


cdef object run_and_bump(Operation operation, Call call):
    return operation.run(&call)


cdef bint is_list_argument(Operation operation, const Call *call, Py_ssize_t i) except -1:
    if i < call.positional:
        return i < KEYWORD_ONLY and operation.list_positions >> i & 1
    for _, name in operation.lists:
        if (<tuple>call.keywords)[i - call.positional] == name:
            return True
    return False


cdef bint list_needs_dispatch(Operation operation, Call call, Py_ssize_t i) except -1:
    """Only declared lists and `out` are searched: other sequences may be data, and long."""
    value = <object>call.arguments[i]
    if is_list_argument(operation, &call, i) or value is out_argument(operation, &call):
        for item in value:
            if is_tensor(<PyObject *>item) and needs_dispatch(<Tensor>item):
                return True
    return False


cdef Recorder recorder = NULL


cdef void set_recorder(Recorder function) noexcept:
    global recorder
    recorder = function


cdef object record(Operation operation, const Call *call):
    return recorder(operation, call)


cdef inline object handler_of(value):
    """The `_dispatch` of a tensor that has no TH struct, or None."""
    if is_tensor(<PyObject *>value) and (<Tensor>value).ref.tensor == NULL:
        return getattr(type(value), "_dispatch", None)
    return None


cdef object call_handler(handler, Operation operation, const Call *call):
    cdef Py_ssize_t i
    values = [<object>call.arguments[i] for i in range(call.count)]
    for tensor in tensors_in(values):
        if device_of(<Tensor>tensor) != NULL:
            require_cpu(tensor.device, f"{operation.name} of a sparse or quantized tensor")
    names = () if call.keywords == NULL else <tuple>call.keywords
    keywords = dict(zip(names, values[call.positional:]))
    return handler(operation.name, operation, tuple(values[:call.positional]), keywords)


cdef object slow_path(Operation operation, Call call):
    cdef Py_ssize_t i, out = out_index(operation, &call)
    for i in range(call.count):
        handler = None if i == out else handler_of(<object>call.arguments[i])
        if operation.list_positions and is_list_argument(operation, &call, i):
            if isinstance(<object>call.arguments[i], (tuple, list)):
                for item in <object>call.arguments[i]:
                    handler = handler or handler_of(item)
        if handler is not None:
            return call_handler(handler, operation, &call)
    if out >= 0:
        for tensor in tensors_in(<object>call.arguments[out]):
            if handler_of(tensor) is not None and (tensor.is_sparse or tensor.is_quantized):
                kind = "sparse" if tensor.is_sparse else "quantized"
                raise TypeError(f"{operation.name}: the input is dense, so out cannot be {kind}")
    return recorder(operation, &call)


cdef tuple NAMED_ERRORS = (
    ArithmeticError, BufferError, IndexError, RuntimeError, TypeError, ValueError
)


cdef PyObject *name_error(Operation operation) noexcept:
    """Start the raised error's message with the name that the user called. Gives NULL."""
    cdef PyObject *kind
    cdef PyObject *error
    cdef PyObject *traceback
    if operation.called is not None:
        PyErr_Fetch(&kind, &error, &traceback)
        PyErr_NormalizeException(&kind, &error, &traceback)
        try:
            frames = None if traceback == NULL else <object>traceback
            rename(<object>error, frames, operation)
        except BaseException:  # memory is short, and the error matters more than its name
            pass
        PyErr_Restore(kind, error, traceback)
    return NULL


cdef int rename(error, traceback, Operation operation) except -1:
    if not isinstance(error, NAMED_ERRORS) or [type(part) for part in error.args] != [str]:
        return 0
    while traceback is not None:  # an error from the user's own code stays as it is
        if not traceback.tb_frame.f_globals.get("__name__", "").startswith("pyth."):
            return 0
        traceback = traceback.tb_next
    message, function = error.args[0], operation.function
    head, found, rest = message.partition("() ")
    # Any other function that was called wrongly, such as a user's `backward`, keeps its name.
    if found and head in (operation.called, function.__qualname__, function.__code__.co_name):
        error.args = (f"{operation.called}() {rest}",)
        return 0
    head, found, rest = message.partition(": ")
    is_named = found and head.replace(".", "_").isidentifier()
    error.args = (f"{operation.called}: {rest if is_named else message}",)
    return 0
