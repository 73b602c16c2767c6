"""The arguments and results of a recorded call, as live C objects whose state can be read."""

import ctypes
import itertools

from abi.library import ELEMENTS, SCALARS, read_array, struct


def c_array(element, numbers):
    parsed = [float(number) if isinstance(number, str) else number for number in numbers]
    return (ELEMENTS[element] * len(parsed))(*parsed)


class Operand:
    """Something passed by value, which a call cannot change."""

    element = None
    storage_address = None

    def __init__(self, argument):
        self.argument = argument

    def state(self):
        return {}

    def locations(self):
        """The positions that it covers in its storage."""
        return []

    def free(self):
        pass


class Array(Operand):
    def __init__(self, element, numbers):
        self.element, self.argument = element, c_array(element, numbers)

    def state(self):
        return {"values": list(self.argument)}


class Handle(Operand):
    """A pointer to one of TH's structs, of which we hold a reference."""

    def __init__(self, library, struct_name, pointer, element=None):
        self.library, self.struct_name = library, struct_name
        self.argument, self.element = pointer, element
        self.fields = struct(struct_name).from_address(pointer.value)

    def call(self, name, *arguments):
        self.library.call(f"{self.struct_name}_{name}", self.argument, *arguments)

    def free(self):
        self.call("free")


class Storage(Handle):
    def __init__(self, library, element, pointer):
        super().__init__(library, f"TH{element}Storage", pointer, element)
        self.storage_address = pointer.value

    @classmethod
    def holding(cls, library, element, numbers):
        pointer = library.new(f"TH{element}Storage_newWithSize", ctypes.c_long(len(numbers)))
        storage, data = cls(library, element, pointer), c_array(element, numbers)
        ctypes.memmove(storage.fields.data, data, ctypes.sizeof(data))
        return storage

    def values(self):
        return read_array(ELEMENTS[self.element], self.fields.data, self.fields.size)

    def state(self):
        return {"values": self.values()}

    def locations(self):
        return range(self.fields.size)


class Tensor(Handle):
    def __init__(self, library, element, pointer):
        super().__init__(library, f"TH{element}Tensor", pointer, element)

    @classmethod
    def described(cls, library, spec):
        element = spec["tensor"]
        tensor = cls(library, element, library.new(f"TH{element}Tensor_new"))
        if "data" in spec:
            storage = Storage.holding(library, element, spec["data"])
            shape = (
                len(spec["size"]),
                c_array("Long", spec["size"]),
                c_array("Long", spec["stride"]),
            )
            tensor.call("setStorageNd", storage.argument, ctypes.c_long(spec["offset"]), *shape)
            storage.free()
        return tensor

    @property
    def storage_address(self):
        return self.fields.storage

    def _longs(self, address):
        return read_array(ctypes.c_long, address, self.fields.nDimension)

    def locations(self):
        dims = zip(self._longs(self.fields.size), self._longs(self.fields.stride), strict=True)
        steps = [[i * stride for i in range(size)] for size, stride in dims]
        if not steps:
            return []
        return [self.fields.storageOffset + sum(each) for each in itertools.product(*steps)]

    def state(self):
        storage = borrow_storage(self)
        stored = storage.values() if storage else []
        return {
            "size": self._longs(self.fields.size),
            "stride": self._longs(self.fields.stride),
            "offset": self.fields.storageOffset,
            "storage_size": len(stored),
            "values": [stored[location] for location in self.locations()],
        }


class TensorList(Operand):
    def __init__(self, tensors):
        self.tensors = tensors
        self.argument = (ctypes.c_void_p * len(tensors))(*(each.argument for each in tensors))

    def state(self):
        return {"tensors": [each.state() for each in self.tensors]}

    def free(self):
        for each in self.tensors:
            each.free()


class Generator(Handle):
    def __init__(self, library, seed):
        super().__init__(library, "THGenerator", library.new("THGenerator_new"))
        library.call("THRandom_manualSeed", self.argument, ctypes.c_ulong(seed))

    def state(self):
        spare = type(self.fields).from_buffer_copy(self.fields)
        draw = self.library.call("THRandom_random", ctypes.byref(spare), returns=ctypes.c_ulong)
        return {"next_random": draw}


def borrow_storage(operand):
    address = operand.storage_address
    return Storage(operand.library, operand.element, ctypes.c_void_p(address)) if address else None


def build(library, spec, earlier):
    """The operand that `spec` describes. Its first key gives its kind."""
    kind, value = next(iter(spec.items()))
    match kind:
        case "same":
            return earlier[value]
        case "null":
            return Operand(None)
        case "str":
            return Operand(value.encode())
        case "array":
            return Array(value, spec["data"])
        case "storage":
            return Storage.holding(library, value, spec["data"])
        case "tensor":
            return Tensor.described(library, spec)
        case "tensors":
            return TensorList([Tensor.described(library, each) for each in value])
        case "generator":
            return Generator(library, value)
    return Operand(SCALARS[kind](float(value) if isinstance(value, str) else value))


def adopt(library, type_name, address):
    """The operand for a returned pointer, of a type such as FloatTensor or LongStorage."""
    kind = Tensor if type_name.endswith("Tensor") else Storage
    return kind(library, type_name.removesuffix(kind.__name__), ctypes.c_void_p(address))
