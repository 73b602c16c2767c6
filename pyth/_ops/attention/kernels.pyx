"""Checks the operands of attention, and binds its kernels."""

cimport cython

from pyth._core cimport engine as th
from pyth._core.arguments cimport require_floating, require_tensors
from pyth._core.engine cimport th_dtype, th_status, th_view
from pyth._core.operands cimport HOST_ONLY, Released, acquire_gil, converted, release_gil
from pyth._core.runtime cimport check
from pyth._core.shapes cimport sizes_of
from pyth._core.tensor cimport Tensor, allocate, read, wrap
from pyth._ops.bindings cimport require_compute_type

from pyth._core.declare import operation
from pyth._core.options import contiguous_format


cdef extern from "ops/attention/attention.h" nogil:
    enum:
        QUERY "TH_QUERY"
        KEY "TH_KEY"
        VALUE "TH_VALUE"
        MASK "TH_MASK"
        KEPT "TH_KEPT"
        OUTPUT "TH_OUTPUT"
        STATISTICS "TH_STATISTICS"
        OUTPUT_GRADIENT "TH_OUTPUT_GRADIENT"
        QUERY_GRADIENT "TH_QUERY_GRADIENT"
        OPERANDS "TH_ATTENTION_OPERANDS"

    ctypedef struct th_attention_args:
        const th_view *operands[OPERANDS]
        double scale
        double kept_scale
        bint is_causal

    th_status th_attention(const th_attention_args *args)
    th_status th_attention_backward(const th_attention_args *args)


cdef str OP = "scaled_dot_product_attention"


@cython.final
cdef class Settings:
    """What one call has besides its operands. The kernel leaves its statistics here."""

    cdef readonly double scale, kept_scale
    cdef readonly bint is_causal, enable_gqa
    cdef Tensor statistics

    def __init__(self, double scale, double kept_scale, bint is_causal, bint enable_gqa):
        self.scale, self.kept_scale = scale, kept_scale
        self.is_causal, self.enable_gqa = is_causal, enable_gqa


cdef inline long size_at(const th_view *view, int back) noexcept:
    return view.dim[view.rank - back].size if back <= view.rank else 1


cdef int refuse_shapes(const th_view *views, str expected) except -1:
    raise ValueError(
        f"{OP}: expected {expected}, got a query of shape {sizes_of(&views[QUERY])}, a key of "
        f"{sizes_of(&views[KEY])} and a value of {sizes_of(&views[VALUE])}"
    )


cdef int read_operands(th_view *views, th_view *scores, tuple tensors, bint gqa) except -1:
    """Read and check the query, key, value and mask, and give `scores` their shape."""
    cdef int i, back
    cdef long size
    query, key, value, mask = tensors[:KEPT]
    for i in range(MASK):
        read(<Tensor>tensors[i], &views[i])
    th.th_view_init(scores, views[QUERY].dtype, NULL)
    require_floating(scores.dtype, OP)
    for i in range(MASK):
        scores.rank = max(scores.rank, views[i].rank)
        if views[i].dtype != scores.dtype:
            raise TypeError(
                f"{OP}: expected one dtype, got {query.dtype}, {key.dtype} and {value.dtype}"
            )
    if (
        min(views[QUERY].rank, views[KEY].rank, views[VALUE].rank) < 2
        or size_at(&views[QUERY], 1) != size_at(&views[KEY], 1)
        or size_at(&views[KEY], 2) != size_at(&views[VALUE], 2)
    ):
        refuse_shapes(views, "shapes (..., L, E), (..., S, E) and (..., S, V)")
    scores.dim[scores.rank - 1].size = size_at(&views[KEY], 2)
    scores.dim[scores.rank - 2].size = size_at(&views[QUERY], 2)
    for back in range(3, scores.rank + 1):
        size = size_at(&views[QUERY], back)
        for i in range(KEY, MASK):
            if size_at(&views[i], back) in (1, size):
                continue
            if gqa and back == 3:
                if size_at(&views[i], 3) == 0 or size % size_at(&views[i], 3):
                    refuse_shapes(views, "numbers of key and value heads that divide the query's")
            elif size == 1:
                size = size_at(&views[i], back)
            else:
                refuse_shapes(views, "batch sizes that broadcast")
        scores.dim[scores.rank - back].size = size
    if mask is None:
        return 0

    read(<Tensor>mask, &views[MASK])
    if views[MASK].dtype not in (th.TH_Bool, th.TH_Float, scores.dtype):
        raise TypeError(
            f"{OP}: attn_mask must be pyth.bool or the query's {query.dtype}, got {mask.dtype}"
        )
    for back in range(1, views[MASK].rank + 1):
        if back > scores.rank or size_at(&views[MASK], back) not in (1, size_at(scores, back)):
            raise ValueError(
                f"{OP}: attn_mask of shape {sizes_of(&views[MASK])} does not broadcast to the "
                f"scores' shape {sizes_of(scores)}"
            )
    return 0


def shape_of_scores(
    Tensor query not None, Tensor key not None, Tensor value not None, Tensor attn_mask,
    bint enable_gqa,
):
    """`(..., L, S)`, once the operands have been checked."""
    cdef th_view views[KEPT]
    cdef th_view scores
    read_operands(views, &scores, (query, key, value, attn_mask), enable_gqa)
    return sizes_of(&scores)


cdef inline bint has_contiguous_rows(const th_view *view) noexcept:
    if view.rank < 2 or th.th_view_count(view) == 0 or not th.th_view_is_aligned(view):
        return False
    return view.dim[view.rank - 1].stride == 1 or size_at(view, 1) == 1


cdef Tensor as_rows(Tensor tensor, long columns=1):
    """With at least 2 dimensions, and rows that are contiguous. One column becomes `columns`."""
    cdef th_view view
    if tensor is None:
        return None
    read(tensor, &view)
    check(th.th_view_check_on_host(&view), OP)
    if has_contiguous_rows(&view) and size_at(&view, 1) >= columns:
        return tensor
    while view.rank < 2:
        check(th.th_view_unsqueeze(&view, 0), OP)
    if size_at(&view, 1) == 1:
        view.dim[view.rank - 1].size, view.dim[view.rank - 1].stride = columns, 0
    return converted(wrap(&view, OP), view.dtype, contiguous_format, OP)


cdef int read_fitting(
    th_view *view, Tensor tensor, const th_view *scores, th_dtype dtype, long columns
) except -1:
    """Read a tensor that must have a row of `columns` for each row of the scores."""
    cdef int back
    read(tensor, view)
    cdef bint fits = view.rank == scores.rank and size_at(view, 1) == columns
    for back in range(2, scores.rank + 1):
        fits &= size_at(view, back) == size_at(scores, back)
    if not fits or view.dtype != dtype:
        raise ValueError(
            f"{OP}: {tensor.dtype} of shape {sizes_of(view)} does not go with scores of shape "
            f"{sizes_of(scores)}"
        )
    return 0


cdef tuple prepare(
    th_attention_args *args, th_view *views, th_view *scores, Settings settings, operands,
    Tensor mask, Tensor kept, Tensor output=None, Tensor grad=None,
):
    """Describe all that the kernel reads, and return the tensors that hold it."""
    cdef int i
    query, key, value = require_tensors(operands, OP)
    read_operands(views, scores, (query, key, value, mask), settings.enable_gqa)
    tensors = (
        as_rows(query), as_rows(key), as_rows(value),
        as_rows(mask, size_at(scores, 1)), as_rows(kept), as_rows(output),
        None if grad is None else settings.statistics, as_rows(grad),
    )
    # Other threads may have run during a copy.
    read_operands(views, scores, tensors, settings.enable_gqa)
    require_compute_type(scores.dtype, OP)
    if kept is not None:
        read_fitting(&views[KEPT], tensors[KEPT], scores, th.TH_Bool, size_at(scores, 1))
    for i in range(OUTPUT, OUTPUT if grad is None else QUERY_GRADIENT):
        columns = 2 if i == STATISTICS else size_at(&views[VALUE], 1)
        read_fitting(&views[i], tensors[i], scores, scores.dtype, columns)

    for i in range(OPERANDS):
        args.operands[i] = NULL
        if i < QUERY_GRADIENT and tensors[i] is not None:
            args.operands[i] = &views[i]
            check(th.th_view_check_on_host(&views[i]), OP)
            if not has_contiguous_rows(&views[i]):
                raise ValueError(f"{OP}: the kernel cannot read shape {sizes_of(&views[i])}")
    if mask is not None and (
        views[MASK].dtype not in (th.TH_Bool, scores.dtype)
        or size_at(&views[MASK], 1) != size_at(scores, 1)
    ):
        raise ValueError(f"{OP}: the kernel cannot read this mask of {mask.dtype}")
    args.scale, args.kept_scale = settings.scale, settings.kept_scale
    args.is_causal = settings.is_causal
    return tensors


cdef Tensor new_matrices(
    th_view *view, const th_view *scores, long rows, long columns, const th_view *like
):
    """A batch with contiguous rows, and otherwise in the order of `like` if that has its shape."""
    th.th_view_copy(view, scores)
    view.dim[view.rank - 2].size, view.dim[view.rank - 1].size = rows, columns
    if like != NULL and th.th_view_same_shape(view, like):
        th.th_view_copy(view, like)
        check(th.th_view_pack_in_order(view), OP)
        if view.dim[view.rank - 1].stride == 1:
            return allocate(view, OP)
    check(th.th_view_pack(view), OP)
    return allocate(view, OP)


cdef bint follows_query(const th_attention_args *args, tuple given, bint gqa) except -1:
    """PyTorch lays the result out like the query where it has a fused kernel, and else by rows."""
    cdef th_view view
    cdef const th_view *shared
    cdef const th_view *query = args.operands[QUERY]
    cdef long heads = size_at(args.operands[KEY] if gqa else query, 3)
    for tensor in given[:MASK]:
        read(<Tensor>tensor, &view)
        if view.rank != 4 or view.dim[3].stride != 1:
            return False
    for i in range(KEY, MASK):
        shared = args.operands[i]
        if size_at(shared, 4) != size_at(query, 4) or size_at(shared, 3) != heads:
            return False
    if args.operands[MASK] != NULL and args.operands[MASK].rank == 3:
        return False
    return args.operands[KEPT] == NULL


cdef int run(const th_attention_args *args, const th_view *scores) except -1:
    cdef Released gil
    cdef const th_view **views = <const th_view **>args.operands
    cdef bint is_backward = views[OUTPUT_GRADIENT] != NULL
    cdef double width = size_at(views[QUERY], 1) + size_at(views[VALUE], 1)
    cdef double work = th.th_view_count(views[STATISTICS]) * width * size_at(scores, 1) / 32
    if views[KEPT] != NULL:  # one more than `release_gil` takes
        check(th.th_pin(views[KEPT].storage), OP)
    try:
        release_gil(
            &gil, <long>min(work, 1e18), OP, HOST_ONLY, views[QUERY], views[KEY], views[VALUE],
            views[MASK], views[OUTPUT], views[OUTPUT_GRADIENT],
        )
        return acquire_gil(
            &gil, th_attention_backward(args) if is_backward else th_attention(args), OP
        )
    finally:
        if views[KEPT] != NULL:
            th.th_unpin(views[KEPT].storage)


@operation(module=None, tensor_lists="operands")
def attention(operands, Tensor mask, Tensor kept, Settings settings not None) -> Tensor:
    """Attention of a query, key and value that have elements, in float32 or float64."""
    cdef th_attention_args args
    cdef th_view views[OPERANDS]
    cdef th_view scores
    given = require_tensors(operands, OP)
    _held = prepare(&args, views, &scores, settings, given, mask, kept)
    cdef long rows = size_at(&scores, 2)
    cdef th_view *like = &views[QUERY] if follows_query(&args, given, settings.enable_gqa) else NULL
    output = new_matrices(&views[OUTPUT], &scores, rows, size_at(&views[VALUE], 1), like)
    statistics = new_matrices(&views[STATISTICS], &scores, rows, 2, NULL)
    args.operands[OUTPUT], args.operands[STATISTICS] = &views[OUTPUT], &views[STATISTICS]
    run(&args, &scores)
    settings.statistics = statistics
    return output


def attention_backward(
    Tensor grad not None, operands, Tensor mask, Tensor kept, Tensor output not None,
    Settings settings not None,
):
    """The gradients of the query, key and value, each with the whole batch of the output."""
    cdef th_attention_args args
    cdef th_view views[OPERANDS]
    cdef th_view scores
    cdef th_view *view
    cdef int i
    if settings.statistics is None:
        raise RuntimeError(f"{OP}: the forward pass has not run")
    _held = prepare(&args, views, &scores, settings, operands, mask, kept, output, grad)
    gradients = []
    for i in range(MASK):
        args.operands[QUERY_GRADIENT + i] = view = &views[QUERY_GRADIENT + i]
        gradients.append(
            new_matrices(view, &scores, size_at(&views[i], 2), size_at(&views[i], 1), &views[i])
        )
    run(&args, &scores)
    return gradients
