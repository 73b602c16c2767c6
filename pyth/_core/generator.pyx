"""Random number generators and their RNG state."""

from cpython.number cimport PyNumber_Index
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport free, malloc

from pyth._core cimport engine as th
from pyth._core.engine cimport th_view
from pyth._core.operands cimport converted
from pyth._core.runtime cimport (
    check, check_self, device_at, device_object, export_class, gpu_index, number_text
)
from pyth._core.tensor cimport Tensor, allocate, read

import os

import pyth
from pyth._core import options
from pyth._core.namespace import export, public

# PyTorch's, so that an unseeded Generator() gives the same numbers here.
cdef unsigned long FIRST_SEED = 67280421310721

cdef dict STREAMS = {"pytorch": th.TH_STREAM_PYTORCH, "torch7": th.TH_STREAM_TORCH7}

# A lock from before a fork may be held by a thread that no longer exists.
cdef long fork_count = 0


def count_fork():
    global fork_count
    fork_count += 1


os.register_at_fork(after_in_child=count_fork)


cdef th_stream as_stream(name, str op) except *:
    if not isinstance(name, str) or name not in STREAMS:
        raise ValueError(f"{op}: stream must be one of {list(STREAMS)}, got {name!r}")
    return STREAMS[name]


cdef unsigned long as_seed(seed) except? 0:
    if not hasattr(seed, "__index__"):
        raise TypeError(f"manual_seed: the seed must be an int, got {seed!r:.80}")
    seed = PyNumber_Index(seed)
    if not -(1 << 63) <= seed < 1 << 64:
        raise OverflowError(f"manual_seed: the seed {number_text(seed)} does not fit in 64 bits")
    return seed % (1 << 64)


cdef int acquire(Generator generator) except -1:
    """Take the generator's lock. Other threads may run meanwhile, so read tensors afterwards."""
    if generator.lock == NULL or generator.lock_fork_count != fork_count:
        generator.lock, generator.lock_fork_count = PyThread_allocate_lock(), fork_count
        if generator.lock == NULL:
            raise MemoryError("not enough memory for a generator's lock")
    if not PyThread_acquire_lock(generator.lock, NOWAIT_LOCK):
        with nogil:
            PyThread_acquire_lock(generator.lock, WAIT_LOCK)
    return 0


cdef void release(Generator generator) noexcept:
    PyThread_release_lock(generator.lock)


cdef int reseed(Generator generator, unsigned long seed, th_stream stream) except -1:
    acquire(generator)
    th.th_seed(generator.state, seed)
    generator.stream_kind, generator.turn = stream, 0
    release(generator)
    return 0


cdef class Generator:
    """Generator(device='cpu', *, stream='pytorch')\n--\n
    A source of random numbers, safe to share between threads.

    For a given seed, the "pytorch" stream gives PyTorch's numbers and "torch7" gives Torch7's.
    A new generator has a fixed seed. One for a GPU has a stream of its own, "philox".
    """

    def __cinit__(self):
        self.state = <THGenerator *>malloc(sizeof(THGenerator))
        if self.state == NULL:
            raise MemoryError("not enough memory for a generator")
        th.th_seed(self.state, FIRST_SEED)
        self.gpu = -1

    def __init__(self, device: DeviceLike = "cpu", *, stream: str = "pytorch") -> None:
        cdef int gpu = gpu_index(device, "Generator")
        cdef th_stream dtype = as_stream(stream, "Generator")
        if device_at(gpu, "Generator") != NULL and dtype != th.TH_STREAM_PYTORCH:
            raise ValueError(f"Generator: the {stream!r} stream is for the CPU, not {device!r}")
        self.gpu, self.stream_kind = gpu, dtype

    def __dealloc__(self):
        free(self.state)
        if self.lock != NULL and self.lock_fork_count == fork_count:
            PyThread_free_lock(self.lock)

    @property
    def stream(self) -> str:
        """Whose numbers this generator gives: "pytorch", "torch7", or on a GPU "philox"."""
        if self.gpu >= 0:
            return "philox"
        return next(name for name, dtype in STREAMS.items() if dtype == self.stream_kind)

    @property
    def device(self) -> device:
        """Where this generator runs."""
        return options.CPU if self.gpu < 0 else options.device("cuda", self.gpu)

    def manual_seed(self, seed: int) -> Self:
        """Seed the generator with `seed`, of which only the low 32 bits matter on the CPU."""
        check_self(self, Generator)
        reseed(self, as_seed(seed), self.stream_kind)
        return self

    def seed(self) -> int:
        """Seed the generator from the operating system, and return the seed."""
        cdef unsigned long seed
        check_self(self, Generator)
        check(th.th_entropy(&seed), "seed")
        reseed(self, seed, self.stream_kind)
        return seed

    def initial_seed(self) -> int:
        """Return the seed that the generator started from."""
        check_self(self, Generator)
        return self.state.the_initial_seed

    def get_state(self) -> Tensor:
        """Return the RNG state as a uint8 tensor, in the format of PyTorch or of Torch7.

        Its length records the stream: 5056 bytes for "pytorch" and 5048 for "torch7". A GPU's
        state is 16 bytes: the seed and the number of fills since, both little-endian.
        """
        cdef th_view view
        check_self(self, Generator)
        if self.gpu >= 0:
            both = <object>self.turn << 64 | self.initial_seed()
            return pyth.tensor(both.to_bytes(16, "little"), dtype=pyth.uint8)
        acquire(self)
        try:
            th.th_view_of_storage(&view, th.TH_Byte, NULL)
            view.dim[0].size = th.th_state_size(self.stream_kind)
            state = allocate(&view, "get_state")
            th.th_state_save(th.th_view_data(&view), self.state, self.stream_kind)
        finally:
            release(self)
        return state

    def set_state(self, Tensor new_state not None) -> Self:
        """Restore an RNG state saved here, by PyTorch or by Torch7, and switch to its stream."""
        cdef th_view view
        check_self(self, Generator)
        if new_state.ref.dtype != th.TH_Byte:
            raise TypeError(f"set_state: a state is a uint8 tensor, got {new_state.dtype}")
        packed = converted(new_state, th.TH_Byte, options.contiguous_format, "set_state")
        read(packed, &view)
        check(th.th_view_check_on_host(&view), "set_state")
        if self.gpu >= 0:
            return resume_gpu(self, bytes(memoryview(packed)))
        cdef long size = th.th_view_count(&view)
        cdef char *data = th.th_view_data(&view) if size else NULL
        acquire(self)
        cdef th.th_status status = th.th_state_restore(self.state, &self.stream_kind, data, size)
        release(self)
        check(status, "set_state")
        return self

    def clone_state(self) -> Generator:
        """Return an independent generator that will give the same numbers."""
        check_self(self, Generator)
        return Generator(self.device).set_state(self.get_state())

    def __repr__(self) -> str:
        return f"<pyth.Generator stream={self.stream!r} seed={self.initial_seed()}>"


cdef Generator resume_gpu(Generator generator, bytes state):
    if len(state) != 16:
        raise ValueError(f"set_state: a GPU's state has 16 bytes, got {len(state)}")
    reseed(generator, int.from_bytes(state[:8], "little"), generator.stream_kind)
    generator.turn = int.from_bytes(state[8:], "little")
    return generator


cdef Generator DEFAULT = Generator()
DEFAULT.seed()
export_class(Generator)
export(default_generator=DEFAULT)


# Each GPU's default generator is made on first use, from the last seed that was given to all.
# Until one is given, each has a seed of its own.
cdef dict GPU_DEFAULTS = {}
cdef object gpu_seed = None


cdef Generator default_of(int gpu):
    cdef Generator made
    if gpu < 0:
        return DEFAULT
    if gpu not in GPU_DEFAULTS:
        made = Generator.__new__(Generator)
        made.gpu = gpu
        if gpu_seed is None:
            made.seed()
        else:
            made.manual_seed(gpu_seed)
        GPU_DEFAULTS.setdefault(gpu, made)
    return GPU_DEFAULTS[gpu]


cdef int seed_gpus(unsigned long seed) except -1:
    global gpu_seed
    gpu_seed = seed
    for generator in list(GPU_DEFAULTS.values()):
        reseed(generator, seed, th.TH_STREAM_PYTORCH)
    return 0


cdef Generator chosen_generator(generator, const th_device *device, str op):
    cdef int gpu = -1 if device == NULL else device.index
    if generator is None:
        return default_of(gpu)
    if not isinstance(generator, Generator):
        raise TypeError(f"{op}: expected a pyth.Generator, got {generator!r:.80}")
    if (<Generator>generator).gpu != gpu:
        wanted, found = device_object(device), generator.device
        raise RuntimeError(f"{op}: expected a generator for {wanted}, got one for {found}")
    return generator


@public
def manual_seed(seed: int, *, stream: str = "pytorch") -> Generator:
    """Seed every device's default generator, and return the CPU's.

    `stream` is for the CPU's.
    """
    manual_seed_cpu(seed, stream=stream)
    seed_gpus(DEFAULT.initial_seed())
    return DEFAULT


@public
def manual_seed_cpu(seed: int, *, stream: str = "pytorch") -> Generator:
    """Like `manual_seed`, but for the CPU's generator alone."""
    reseed(DEFAULT, as_seed(seed), as_stream(stream, "manual_seed"))
    return DEFAULT


@public
def seed() -> int:
    """Seed the default generators from the operating system, and return the seed."""
    chosen = DEFAULT.seed()
    seed_gpus(chosen)
    return chosen


@public
def initial_seed() -> int:
    """Return the seed that the default generator started from."""
    return DEFAULT.initial_seed()


@public
def get_rng_state() -> Tensor:
    """Return the default generator's RNG state; see `Generator.get_state`."""
    return DEFAULT.get_state()


@public
def set_rng_state(Tensor new_state not None) -> None:
    """Restore the default generator's RNG state; see `Generator.set_state`."""
    DEFAULT.set_state(new_state)
