"""Scans the values of a .t7 file: numbers, strings and arrays of elements, in binary or as text."""

cimport cython
from libc.limits cimport LONG_MAX
from libc.math cimport INFINITY, NAN, copysign
from libc.string cimport memcmp, memcpy

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.storage cimport new_storage

import re

import pyth
from pyth._serialization.objects import FormatError
from pyth._serialization.source import swap_bytes


cdef extern from "Python.h":
    # Unlike strtod, it ignores the locale.
    double PyOS_string_to_double(const char *text, char **end, void *overflow)
    void PyErr_Clear()

cdef extern from *:
    unsigned long __builtin_bswap64(unsigned long bits)


cdef enum:
    BUFFER_BYTES = 1 << 16
    MAX_TOKEN_BYTES = 400
    # The names of classes repeat, so the last string of each short length is kept, with its hash.
    MAX_CACHED_BYTES = 32
    # Memory-mapping a storage costs more than a copy of this many bytes.
    MAX_COPIED_BYTES = 256

TORCH7_DTYPES = (
    pyth.uint8, pyth.int8, pyth.int16, pyth.int32, pyth.int64, pyth.float16, pyth.float32,
    pyth.float64,
)
READABLE_DTYPES = (*TORCH7_DTYPES, pyth.bool, pyth.bfloat16)

cdef object WINDOWS_NON_FINITE = re.compile(
    rb"[-+]?(?:1\.#(?:(INF)|IND|[QS]NAN)0*(?:e\+0+)?|nan\(\w*\))", re.IGNORECASE
)


cdef inline bint is_space(char c) noexcept:
    return c in b" \t\r\n"


@cython.final
cdef class Scanner:
    def __init__(self, source, bint text, bint byteswap, int long_size):
        self.source, self.size, self.mapped = source, source.size, source.is_mapped
        self.text, self.byteswap, self.long_size = text, byteswap, long_size
        self.end_position, self.string_cache = source.position, [None] * MAX_CACHED_BYTES

    cpdef long position(self) noexcept:
        return self.end_position - (self.end - self.cursor)

    cdef int require(self, long count, long item_bytes, str what) except -1:
        """Refuse `count` items, of at least `item_bytes` each, that the file has no room for."""
        if not 0 <= count <= (self.size - self.position()) // item_bytes:
            self.source.seek(self.position())
            self.source.require(<object>count * (item_bytes if count > 0 else 1), what)
        return 0

    cdef int refill(self, long wanted) except -1:
        """Buffer `wanted` bytes, or all that are left."""
        cdef long position = self.position()
        self.source.seek(position)
        # Where storages are mapped, a large buffer would mostly read what they skip.
        wanted = max(wanted, BUFFER_BYTES // 16 if self.mapped else BUFFER_BYTES)
        wanted = min(wanted, self.size - position)
        self.buffer = self.source.read_exactly(wanted, "a field")
        self.cursor = self.buffer
        self.end, self.end_position = self.cursor + wanted, position + wanted
        return 0

    cdef const char *take(self, long count) except NULL:
        if self.end - self.cursor < count or self.cursor == NULL:
            self.require(count, 1, "a field")
            self.refill(count)
        self.cursor += count
        return self.cursor - count

    cpdef bint at_end(self) except -1:
        """Whether nothing is left. In text it first skips white space."""
        while self.text and self.position() < self.size:
            if not is_space(self.take(1)[0]):
                self.cursor -= 1
                break
        return self.position() == self.size

    cdef const char *next_token(self, long *length) except NULL:
        if self.at_end():
            raise self.source.truncated()
        if self.end - self.cursor <= MAX_TOKEN_BYTES and self.end_position < self.size:
            self.refill(0)
        cdef const char *start = self.cursor
        cdef const char *limit = start + min(self.end - start, <long>MAX_TOKEN_BYTES)
        while self.cursor < limit and not is_space(self.cursor[0]):
            self.cursor += 1
        if self.cursor == self.end:
            raise self.source.truncated(": its last line has no end; add one if nothing was cut")
        length[0] = self.cursor - start
        return start

    cdef int skip_newline(self) except -1:
        """Raw bytes may come next, so this takes one newline and no more."""
        cdef char c = b" " if self.text else b"\n"
        while c == b" ":
            c = self.take(1)[0]
        if c != b"\n":
            raise FormatError(
                f"expected a line end at byte {self.position() - 1}; "
                "an editor may have changed the text or the line endings"
            )
        return 0

    cdef long next_integer(self, int size) except? -1:
        """An integer, which has `size` bytes in binary. In text, more may follow on its line."""
        cdef long length, number = 0
        if not self.text:
            number = th.th_load_bits(size, self.take(size))
            return <long>__builtin_bswap64(number) >> (64 - 8 * size) if self.byteswap else number
        cdef const char *token = self.next_token(&length)
        cdef long i, digit, negative = token[0] == b"-"
        cdef unsigned long magnitude = 0
        cdef unsigned long largest = <unsigned long>(LONG_MAX >> (64 - 8 * size)) + negative
        for i in range(negative, max(length, negative + 1)):
            digit = token[i] - <char>b"0"
            if not 0 <= digit <= 9 or magnitude > (largest - digit) // 10:
                raise unexpected(self, f"an integer of {size} bytes", token, length)
            magnitude = 10 * magnitude + digit
        return -magnitude if negative else magnitude

    cdef double next_float(self) except? -1:
        cdef long length
        cdef char *end
        cdef const char *token = self.next_token(&length)
        cdef double number = PyOS_string_to_double(token, &end, NULL)
        if end == token + length:
            return number
        PyErr_Clear()
        match = WINDOWS_NON_FINITE.fullmatch(token[:length])
        if match is None:
            raise unexpected(self, "a number", token, length)
        return copysign(INFINITY if match[1] else NAN, -1 if token[0] == b"-" else 1)

    cdef long read_int(self) except? -1:
        cdef long number = self.next_integer(4)
        self.skip_newline()
        return number

    cdef long read_long(self) except? -1:
        self.saw_long = True
        cdef long number = self.next_integer(self.long_size)
        self.skip_newline()
        return number

    cdef double read_double(self) except? -1:
        cdef double number
        cdef long bits
        if self.text:
            number = self.next_float()
            self.skip_newline()
        else:
            bits = self.next_integer(8)
            memcpy(&number, &bits, 8)
        return number

    cdef bytes read_string(self):
        cdef long length = self.read_int()
        self.require(length, 1, "a string")
        cdef const char *start = self.take(length)
        cdef bytes data = self.string_cache[length] if length < MAX_CACHED_BYTES else None
        if data is None or memcmp(<const char *>data, start, length):
            data = start[:length]
            if length < MAX_CACHED_BYTES:
                self.string_cache[length] = data
        if length:
            self.skip_newline()
        return data

    cdef Storage parse_elements(self, th_dtype dtype, long count):
        cdef long i, integer, size = th.th_item_size(dtype)
        cdef double real
        self.require(count, 2, "a storage")
        cdef Storage storage = new_storage(dtype, count, "load")
        for i in range(count):
            if th.th_is_floating(dtype):
                real = self.next_float()
                th.th_convert_element(dtype, storage.storage.data + i * size, th.TH_Double, &real)
            else:
                integer = self.next_integer(size)
                th.th_convert_element(dtype, storage.storage.data + i * size, th.TH_Long, &integer)
        return storage

    cdef Storage read_elements(self, th_dtype dtype, long count):
        cdef long size = th.th_item_size(dtype)
        cdef Storage storage
        if dtype == th.TH_Long and not self.text:
            self.saw_long = True
            if self.long_size == 4:
                return self.read_elements(th.TH_Int, count).long()
        if self.text and size > 1:
            storage = self.parse_elements(dtype, count)
        else:
            self.require(count, size, "a storage")
            if count * size <= (MAX_COPIED_BYTES if self.mapped else BUFFER_BYTES // 2):
                storage = new_storage(dtype, count, "load")
                if count:
                    memcpy(storage.storage.data, self.take(count * size), count * size)
            else:
                self.source.seek(self.position())
                storage = self.source.storage(dtype_object(dtype), count)
                if count * size > self.end - self.cursor:
                    self.end_position = self.source.position
                self.cursor = min(self.cursor + count * size, self.end)
            if self.byteswap and size > 1 and count:
                swap_bytes(storage, size)
        if count:
            self.skip_newline()
        return storage

    def read_storage(self, dtype, long count):
        cdef th_dtype type_num = as_dtype(dtype, "read")
        if dtype_object(type_num) not in READABLE_DTYPES:
            raise TypeError(f"read: a .t7 file cannot hold {dtype_object(type_num)}")
        return self.read_elements(type_num, count)

    def peek(self, long count):
        self.refill(count)
        return self.buffer[:count]


cdef object unexpected(Scanner scanner, str wanted, const char *token, long length):
    position = scanner.position() - length
    return FormatError(f"expected {wanted} at byte {position}, got {token[:min(length, 30)]!r}")
