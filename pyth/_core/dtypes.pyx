"""The dtypes, and the typed class that each gets. All come from the engine's one table."""

cimport cython
from cpython.object cimport Py_TPFLAGS_BASETYPE, Py_TPFLAGS_DEFAULT, PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GET_ITEM
from cpython.type cimport PyType_IsSubtype

from pyth._core cimport engine as th
from pyth._core.runtime cimport check_self, export_class

from pyth import _printed_name
from pyth._core.namespace import export, public


cdef extern from "Python.h":
    """
    /* Extensions see no fields, so a cdef class would put its own where ours are. */
    static struct { PyTypeObject *base; newfunc make; } pyth_guarded[2];

    static PyObject *pyth_guarded_new(PyTypeObject *cls, PyObject *arguments, PyObject *keywords)
    {
        int i = !PyType_IsSubtype(cls, pyth_guarded[0].base);
        for (PyTypeObject *part = cls; part != pyth_guarded[i].base; part = part->tp_base)
            if (!(part->tp_flags & Py_TPFLAGS_HEAPTYPE))
                return PyErr_Format(PyExc_TypeError, "%s: a cdef class cannot derive from %s",
                                    part->tp_name, pyth_guarded[i].base->tp_name);
        return pyth_guarded[i].make(cls, arguments, keywords);
    }

    static void pyth_refuse_c_subclasses(PyTypeObject *base)
    {
        int i = pyth_guarded[0].base != NULL;
        pyth_guarded[i].base = base;
        pyth_guarded[i].make = base->tp_new;
        base->tp_new = pyth_guarded_new;
    }
    """
    void refuse_c_subclasses "pyth_refuse_c_subclasses"(PyTypeObject *base)

    ctypedef struct PyType_Slot:
        int slot
        void *pfunc

    ctypedef struct PyType_Spec:
        const char *name
        int basicsize
        int itemsize
        unsigned int flags
        PyType_Slot *slots

    enum: Py_tp_doc
    object PyType_FromSpecWithBases(PyType_Spec *spec, object bases)
    void Py_SET_TYPE(object instance, PyTypeObject *cls)


@cython.final
cdef class dtype:
    """dtype()\n--\n\nA dtype, such as `pyth.float32`. There is one object for each."""

    def __init__(self) -> None:
        raise TypeError("dtypes cannot be created; use one such as pyth.float32")

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return th.th_item_size(self.type_num)

    @property
    def is_floating_point(self) -> bool:
        """Whether this is a floating-point type."""
        return th.th_is_floating(self.type_num)

    @property
    def is_complex(self) -> bool:
        """Whether this is a complex type."""
        return th.th_is_complex(self.type_num)

    @property
    def is_signed(self) -> bool:
        """Whether elements can be negative."""
        return th.th_dtypes[<int>self.type_num].kind >= th.TH_SIGNED

    def to_real(self) -> dtype:
        """Return the dtype of a complex type's parts. Any other dtype gives itself."""
        check_self(self, dtype)
        return dtype_object(th.th_to_real(self.type_num)) if self.is_complex else self

    def to_complex(self) -> dtype:
        """Return the narrowest complex dtype that holds this floating-point or complex one."""
        check_self(self, dtype)
        if not th.th_is_inexact(self.type_num):
            raise TypeError(f"to_complex: {self} has no complex counterpart")
        return dtype_object(th.th_to_complex(self.type_num))

    @property
    def _name(self) -> str:
        if self in QUANTIZED:
            return QUANTIZED[self].name
        return th.th_dtypes[<int>self.type_num].name.decode()

    @property
    def _legacy_name(self) -> str:
        if self in QUANTIZED:
            return QUANTIZED[self].legacy_name
        return th.th_dtypes[<int>self.type_num].legacy_name.decode()

    def __repr__(self) -> str:
        return f"{_printed_name.package}.{self._name}"


cdef dtype new_dtype(int type_num):
    cdef dtype made = dtype.__new__(dtype)
    made.type_num = <th_dtype>type_num
    return made


class Quantized:
    """What sets a quantized type apart. The engine knows only the integers that it is stored as."""

    def __init__(self, legacy_name, code, stored):
        self.name, self.legacy_name = legacy_name.lower(), legacy_name
        self.code, self.stored = code, stored


cdef tuple BY_TYPE_NUM = tuple([new_dtype(i) for i in range(th.TH_DTYPE_COUNT)])
cdef dict BY_CODE = {th.th_dtypes[i].code: BY_TYPE_NUM[i] for i in range(th.TH_DTYPE_COUNT)}
cdef dict BY_BUILTIN = {
    bool: dtype_object(th.TH_Bool),
    int: dtype_object(th.TH_Long),
    float: dtype_object(th.TH_Double),
    complex: dtype_object(th.TH_ComplexDouble),
}
ALL_DTYPES = BY_TYPE_NUM
QUANTIZED = {
    new_dtype(th.TH_Char): Quantized("QInt8", 12, dtype_object(th.TH_Char)),
    new_dtype(th.TH_Byte): Quantized("QUInt8", 13, dtype_object(th.TH_Byte)),
    new_dtype(th.TH_Int): Quantized("QInt32", 14, dtype_object(th.TH_Int)),
}
QUANTIZED_BY_CODE = {traits.code: element for element, traits in QUANTIZED.items()}

export_class(dtype)
export(**{element._name: element for element in (*ALL_DTYPES, *QUANTIZED)})
# PyTorch's short names, which are those of its casts too.
CAST_NAMES = {element: element._legacy_name.lower() for element in ALL_DTYPES[: th.TH_UInt16]}
CAST_NAMES[dtype_object(th.TH_ComplexFloat)] = "cfloat"
CAST_NAMES[dtype_object(th.TH_ComplexDouble)] = "cdouble"
export(**{name: element for element, name in CAST_NAMES.items() if element.itemsize > 1})


cdef dtype dtype_object(th_dtype type_num):
    return BY_TYPE_NUM[<int>type_num]


cdef th_dtype as_dtype(value, str op) except *:
    """Read a dtype, a type code, or one of Python's number types. None may be quantized."""
    if type(value) is dtype:
        if <PyObject *>value != PyTuple_GET_ITEM(BY_TYPE_NUM, <int>(<dtype>value).type_num):
            raise TypeError(
                f"{op}: cannot use the quantized type {value} here; "
                "quantize_per_tensor and quantize_per_channel make such tensors"
            )
        return (<dtype>value).type_num
    if type(value) is int:
        if value in QUANTIZED_BY_CODE:
            return as_dtype(QUANTIZED_BY_CODE[value], op)
        if value not in BY_CODE:
            raise ValueError(f"{op}: no dtype has code {value}; codes are {list(BY_CODE)}")
        return (<dtype>BY_CODE[value]).type_num
    if type(value) is type and value in BY_BUILTIN:
        return (<dtype>BY_BUILTIN[value]).type_num
    raise TypeError(f"{op}: expected a dtype such as pyth.float32, got {value!r}")


cdef th_dtype default = th.TH_Float


cdef th_dtype default_dtype() noexcept:
    return default


@public
def get_default_dtype() -> dtype:
    """Return the type that factories and Python floats give by default. It starts as float32."""
    return dtype_object(default)


@public
def set_default_dtype(d: DTypeLike, /) -> None:
    """Set the default floating-point type, for the whole process."""
    global default
    cdef th_dtype dtype = as_dtype(d, "set_default_dtype")
    if not th.th_is_floating(dtype):
        raise TypeError(f"set_default_dtype: needs a floating-point dtype, got {d}")
    default = dtype


@public
def promote_types(type1: DTypeLike, type2: DTypeLike) -> dtype:
    """Return the narrowest dtype that holds both, by the rules of arithmetic."""
    cdef th_dtype first = as_dtype(type1, "promote_types")
    return dtype_object(th.th_promote(first, as_dtype(type2, "promote_types")))


@public
def can_cast(from_: DTypeLike, to: DTypeLike) -> bool:
    """Return whether a result of one dtype may be written to an `out` of the other."""
    return th.th_can_cast(as_dtype(from_, "can_cast"), as_dtype(to, "can_cast"))


cdef type make_typed_class(type base, dtype element, str doc):
    # A class statement would add its own, slower slots for making and freeing instances.
    name = element._legacy_name + base.__name__
    cdef bytes full_name = f"pyth.{name}".encode()
    cdef bytes text = doc.format(name=name, dtype=element._name).encode()
    Py_INCREF(full_name)  # CPython 3.10 keeps the pointer
    cdef PyType_Slot[2] slots = [PyType_Slot(Py_tp_doc, <char *>text), PyType_Slot(0, NULL)]
    cdef PyType_Spec spec = PyType_Spec(
        full_name, 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, &slots[0]
    )
    made = PyType_FromSpecWithBases(&spec, (base,))
    made.dtype = element
    export(**{name: made})
    return made


cdef tuple make_typed_classes(type base, str doc):
    """Subclass `base` for each dtype, in the table's order. `doc` may use {name} and {dtype}."""
    export_class(base)
    refuse_c_subclasses(<PyTypeObject *>base)
    return tuple([make_typed_class(base, element, doc) for element in BY_TYPE_NUM])


cdef void become(instance, type typed_class) noexcept:
    """Turn an instance of the untyped base class into one of a typed class."""
    Py_INCREF(typed_class)
    Py_SET_TYPE(instance, <PyTypeObject *>typed_class)


cdef int dtype_of_class(type cls, tuple typed_classes) noexcept:
    """The dtype of the typed class that `cls` is or derives from, or else -1."""
    cdef int dtype
    for dtype in range(th.TH_DTYPE_COUNT):
        if <PyObject *>cls == PyTuple_GET_ITEM(typed_classes, dtype):
            return dtype
    for dtype in range(th.TH_DTYPE_COUNT):
        if PyType_IsSubtype(cls, typed_classes[dtype]):
            return dtype
    return -1
