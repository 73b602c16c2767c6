"""The fields of a .t7 file: numbers, strings and runs of elements, in binary or as text."""

cimport cython
from libc.limits cimport LONG_MAX
from libc.math cimport INFINITY, NAN, copysign
from libc.string cimport memcmp, memcpy

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.storage cimport new_storage

import re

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
    LONGEST_WORD = 400
    # The names of classes repeat, so the last string of each short length is kept, with its hash.
    LONGEST_RECENT = 32
    # A mapped run costs more than a copy of this many bytes.
    LARGEST_ALWAYS_COPIED = 256

cdef object WINDOWS_NON_FINITE = re.compile(
    rb"[-+]?(?:1\.#(?:(INF)|IND|[QS]NAN)0*(?:e\+0+)?|nan\(\w*\))", re.IGNORECASE
)


cdef inline bint is_space(char c) noexcept:
    return c in b" \t\r\n"


@cython.final
cdef class Fields:
    def __init__(self, source, bint text, bint swapped, int long_size):
        self.source, self.size, self.mapped = source, source.size, source.is_mapped
        self.text, self.swapped, self.long_size = text, swapped, long_size
        self.end_position, self.recent = source.position, [None] * LONGEST_RECENT

    cpdef long position(self) noexcept:
        return self.end_position - (self.end - self.at)

    cdef int require(self, long count, long each, str what) except -1:
        """Refuse `count` things, of at least `each` bytes, that the file has no room for."""
        if not 0 <= count <= (self.size - self.position()) // each:
            self.source.seek(self.position())
            self.source.require(<object>count * (each if count > 0 else 1), what)
        return 0

    cdef int refill(self, long wanted) except -1:
        """Buffer `wanted` bytes, or all that are left."""
        cdef long position = self.position()
        self.source.seek(position)
        # Where storages are mapped, a large buffer would mostly read what they skip.
        wanted = max(wanted, BUFFER_BYTES // 16 if self.mapped else BUFFER_BYTES)
        wanted = min(wanted, self.size - position)
        self.buffer = self.source.take(wanted, "a field")
        self.at = self.buffer
        self.end, self.end_position = self.at + wanted, position + wanted
        return 0

    cdef const char *take(self, long count) except NULL:
        if self.end - self.at < count or self.at == NULL:
            self.require(count, 1, "a field")
            self.refill(count)
        self.at += count
        return self.at - count

    cpdef bint at_end(self) except -1:
        """Whether nothing is left. In text it first skips white space."""
        while self.text and self.position() < self.size:
            if not is_space(self.take(1)[0]):
                self.at -= 1
                break
        return self.position() == self.size

    cdef const char *word(self, long *length) except NULL:
        if self.at_end():
            raise self.source.truncated()
        if self.end - self.at <= LONGEST_WORD and self.end_position < self.size:
            self.refill(0)
        cdef const char *start = self.at
        while self.at < self.end and self.at - start < LONGEST_WORD and not is_space(self.at[0]):
            self.at += 1
        if self.at == self.end:
            raise self.source.truncated(": its last line has no end; add one if nothing was cut")
        length[0] = self.at - start
        return start

    cdef int end_line(self) except -1:
        """Raw bytes may come next, so this takes one line end and no more."""
        cdef char c = b" " if self.text else b"\n"
        while c == b" ":
            c = self.take(1)[0]
        if c != b"\n":
            raise FormatError(
                f"expected a line end at byte {self.position() - 1}; "
                "an editor may have changed the text or the line endings"
            )
        return 0

    cdef long whole(self, int size) except? -1:
        """One of a run of whole numbers, which have `size` bytes in binary."""
        cdef long length, number = 0
        if not self.text:
            number = th.th_load_bits(size, self.take(size))
            return <long>__builtin_bswap64(number) >> (64 - 8 * size) if self.swapped else number
        cdef const char *word = self.word(&length)
        cdef long i, digit, negative = word[0] == b"-"
        cdef unsigned long magnitude = 0
        cdef unsigned long largest = <unsigned long>(LONG_MAX >> (64 - 8 * size)) + negative
        for i in range(negative, max(length, negative + 1)):
            digit = word[i] - <char>b"0"
            if not 0 <= digit <= 9 or magnitude > (largest - digit) // 10:
                raise unexpected(self, f"a whole number of {size} bytes", word, length)
            magnitude = 10 * magnitude + digit
        return -magnitude if negative else magnitude

    cdef double fraction(self) except? -1:
        cdef long length
        cdef char *end
        cdef const char *word = self.word(&length)
        cdef double number = PyOS_string_to_double(word, &end, NULL)
        if end == word + length:
            return number
        PyErr_Clear()
        spelling = WINDOWS_NON_FINITE.fullmatch(word[:length])
        if spelling is None:
            raise unexpected(self, "a number", word, length)
        return copysign(INFINITY if spelling[1] else NAN, -1 if word[0] == b"-" else 1)

    cdef long read_int(self) except? -1:
        cdef long number = self.whole(4)
        self.end_line()
        return number

    cdef long read_long(self) except? -1:
        self.met_long = True
        cdef long number = self.whole(self.long_size)
        self.end_line()
        return number

    cdef double read_double(self) except? -1:
        cdef double number
        cdef long bits
        if self.text:
            number = self.fraction()
            self.end_line()
        else:
            bits = self.whole(8)
            memcpy(&number, &bits, 8)
        return number

    cdef bytes read_string(self):
        cdef long length = self.read_int()
        self.require(length, 1, "a string")
        cdef const char *start = self.take(length)
        cdef bytes data = self.recent[length] if length < LONGEST_RECENT else None
        if data is None or memcmp(<const char *>data, start, length):
            data = start[:length]
            if length < LONGEST_RECENT:
                self.recent[length] = data
        if length:
            self.end_line()
        return data

    cdef Storage parse_run(self, th_dtype dtype, long count):
        cdef long i, whole, size = th.th_item_size(dtype)
        cdef double fraction
        self.require(count, 2, "a storage")
        cdef Storage made = new_storage(dtype, count, "load")
        for i in range(count):
            if th.th_is_floating(dtype):
                fraction = self.fraction()
                th.th_convert_element(dtype, made.storage.data + i * size, th.TH_Double, &fraction)
            else:
                whole = self.whole(size)
                th.th_convert_element(dtype, made.storage.data + i * size, th.TH_Long, &whole)
        return made

    cdef Storage read_run(self, th_dtype dtype, long count):
        cdef long size = th.th_item_size(dtype)
        cdef Storage made
        if dtype == th.TH_Long and not self.text:
            self.met_long = True
            if self.long_size == 4:
                return self.read_run(th.TH_Int, count).long()
        if self.text and size > 1:
            made = self.parse_run(dtype, count)
        else:
            self.require(count, size, "a storage")
            if count * size <= (LARGEST_ALWAYS_COPIED if self.mapped else BUFFER_BYTES // 2):
                made = new_storage(dtype, count, "load")
                if count:
                    memcpy(made.storage.data, self.take(count * size), count * size)
            else:
                self.source.seek(self.position())
                made = self.source.storage(dtype_object(dtype), count)
                if count * size > self.end - self.at:
                    self.end_position = self.source.position
                self.at = min(self.at + count * size, self.end)
            if self.swapped and size > 1 and count:
                swap_bytes(made, size)
        if count:
            self.end_line()
        return made

    def read_storage(self, dtype, long count):
        return self.read_run(as_dtype(dtype, "read"), count)

    def peek(self, long count):
        self.refill(count)
        return self.buffer[:count]


cdef object unexpected(Fields fields, str wanted, const char *word, long length):
    place = fields.position() - length
    return FormatError(f"expected {wanted} at byte {place}, got {word[:min(length, 30)]!r}")
