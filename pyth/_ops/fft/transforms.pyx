"""The transforms of `pyth.fft`, which are all one operation."""

from cpython.exc cimport PyErr_Occurred
from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis
from pyth._core.dtypes cimport default_dtype, dtype_object
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, destination, output_type, refuse_output_type, release_gil,
    write_out
)
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL, check
from pyth._core.shapes cimport as_int_tuple, as_long, existing_dim, sizes_of, unpack_ints
from pyth._core.tensor cimport Tensor, read

from pyth._core.arguments import check_choice, require_tensor
from pyth._core.declare import operation


cdef extern from "ops/fft/fft.h" nogil:
    enum: TH_FFT_KERNELS

    ctypedef void th_fft_loop(char **, const long *, const long *, void *) noexcept

    ctypedef struct th_fft_kernel:
        th_fft_loop *loop
        void *data

    ctypedef enum th_fft_domain:
        TH_COMPLEX_TO_COMPLEX
        TH_REAL_TO_COMPLEX
        TH_COMPLEX_TO_REAL

    ctypedef struct th_fft_spec:
        const th_fft_kernel *kernels
        th_fft_domain domain
        bint inverse
        double power
        int count
        int *dims
        long *sizes
        bint threaded

    th_status th_fft(const th_view *dst, const th_view *src, const th_fft_spec *spec)


cdef extern from *:
    """
    /* The start of NumPy's PyUFuncObject, which is part of its ABI. */
    typedef struct {
        PyObject_HEAD
        int nin, nout, nargs, identity;
        th_fft_loop **functions;
        void **data;
    } pyth_ufunc;

    #define pyth_error_status() (PyErr_Occurred() ? -1 : 0)
    """
    ctypedef struct Ufunc "pyth_ufunc":
        th_fft_loop **functions
        void **data

    int raise_if_set "pyth_error_status"() except -1


COMPLEX_TO_COMPLEX, REAL_TO_COMPLEX = TH_COMPLEX_TO_COMPLEX, TH_REAL_TO_COMPLEX
COMPLEX_TO_REAL = TH_COMPLEX_TO_REAL
# The power of the signal's size that divides a forward transform.
cdef dict POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}

cdef enum:
    COST_PER_ELEMENT = 8  # beside that of a copy

cdef th_fft_kernel kernels[2][TH_FFT_KERNELS]  # in single and in double precision
cdef bint are_native = False
cdef object pocketfft = None


cdef int emulated_loop(
    char **operands, const long *sizes, const long *steps, void *data
) except -1 with gil:
    """Like NumPy's own loops, it leaves its exception set."""
    if PyErr_Occurred() != NULL:
        return 0
    kind, is_double = divmod(<object><size_t>data, 2)
    pocketfft.emulate_loop(
        kind,
        is_double,
        (<size_t>operands[0], (sizes[0], sizes[1]), (steps[0], steps[3])),
        (<double *>operands[1])[0] if is_double else (<float *>operands[1])[0],
        (<size_t>operands[2], (sizes[0], sizes[2]), (steps[2], steps[4])),
    )
    return 0


# Through this type, Cython neither reports nor clears the exception.
ctypedef int (*UncheckedLoop)(char **, const long *, const long *, void *) noexcept nogil


cdef void run_emulated_loop(
    char **operands, const long *sizes, const long *steps, void *data
) noexcept nogil:
    (<UncheckedLoop><void *>emulated_loop)(operands, sizes, steps, data)


cdef int find_kernels() except -1:
    global are_native, pocketfft
    from pyth._ops.fft import pocketfft as module

    cdef size_t i
    cdef Ufunc *ufunc
    loops = [module.find_loop(i // 2, i % 2) for i in range(2 * TH_FFT_KERNELS)]
    are_native = None not in loops
    for i in range(2 * TH_FFT_KERNELS):
        if are_native:
            owner, index = loops[i]
            ufunc = <Ufunc *><PyObject *>owner
            kernels[i % 2][i // 2].loop = ufunc.functions[<int>index]
            kernels[i % 2][i // 2].data = NULL if ufunc.data == NULL else ufunc.data[<int>index]
        else:
            kernels[i % 2][i // 2] = th_fft_kernel(run_emulated_loop, <void *>i)
    pocketfft = module
    return 0


cdef int describe_result(th_view *dst, const th_view *src, const th_fft_spec *spec) except -1:
    """It is contiguous, except that signals which are contiguous in the input stay so."""
    cdef th_dtype dtype = src.dtype if th.th_is_inexact(src.dtype) else default_dtype()
    cdef int i, dim, last = src.rank - 1, inner = last
    th.th_view_copy(dst, src)
    dst.dtype = th.th_to_complex(dtype)
    if spec.domain == TH_COMPLEX_TO_REAL:
        dst.dtype = th.th_to_real(dst.dtype)
    for i in range(spec.count):
        dim = existing_dim(spec.dims[i], src.rank, "fft")
        dst.dim[dim].size = spec.sizes[i]
        if spec.domain == TH_REAL_TO_COMPLEX and i == spec.count - 1:
            dst.dim[dim].size = spec.sizes[i] // 2 + 1
        if src.dim[dim].stride == 1 < src.dim[dim].size and src.dim[last].stride > 1:
            inner = dim
    if inner == last:
        return check(th.th_view_pack(dst), "fft")
    th.th_view_transpose(dst, inner, last)
    check(th.th_view_pack(dst), "fft")
    th.th_view_transpose(dst, inner, last)
    return 0


@operation(module=None)
def fourier_transform(
    Tensor input not None, tuple dims, tuple sizes, int domain, bint inverse, double power, *,
    out=None,
):
    """The arguments are those of th_fft_spec."""
    cdef th_view src, dst
    cdef th_fft_spec spec
    cdef Released gil
    cdef int i
    if pocketfft is None:
        find_kernels()
    spec.domain, spec.inverse, spec.power = <th_fft_domain>domain, inverse, power
    spec.count = len(dims)
    for i in range(spec.count):
        spec.dims[i], spec.sizes[i] = dims[i], sizes[i]

    read(input, &src)
    check(th.th_view_check_on_host(&src), "fft")
    if domain == TH_REAL_TO_COMPLEX and th.th_is_complex(src.dtype):
        raise TypeError(f"expected a real tensor, got {dtype_object(src.dtype)}")
    describe_result(&dst, &src, &spec)
    if th.th_is_complex(output_type(out, dst.dtype, "fft")) != th.th_is_complex(dst.dtype):
        refuse_output_type(out, dst.dtype, "fft")
    result = destination(&dst, out, (input,), "fft")
    spec.kernels = kernels[th.th_to_real(dst.dtype) == th.TH_Double]

    # A kernel that fails takes the GIL, so workers can help only once it is released. An emulated
    # one runs Python code, so its operands must be pinned.
    cdef long work = MIN_ELEMENTS_WITHOUT_GIL
    if are_native:
        work = min(th.th_view_count(&dst), work) * COST_PER_ELEMENT
    release_gil(&gil, work, "fft", HOST_ONLY, &dst, &src)
    spec.threaded = are_native and gil.thread != NULL
    cdef th_status status = th_fft(&dst, &src, &spec)
    acquire_gil(&gil, th.TH_OK, "fft")
    raise_if_set()
    check(status, "fft")
    return write_out(result, out, "fft")


cdef tuple read_ints(values, str name):
    if type(values) is not tuple:
        values = unpack_ints((values,))
    return tuple([as_long(value, "fft", name) for value in as_int_tuple(values, "fft", name)])


cdef object transform(input, tuple sizes, tuple dims, norm, int domain, bint inverse, out):
    """`sizes` and `dims` hold ints, or are None. A size of -1 is the default one."""
    cdef th_view src
    cdef long size
    cdef int i, dim
    if not isinstance(input, Tensor):
        require_tensor(input, "fft", "input")
    if norm is not None:
        check_choice(norm, POWERS, "fft", "norm")
    cdef double power = POWERS[norm]
    read(input, &src)
    if dims is None:
        if sizes is not None and len(sizes) > src.rank:
            raise ValueError(f"s is {sizes}, which is too long for shape {sizes_of(&src)}")
        dims = tuple(range(0 if sizes is None else src.rank - len(sizes), src.rank))
    if sizes is not None and len(sizes) != len(dims):
        raise ValueError(f"s and dim must have the same length, got {sizes} and {dims}")
    if not dims and domain != TH_COMPLEX_TO_COMPLEX:
        raise ValueError(f"expected a dimension to transform, got none of shape {sizes_of(&src)}")

    cdef list wrapped = [], lengths = []
    for i in range(len(dims)):
        dim = existing_dim(dims[i], src.rank, "fft")
        if dim in wrapped:
            raise ValueError(f"a dimension appears more than once in {dims}")
        size = -1 if sizes is None else sizes[i]
        if size == -1:
            size = src.dim[dim].size
            if domain == TH_COMPLEX_TO_REAL and i == len(dims) - 1:
                size = 2 * (size - 1)
        if size < 1:
            raise ValueError(
                f"a signal needs at least 1 point, got {size} along dimension {dim} "
                f"of shape {sizes_of(&src)}"
            )
        wrapped.append(dim)
        lengths.append(size)
    power = 1 - power if inverse else power
    if out is None:
        return fourier_transform(input, tuple(wrapped), tuple(lengths), domain, inverse, power)
    return fourier_transform(input, tuple(wrapped), tuple(lengths), domain, inverse, power, out=out)


cdef object transform_many(input, s, dim, norm, int domain, bint inverse, out):
    sizes = None if s is None else read_ints(s, "s")
    dims = None if dim is None else read_ints(dim, "dim")
    return transform(input, sizes, dims, norm, domain, inverse, out)


def declare_transforms(str name, int domain, bint inverse, str result, str note=""):
    """Declare a transform along one dimension, along two, and along any number."""

    def along_one(
        input: Tensor,
        n: int | None = None,
        dim: int = -1,
        norm: str | None = None,
        *,
        axis: int | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        sizes = None if n is None else (as_long(n, "fft", "n"),)
        if sizes is not None and sizes[0] < 1:
            raise ValueError(f"n must be at least 1, got {n}")
        dims = (as_long(dim_or_axis(dim, axis, "fft", -1), "fft", "dim"),)
        return transform(input, sizes, dims, norm, domain, inverse, out)

    def along_two(
        input: Tensor,
        s: Shape | None = None,
        dim: Shape | None = (-2, -1),
        norm: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return transform_many(input, s, dim, norm, domain, inverse, out)

    def along_any(
        input: Tensor,
        s: Shape | None = None,
        dim: Shape | None = None,
        norm: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return transform_many(input, s, dim, norm, domain, inverse, out)

    along_one.__doc__ = f"Return {result}, of `n` points along `dim`.{note}"
    along_two.__doc__ = f"Return `{name}n` over the last two dimensions, or over `dim`."
    along_any.__doc__ = f"Return {result}, of size `s` over `dim` or all dimensions."
    for suffix, function in ("", along_one), ("2", along_two), ("n", along_any):
        declared = operation(function, module="pyth.fft", name=name + suffix, composite=True)
        globals()[name + suffix] = declared


declare_transforms(
    "fft", TH_COMPLEX_TO_COMPLEX, False, "the discrete Fourier transform",
    '\n\nThe input is cut or padded with zeros. `norm` is "backward", "ortho" or "forward".',
)
declare_transforms("ifft", TH_COMPLEX_TO_COMPLEX, True, "the inverse discrete Fourier transform")
declare_transforms("rfft", TH_REAL_TO_COMPLEX, False, "the one-sided transform of a real signal")
declare_transforms(
    "irfft", TH_COMPLEX_TO_REAL, True, "the real signal that has a one-sided spectrum",
    "\n\nBy default `n` is even, so an odd length must be given.",
)
declare_transforms(
    "hfft", TH_COMPLEX_TO_REAL, False, "the real transform of a one-sided Hermitian signal"
)
declare_transforms(
    "ihfft", TH_REAL_TO_COMPLEX, True, "the one-sided inverse transform of a real spectrum"
)
