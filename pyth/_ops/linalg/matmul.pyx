"""`matmul`, `mm`, `bmm`, `mv`, `dot`, `outer`, `kron`, `cross`, `linear`, and `addmm`'s kin."""

from libc.math cimport isfinite

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis
from pyth._core.dtypes cimport dtype_object
from pyth._core.elements cimport (
    load_element, plain_number, plain_scalar, store_element, store_scale
)
from pyth._core.engine cimport th_dtype, th_element, th_status, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, HOST_ONLY, Released, acquire_gil, as_aligned, as_output, check_output, converted,
    destination, release_gil, write_out
)
from pyth._core.runtime cimport MIN_ELEMENTS_WITHOUT_GIL, check
from pyth._core.shapes cimport as_long, existing_dim, sizes_of
from pyth._core.tensor cimport Tensor, allocate_on, check_on, device_of, read

from pyth._core.declare import alias, inplace, operation
from pyth._core.options import contiguous_format


cdef extern from "base/openblas.h" nogil:
    th_status th_blas_open()

cdef extern from "ops/linalg/kernels/gemm.h" nogil:
    th_dtype th_matmul_compute_type(th_dtype result)

cdef extern from "ops/linalg/matmul.h" nogil:
    ctypedef struct th_matmul_args:
        const th_view *left
        const th_view *right
        const th_view *addend
        th_element alpha
        th_element beta
        bint sums_batch

    bint th_is_zero_scale(th_dtype dtype, const th_element *scale)
    th_status th_matmul_shape(th_view *shape, const th_matmul_args *args)
    th_status th_matmul(const th_view *dst, const th_matmul_args *args)
    th_status th_vdot(const th_view *dst, const th_matmul_args *args)
    void th_cross(const th_view *dst, const th_view *a, const th_view *b, int dim)


# Flags for `multiply`. The low byte has the ranks of the two operands, or 0 for any.
cdef enum:
    ANY_RANKS = 0x00
    VECTORS = 0x11
    MATRIX_VECTOR = 0x21
    MATRICES = 0x22
    BATCHES = 0x33
    TRANSPOSES_LEFT = 0x100
    TRANSPOSES_RIGHT = 0x200
    SUMS_BATCH = 0x400
    OUTER = 0x800  # only this one promotes dtypes
    IN_PLACE = 0x1000
    VDOT = 0x2000
    KRON = 0x4000  # with OUTER
    LINEAR = 0x8000

cdef enum:
    SHORT_MATRIX = 128  # rows

cdef object ZERO = 0, ONE = 1


cdef int check_dtypes(Tensor one, Tensor other, str op) except -1:
    if one.ref.dtype != other.ref.dtype:
        raise TypeError(f"{op}: expected the same dtype, got {one.dtype} and {other.dtype}")
    if one.ref.dtype == th.TH_Bool:
        raise TypeError(f"{op}: cannot multiply tensors of {one.dtype}")
    return 0


cdef int read_scale(th_element *scale, number, th_dtype dtype, int flags, str op) except -1:
    cdef th_element stored
    cdef th_dtype opmath, wide
    scale.parts[1] = 0
    if number is ZERO or number is ONE:  # the defaults, which every dtype holds
        if th.th_is_inexact(dtype):
            scale.floating = number is ONE
        else:
            scale.integer = number is ONE
        return 0
    number = plain_scalar(number, op) if th.th_is_complex(dtype) else plain_number(number, op)
    if th.th_is_inexact(dtype):
        # Rounded first, so that a scale which underflows counts as 0.
        opmath, wide = th_matmul_compute_type(dtype), th.th_promote(dtype, th.TH_Double)
        store_element(opmath, scale, number, op)
        return store_element(wide, scale, load_element(opmath, scale), op)
    if flags & OUTER and type(number) is float:
        raise TypeError(f"{op}: cannot scale {dtype_object(dtype)} by the float {number}")
    store_scale(dtype, &stored, number, op)
    th.th_convert_element(th.TH_Long, scale, dtype, &stored)
    return 0


cdef int interleave(th_view *view, int pairs, int side, str op) except -1:
    """Make each dimension one side of a pair, whose other has size 1."""
    cdef int pair
    while view.rank < pairs:
        check(th.th_view_unsqueeze(view, 0), op)
    for pair in range(pairs):
        check(th.th_view_unsqueeze(view, 2 * pair + 1 - side), op)
    return 0


cdef int arrange_operands(th_view *left, th_view *right, int flags, str op) except -1:
    cdef int ranks = flags & 0xFF
    if ranks != ANY_RANKS and (left.rank != ranks >> 4 or right.rank != ranks & 0xF):
        raise ValueError(
            f"{op}: expected operands of {ranks >> 4} and {ranks & 0xF} dimensions, "
            f"got shapes {sizes_of(left)} and {sizes_of(right)}"
        )
    if ranks == BATCHES and left.dim[0].size != right.dim[0].size:
        raise ValueError(f"{op}: batch sizes differ in {sizes_of(left)} and {sizes_of(right)}")
    if flags & LINEAR:
        if not (
            left.rank > 0
            and 0 < right.rank <= 2
            and left.dim[left.rank - 1].size == right.dim[right.rank - 1].size
        ):
            raise ValueError(
                f"{op}: expected an input of shape (*, in_features) and a weight of shape "
                f"(out_features, in_features), got {sizes_of(left)} and {sizes_of(right)}"
            )
        th.th_view_transpose(right, 0, right.rank - 1)
    if flags & TRANSPOSES_LEFT:
        th.th_view_transpose(left, left.rank - 2, left.rank - 1)
    if flags & TRANSPOSES_RIGHT:
        th.th_view_transpose(right, right.rank - 2, right.rank - 1)
    if flags & OUTER:  # a Kronecker product is a batch of outer products
        pairs = max(left.rank, right.rank, 1)
        interleave(left, pairs, 0, op)
        interleave(right, pairs, 1, op)
    return 0


cdef Tensor result_tensor(th_view *dst, th.th_device *device, out, int flags, str op):
    """`out` if it has the right dtype and shape, since the engine copes with any layout."""
    cdef th_view current
    if out is not None:
        read(as_output(out, op), &current)
        check_on(out, device, op)
        if th.th_view_same_shape(&current, dst):
            if current.dtype == dst.dtype:
                th.th_view_copy(dst, &current)
                return out
        elif flags & IN_PLACE:
            raise ValueError(
                f"{op}: the result's shape {sizes_of(dst)} does not match "
                f"the in-place operand's {sizes_of(&current)}"
            )
    check(th.th_view_pack(dst), op)
    return allocate_on(dst, device, op)


cdef Tensor kron_tensor(th_view *dst, int rank, th.th_device *device, out, str op):
    """The same, but with each pair of the dimensions of `dst` as one."""
    cdef th_view merged
    cdef int d
    check(th.th_view_pack(dst), op)  # which checks that the sizes can be multiplied
    th.th_view_init(&merged, dst.dtype, NULL)
    merged.rank = rank
    for d in range(rank):
        merged.dim[d].size = dst.dim[2 * d].size * dst.dim[2 * d + 1].size
    result = result_tensor(&merged, device, out, 0, op)
    dst.storage, dst.offset = merged.storage, merged.offset
    for d in range(rank):
        dst.dim[2 * d].stride = merged.dim[d].stride * dst.dim[2 * d + 1].size
        dst.dim[2 * d + 1].stride = merged.dim[d].stride
    return result


cdef inline double complex load_number(const th_view *vector, long i) noexcept nogil:
    cdef double complex number
    cdef long offset = i * vector.dim[0].stride * th.th_item_size(vector.dtype) if i else 0
    th.th_convert_element(
        th.TH_ComplexDouble, &number, vector.dtype, th.th_view_data(vector) + offset
    )
    return number


cdef inline bint is_finite(double complex number) noexcept nogil:
    return isfinite(number.real) and isfinite(number.imag)


cdef void redo_dot(const th_view *dst, const th_matmul_args *args, int flags) noexcept nogil:
    """Recompute a dot product that overflowed. Narrower terms cannot overflow a double."""
    cdef long i
    cdef double complex left, total = 0
    if th.th_is_complex(dst.dtype):
        if is_finite(load_number(dst, 0)):
            return
    elif isfinite(th.th_load_double(dst.dtype, th.th_view_data(dst))):
        return
    for i in range(args.left.dim[0].size):
        left = load_number(args.left, i)
        total += (left.conjugate() if flags & VDOT else left) * load_number(args.right, i)
        if not is_finite(total):  # so an operand is not finite, or `dst` overlaps it
            return
    th.th_convert_element(dst.dtype, th.th_view_data(dst), th.TH_ComplexDouble, &total)


cdef Tensor multiply(str op, int flags, Tensor a, Tensor b, out, Tensor addend, beta, alpha):
    cdef th_view dst, left, right, addend_view
    cdef th_matmul_args args
    cdef Released gil
    cdef th_dtype dtype = a.ref.dtype
    if flags & OUTER:
        dtype = th.th_promote(dtype, b.ref.dtype)
        if addend is not None:
            dtype = th.th_promote(dtype, addend.ref.dtype)
    else:
        check_dtypes(a, b, op)
        if addend is not None:
            check_dtypes(addend, a, op)
        check_output(out, dtype, op)
    cdef bint is_float = th.th_is_inexact(dtype)
    read_scale(&args.alpha, alpha, dtype, flags, op)
    read_scale(&args.beta, beta, dtype, flags, op)
    if flags & OUTER and is_float and dtype != th_matmul_compute_type(dtype):
        # Integers round to the 16-bit dtype before they are multiplied, as in `mul`.
        a, b = as_aligned(a, dtype, op), as_aligned(b, dtype, op)
        addend = None if addend is None else as_aligned(addend, dtype, op)

    read(a, &left)
    read(b, &right)
    cdef int rank = max(left.rank, right.rank)
    arrange_operands(&left, &right, flags, op)
    args.left, args.right, args.addend = &left, &right, NULL
    args.sums_batch = flags & SUMS_BATCH
    if addend is not None:
        read(addend, &addend_view)
        args.addend = &addend_view
    th.th_view_init(&dst, dtype, NULL)
    check(th_matmul_shape(&dst, &args), op)
    if flags & KRON:
        result = kron_tensor(&dst, rank, device_of(a), out, op)
    else:
        result = result_tensor(&dst, device_of(a), out, flags, op)
    if th_is_zero_scale(dtype, &args.alpha) and not flags & OUTER:
        left.dim[left.rank - 1].size = right.dim[max(right.rank - 2, 0)].size = 0  # to skip NaN

    # A multiplication costs far less than moving an element.
    cdef double work = th.th_view_count(&dst) * (1 + left.dim[left.rank - 1].size / 16.0)
    work += <double>th.th_view_count(&left) + th.th_view_count(&right)
    if work >= MIN_ELEMENTS_WITHOUT_GIL and is_float and device_of(a) == NULL:
        check(th_blas_open(), op)  # with the GIL, so that no thread forks meanwhile
    cdef bint is_narrow_dot = (
        dst.rank == 0 and is_float and th.th_to_real(dtype) != th.TH_Double and device_of(a) == NULL
    )
    gil.thread = NULL
    if work >= MIN_ELEMENTS_WITHOUT_GIL:  # otherwise the engine's own checks are enough
        release_gil(&gil, <long>min(work, 1e18), op, ANY_DEVICE, &dst, &left, &right, args.addend)
    cdef th_status status = th_vdot(&dst, &args) if flags & VDOT else th_matmul(&dst, &args)
    if is_narrow_dot and status == th.TH_OK:
        redo_dot(&dst, &args, flags)
    acquire_gil(&gil, status, op)
    return write_out(result, out, op)


@operation(method=True)
def matmul(Tensor input not None, Tensor other not None, *, out: Tensor | None = None) -> Tensor:
    """Return the matrix product, which `@` also gives.

    The last two dimensions are matrices and the others broadcast. A vector is a row on the left and
    a column on the right, and the result lacks that dimension.
    """
    return multiply("matmul", ANY_RANKS, input, other, out, None, 0, 1)


@operation(method=True)
def dot(Tensor input not None, Tensor tensor not None, *, out: Tensor | None = None) -> Tensor:
    """Return the inner product of two vectors."""
    return multiply("dot", VECTORS, input, tensor, out, None, 0, 1)


@operation(method=True)
def vdot(Tensor input not None, Tensor other not None, *, out: Tensor | None = None) -> Tensor:
    """Return the inner product of two vectors, with `input` conjugated."""
    return multiply("vdot", VECTORS | VDOT, input, other, out, None, 0, 1)


@operation(method=True)
def mv(Tensor input not None, Tensor vec not None, *, out: Tensor | None = None) -> Tensor:
    """Return the product of a matrix and a vector."""
    return multiply("mv", MATRIX_VECTOR, input, vec, out, None, 0, 1)


@operation(method=True)
def mm(Tensor input not None, Tensor mat2 not None, *, out: Tensor | None = None) -> Tensor:
    """Return the product of two matrices."""
    return multiply("mm", MATRICES, input, mat2, out, None, 0, 1)


@operation(method=True)
def bmm(Tensor input not None, Tensor mat2 not None, *, out: Tensor | None = None) -> Tensor:
    """Return the products of two batches of matrices, of the same batch size."""
    return multiply("bmm", BATCHES, input, mat2, out, None, 0, 1)


@operation(method=True)
def addmv(
    Tensor input not None, Tensor mat not None, Tensor vec not None,
    *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None,
) -> Tensor:
    """Return `beta * input + alpha * (mat @ vec)`. A `beta` of 0 ignores NaN."""
    return multiply("addmv", MATRIX_VECTOR, mat, vec, out, input, beta, alpha)


@inplace(addmv)
def addmv_(
    Tensor self not None, Tensor mat not None, Tensor vec not None,
    *, beta: Number = 1, alpha: Number = 1,
) -> Self:
    """In-place version of `addmv`."""
    return multiply("addmv_", MATRIX_VECTOR | IN_PLACE, mat, vec, self, self, beta, alpha)


@operation(method=True)
def addmm(
    Tensor input not None, Tensor mat1 not None, Tensor mat2 not None,
    *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None,
) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)`. A `beta` of 0 ignores NaN."""
    return multiply("addmm", MATRICES, mat1, mat2, out, input, beta, alpha)


@inplace(addmm)
def addmm_(
    Tensor self not None, Tensor mat1 not None, Tensor mat2 not None,
    *, beta: Number = 1, alpha: Number = 1,
) -> Self:
    """In-place version of `addmm`."""
    return multiply("addmm_", MATRICES | IN_PLACE, mat1, mat2, self, self, beta, alpha)


@operation(method=True)
def addr(
    Tensor input not None, Tensor vec1 not None, Tensor vec2 not None,
    *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None,
) -> Tensor:
    """Return `beta * input + alpha * outer(vec1, vec2)`. A `beta` of 0 ignores NaN."""
    return multiply("addr", VECTORS | OUTER, vec1, vec2, out, input, beta, alpha)


@inplace(addr)
def addr_(
    Tensor self not None, Tensor vec1 not None, Tensor vec2 not None,
    *, beta: Number = 1, alpha: Number = 1,
) -> Self:
    """In-place version of `addr`."""
    return multiply("addr_", VECTORS | OUTER | IN_PLACE, vec1, vec2, self, self, beta, alpha)


@operation(method=True)
def baddbmm(
    Tensor input not None, Tensor batch1 not None, Tensor batch2 not None,
    *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None,
) -> Tensor:
    """Return `beta * input + alpha * bmm(batch1, batch2)`. A `beta` of 0 ignores NaN."""
    return multiply("baddbmm", BATCHES, batch1, batch2, out, input, beta, alpha)


@inplace(baddbmm)
def baddbmm_(
    Tensor self not None, Tensor batch1 not None, Tensor batch2 not None,
    *, beta: Number = 1, alpha: Number = 1,
) -> Self:
    """In-place version of `baddbmm`."""
    return multiply("baddbmm_", BATCHES | IN_PLACE, batch1, batch2, self, self, beta, alpha)


@operation(method=True)
def addbmm(
    Tensor input not None, Tensor batch1 not None, Tensor batch2 not None,
    *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None,
) -> Tensor:
    """Return `beta * input + alpha * bmm(batch1, batch2).sum(0)`. A `beta` of 0 ignores NaN."""
    return multiply("addbmm", BATCHES | SUMS_BATCH, batch1, batch2, out, input, beta, alpha)


@inplace(addbmm)
def addbmm_(
    Tensor self not None, Tensor batch1 not None, Tensor batch2 not None,
    *, beta: Number = 1, alpha: Number = 1,
) -> Self:
    """In-place version of `addbmm`."""
    return multiply(
        "addbmm_", BATCHES | SUMS_BATCH | IN_PLACE, batch1, batch2, self, self, beta, alpha
    )


@operation
def addmm_out_transposed1(
    Tensor out not None, Tensor input not None, Tensor mat1 not None, Tensor mat2 not None,
    beta: Number = 1, alpha: Number = 1,
) -> Tensor:
    """Write `addmm` to `out`, with `mat1` transposed."""
    cdef int flags = MATRICES | TRANSPOSES_LEFT
    return multiply("addmm_out_transposed1", flags, mat1, mat2, out, input, beta, alpha)


@operation
def addmm_out_transposed2(
    Tensor out not None, Tensor input not None, Tensor mat1 not None, Tensor mat2 not None,
    beta: Number = 1, alpha: Number = 1,
) -> Tensor:
    """Write `addmm` to `out`, with `mat2` transposed."""
    cdef int flags = MATRICES | TRANSPOSES_RIGHT
    return multiply("addmm_out_transposed2", flags, mat1, mat2, out, input, beta, alpha)


@operation
def baddbmm_out_transposed1(
    Tensor out not None, Tensor input not None, Tensor batch1 not None, Tensor batch2 not None,
    beta: Number = 1, alpha: Number = 1,
) -> Tensor:
    """Write `baddbmm` to `out`, with each matrix of `batch1` transposed."""
    cdef int flags = BATCHES | TRANSPOSES_LEFT
    return multiply("baddbmm_out_transposed1", flags, batch1, batch2, out, input, beta, alpha)


@operation
def baddbmm_out_transposed2(
    Tensor out not None, Tensor input not None, Tensor batch1 not None, Tensor batch2 not None,
    beta: Number = 1, alpha: Number = 1,
) -> Tensor:
    """Write `baddbmm` to `out`, with each matrix of `batch2` transposed."""
    cdef int flags = BATCHES | TRANSPOSES_RIGHT
    return multiply("baddbmm_out_transposed2", flags, batch1, batch2, out, input, beta, alpha)


@operation(module="pyth.nn.functional")
def linear(Tensor input not None, Tensor weight not None, Tensor bias = None) -> Tensor:
    """Return `input @ weight.T + bias`, for a `weight` of shape `(out_features, in_features)`.

    A `weight` of one dimension gives one feature, and the result lacks that dimension.
    """
    cdef th_view view
    read(input, &view)
    # A copy joins short matrices into one, so that the weight is not read again for each.
    if view.rank > 2 and 1 < view.dim[view.rank - 2].size < SHORT_MATRIX:
        if not th.th_view_is_contiguous(&view):
            input = converted(input, view.dtype, contiguous_format, "linear")
    return multiply("linear", LINEAR, input, weight, None, bias, 1, 1)


@operation(method=True)
def outer(Tensor input not None, Tensor vec2 not None, *, out: Tensor | None = None) -> Tensor:
    """Return the matrix of `input[i] * vec2[j]`."""
    return multiply("outer", VECTORS | OUTER, input, vec2, out, None, 0, 1)


alias("ger", outer)


@operation(method=True)
def kron(Tensor input not None, Tensor other not None, *, out: Tensor | None = None) -> Tensor:
    """Return the Kronecker product: each element of `input` times `other`, as a block."""
    return multiply("kron", OUTER | KRON, input, other, out, None, 0, 1)


cdef int cross_dim(const th_view *a, const th_view *b, bint given, long dim) except -1:
    if not given:
        dim = 0
        while dim < a.rank - 1 and a.dim[dim].size != 3:
            dim += 1
    if a.rank == b.rank > 0:
        dim = existing_dim(dim, a.rank, "cross")
        if a.dim[dim].size == b.dim[dim].size == 3:
            return dim
    raise ValueError(
        f"cross: expected equal ranks, and size 3 along dimension {dim}, "
        f"got shapes {sizes_of(a)} and {sizes_of(b)}"
    )


@operation(method=True)
def cross(
    Tensor input not None, Tensor other not None, dim: int | None = None,
    *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return the cross products along `dim`, by default the first of size 3. Others broadcast."""
    cdef th_view dst, a, b
    cdef Released gil
    given = dim_or_axis(dim, axis, "cross")
    cdef long requested = 0 if given is None else as_long(given, "cross", "dim")
    cdef th_dtype dtype = input.ref.dtype, opmath = th_matmul_compute_type(dtype)
    check_dtypes(input, other, "cross")
    check_output(out, dtype, "cross")
    input, other = as_aligned(input, opmath, "cross"), as_aligned(other, opmath, "cross")
    read(input, &a)
    read(other, &b)
    cdef int d = cross_dim(&a, &b, given is not None, requested)
    th.th_view_copy(&dst, &a)
    check(th.th_shape_broadcast(&dst, &b), "cross")
    check(th.th_view_expand(&a, &dst), "cross")
    check(th.th_view_expand(&b, &dst), "cross")
    check(th.th_view_pack(&dst), "cross")
    result = destination(&dst, out, (input, other), "cross")
    release_gil(&gil, th.th_view_count(&dst), "cross", HOST_ONLY, &dst, &a, &b)
    th_cross(&dst, &a, &b, d)
    acquire_gil(&gil, th.TH_OK, "cross")
    if out is None and dtype != opmath:
        return converted(result, dtype, None, "cross")
    return write_out(result, out, "cross")
