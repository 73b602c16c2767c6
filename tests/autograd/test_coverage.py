"""Holds every public operation to having a tested derivative, or to a stated reason for none."""

import re

import pytest
from pyth._core.dispatch import declaration_of
from support import load_every_operation
from support.derivative_cases import CASES

import pyth
from pyth._autograd.derivatives import rule_for
from pyth._core.declare import DERIVATIVES, OPERATIONS

# Built from other public operations, which record themselves.
COMPOSITE = {"linalg.matrix_power", "linalg.norm", "dequantize", "to_dense"}
COMPOSITE |= {"linalg.eigvalsh", "linalg.svdvals", "linalg.vector_norm"}
COMPOSITE |= {"linalg.cond", "linalg.eigvals", "linalg.householder_product", "linalg.lu_solve"}
COMPOSITE |= {"linalg.matrix_norm", "linalg.tensorinv", "linalg.tensorsolve", "ormqr"}
GIVES_NO_FLOATS = """
    all allclose any argmax argmin argsort bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor bool byte char eq equal ge gt int isclose isfinite isinf isnan
    le logical_and logical_not logical_or logical_xor long lt multinomial ne nonzero short
    gcd isneginf isposinf lcm signbit
    quantize_per_channel quantize_per_tensor int_repr indices _indices
    bucketize isin searchsorted
"""
# tests/sparse has their gradients.
SPARSE = "coalesce sparse_coo_tensor sparse_mask to_sparse values _values"
KEEPS_OR_REFUSES_HISTORY = """
    detach resize resize_as set requires_grad share_memory __pos__ from_dlpack from_numpy frombuffer
"""
# Each is run below.
RAISES = {
    "floor_divide": "x // 2",
    "histc": "x.histc(3)",
    "histogram": "x.histogram(3).hist",
    "unique": "x.unique()",
    "unique_consecutive": "x.unique_consecutive()",
    "bincount": "pyth.bincount(pyth.tensor([0, 1, 1]), x)",
    "view": "x.view(pyth.float16)",
    "scatter": "x.scatter(0, pyth.tensor([0]), x, reduce='multiply')",
    "copy_from_array": "(y := x * 2, y.copy_from_array(x.detach().numpy()))[0]",
    "full": "pyth.full((2,), x[0])",
    "qr": "pyth.linalg.qr(x[:, None], 'complete').Q",
    "ctc_loss_backward": "pyth.autograd.grad("
    "pyth.ctc_loss(x[None], pyth.tensor([1]), [1], [1]), x, create_graph=True)[0]",
    "geqrf": "x[:, None].geqrf().a",
    "linalg.ldl_factor": "pyth.linalg.ldl_factor(x.diag()).LD",
    "linalg.ldl_factor_ex": "pyth.linalg.ldl_factor_ex(x.diag()).LD",
    "linalg.ldl_solve": "pyth.linalg.ldl_solve(x.diag(), pyth.arange(1, 4).int(), x[:, None])",
    "alpha": "pyth.add(x, x, alpha=x[0])",
}
# Their rows give zeros or nothing, and test_graph.py runs them.
UNTESTED_ROWS = re.compile(
    r".*_like|tensor|copy[A-Z]?\w*|.*_|bernoulli|normal|poisson|linalg.matrix_rank|.*\.named"
    r"|bfloat16|float|half|type|pin_memory|cuda"
)


def operations():
    """Those that are no composite, by the name of the operation that each is a variant of."""
    load_every_operation()
    for op in list(OPERATIONS):
        declared = declaration_of(op)
        if not declared["composite"]:
            yield declaration_of(declared["variant_of"] or op)["name"], op, rule_for(op)


def turns_tensors_into_tensors(function):
    notes = {name: str(note) for name, note in function.__annotations__.items()}
    gives = notes.pop("return", "")
    code = function.__code__
    takes_one = not {"input", "self", "tensors"}.isdisjoint(code.co_varnames[: code.co_argcount])
    takes_one |= any("Tensor" in note for name, note in notes.items() if name != "out")
    return takes_one and bool(re.search("Tensor|Self|Any|Results", gives))


def test_every_operation_has_a_derivative_or_a_reason():
    excused = {
        *f"{GIVES_NO_FLOATS} {SPARSE} {KEEPS_OR_REFUSES_HISTORY}".split(),
        *COMPOSITE,
        *RAISES,
    }
    excused |= {"item", "tolist", "size", "stride", "numpy", "options", "__array__", "__dlpack__"}
    excused.add("to_numpy")
    unaccounted = {
        name
        for name, function, rule in operations()
        if turns_tensors_into_tensors(function)
        and rule is None
        and not {name, name.removesuffix("_")} & excused
        and "_out_" not in name
        and not re.match("q_per", name)
    }
    assert not unaccounted


def test_every_row_of_derivatives_has_a_case():
    list(operations())
    used = set(re.findall(r"(?:linalg\.|special\.)?\w+", " ".join(case.text for case in CASES)))
    used |= {"conv_input", "conv_output", "conv_weight"}  # inside the convolutions
    used |= {"extract_patches", "sum_patches"}  # inside `unfold` and `fold`
    used |= {"normalization", "scale_negatives", "tanh_gelu"}  # inside `nn.functional`
    used |= {"celu_kernel", "hardshrink_kernel", "threshold_kernel"}
    used |= {"apply_mask", "hardsigmoid"}  # tests/nn compares these with PyTorch
    used |= {"fused_cross_entropy", "fused_nll_loss", "pointwise_loss", "look_up_rows"}  # in `nn`
    used.add("ctc_losses")  # which has a first derivative only, in tests/nn/test_ctc.py
    used |= {"attention", "nn.functional.linear"}
    used.add("conjugate")  # inside `conj`
    used |= {"window_maxima", "unpool", "resample", "sample_grid"}  # inside pooling and resizing
    used |= {"add_borders", "fold_borders"}  # inside `pad`
    used |= {"index_backward", "pairwise_distances"}  # inside `t[key]` and `cdist`
    used |= {"fourier_transform", "overlap_add"}  # inside `pyth.fft` and `istft`
    assert not {row for row in DERIVATIVES if row not in used and not UNTESTED_ROWS.fullmatch(row)}


@pytest.mark.parametrize("text", RAISES.values())
def test_an_operation_with_no_derivative_raises_when_one_is_wanted(text):
    x = pyth.tensor([1.0, 2.0, 3.0], requires_grad=True)
    result = eval(text, {"pyth": pyth, "x": x})
    assert result.requires_grad
    with pytest.raises(NotImplementedError, match="has no derivative"):
        (result.sum() + x.sum()).backward()
    assert x.grad is None
