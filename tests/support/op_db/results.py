"""When two results agree."""

from support.op_db.calls import theirs
from support.op_db.samples import mapped
from support.oracle import torch

TOLERANCES = {
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
    torch.float32: 1e-5,
    torch.complex64: 1e-5,
    torch.float64: 1e-9,
    torch.complex128: 1e-9,
}


def singular_triplets(left, values, right):
    count = values.shape[-1]
    product = left[..., :count] * values.unsqueeze(-2) @ right[..., :count].mH
    return values, product, left.mH @ left, right.mH @ right


def low_rank(case, left, values, right):
    return values, left * values.unsqueeze(-2) @ right.mH


def eigenvalues(values):
    return values.real.sort().values, values.imag.sort().values, values.abs().sort().values


def eigenpairs(case, values, vectors):
    residual = case.args[0].to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
    return *eigenvalues(values), residual + values.abs().sum(), vectors.norm(dim=-2)


def hermitian_eigenpairs(case, values, vectors):
    return values, vectors * values.unsqueeze(-2) @ vectors.mH, vectors.mH @ vectors


def orthogonal_triangular(case, q, r):
    return (r.abs(), q @ r, q.mH @ q) if q.numel() else r.abs()


def gathered(input, dim, indices):
    signed = input if input.dtype.is_signed else input.long()  # PyTorch cannot gather uint16
    return signed.gather(dim, indices)


def selection(dim_position):
    """The choice among equal elements is open, and so is the order of an unsorted `topk`."""

    def invariants(case, values, indices=None):
        input = case.args[0]
        if indices is None or input.ndim == 0 or case.kwargs.get("stable"):
            return values, indices
        dim = case.kwargs.get("dim", (*case.args[dim_position:], -1)[0])
        if values.ndim < input.ndim:
            values, indices = values.unsqueeze(dim), indices.unsqueeze(dim)
        found = values, gathered(input, dim, indices)
        is_sorted = case.kwargs.get("sorted", (*case.args[4:], True)[0])
        return found if is_sorted else [part.sort(dim).values for part in found]

    return invariants


def sorting_order(case, indices):
    if indices.ndim == 0 or case.kwargs.get("stable"):
        return indices
    dim = case.kwargs.get("dim", (*case.args[1:], -1)[0])
    return gathered(case.args[0], dim, indices), indices.sort(dim).values


# What is compared of results that are not unique, given the case and the parts of the result.
INVARIANTS = {
    **dict.fromkeys(["empty", "empty_like", "empty_permuted", "new_empty"], lambda case, _: ()),
    **dict.fromkeys(["empty_strided", "new_empty_strided"], lambda case, result: result.stride()),
    **dict.fromkeys(["topk", "kthvalue"], selection(2)),
    **dict.fromkeys(["mode", "median", "nanmedian", "sort"], selection(1)),
    **dict.fromkeys(["qr", "linalg.qr"], orthogonal_triangular),
    **dict.fromkeys(["svd_lowrank", "pca_lowrank"], low_rank),
    "argsort": sorting_order,
    "svd": lambda case, u, s, v: singular_triplets(u, s, v),
    "linalg.svd": lambda case, u, s, vh: singular_triplets(u, s, vh.mH),
    "linalg.eig": eigenpairs,
    "linalg.eigvals": lambda case, values: eigenvalues(values),
    "linalg.eigh": hermitian_eigenpairs,
}


def invariants(case, result):
    if case.entry.name not in INVARIANTS:
        return result
    return INVARIANTS[case.entry.name](case, *(result if isinstance(result, tuple) else [result]))


def outline(result):
    """All of a result of either library but its values."""
    if isinstance(result, (tuple, list)):
        fields = getattr(result, "_fields", getattr(result, "__match_args__", ()))
        return [*fields, *map(outline, result)]
    if not hasattr(result, "is_sparse"):
        return type(result).__name__
    dtype = str(result.dtype).partition(".")[2]
    return f"{'sparse ' * result.is_sparse}{dtype}{list(result.shape)}"


def tolerances(entry, dtype, least):
    """The relative and absolute tolerances, widened where PyTorch's own CPU tests widen them."""
    rtol = atol = max(TOLERANCES[dtype], least)
    for group in entry.decorators:
        if getattr(group, "device_type", None) in (None, "cpu") and getattr(group, "active_if", 1):
            for decorator in getattr(group, "decorators", [group]):
                override = getattr(decorator, "d", {}).get(dtype, 0)
                if dtype.to_real() != torch.float64:
                    atol = max(atol, getattr(override, "atol", override))
                    rtol = max(rtol, getattr(override, "rtol", 0))
    return rtol, atol


def wrong_elements(entry, actual, expected, least):
    """A mask. Unless the operation is pointwise, errors scale with the largest element."""
    if expected.dtype not in TOLERANCES:
        return actual != expected
    rtol, atol = tolerances(entry, expected.dtype, least)
    if "Ufunc" not in type(entry).__name__:
        atol *= max(1, expected.abs().nan_to_num(0, 0).max().item())
    return ~torch.isclose(actual, expected, rtol, atol, equal_nan=True)


def flattened(result):
    items = []
    mapped(items.append, result)
    numbers = {float: torch.float64, complex: torch.complex128}
    return [
        (item if torch.is_tensor(item) else torch.tensor(item, dtype=numbers.get(type(item))))
        .detach()
        .to_dense()
        for item in items
        if item is not None
    ]


def assert_close(entry, actual, expected, precise=None, least=0):
    """`precise()` is PyTorch's result in double precision, which an element may match instead.

    No tolerance is below `least`.
    """
    for index, (one, other) in enumerate(zip(flattened(actual), flattened(expected), strict=True)):
        if one.equal(other):
            continue
        wrong = wrong_elements(entry, one, other, least)
        if wrong.any() and precise and (better := precise()) is not None:
            better = flattened(better)[index]
            if better.shape == one.shape:
                wrong &= wrong_elements(entry, one, better.to(one.dtype), least)
        if wrong.any():
            where = tuple(wrong.nonzero()[0].tolist())
            raise AssertionError(
                f"{int(wrong.sum())} of {wrong.numel()} elements of result {index} differ, first "
                f"at {where}: got {one[where].item()}, expected {other[where].item()}"
            )


def assert_agrees(case, actual, expected, precise=None):
    """pyth's result has the structure, dtypes, shapes and values of PyTorch's."""
    if outline(actual) != outline(expected):
        raise AssertionError(f"got {outline(actual)}, expected {outline(expected)}")
    actual = mapped(theirs, actual)
    assert_close(case.entry, invariants(case, actual), invariants(case, expected), precise)
