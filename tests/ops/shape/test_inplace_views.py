"""`squeeze_`, `transpose_` and the like must act as their out-of-place forms do."""

import pytest
from support import counting, geometry

import pyth

CALLS = [
    ("squeeze", ()),
    ("squeeze", (0,)),
    ("squeeze", (0, 1)),
    ("unsqueeze", (-1,)),
    ("t", ()),
    ("transpose", (0, -1)),
    ("swapaxes", (0, 1)),
    ("swapdims", (1, 0)),
    ("as_strided", ((2, 2), (1, 1))),
]
every_call = pytest.mark.parametrize(("name", "arguments"), CALLS)


def leaf(*shape):
    return (counting(*shape, name="float64") + 1).requires_grad_()


def weighted(tensor):
    return (tensor * (counting(*tensor.shape, name="float64") + 2)).sum()


@every_call
def test_only_this_tensor_changes(name, arguments):
    base = counting(2, 1, 4)
    tensor, sibling = base[1], base[1]
    expected = getattr(sibling, name)(*arguments)
    assert getattr(tensor, f"{name}_")(*arguments) is tensor
    assert tensor.is_set_to(expected)
    assert (sibling.shape, base.shape) == ((1, 4), (2, 1, 4))


def of_a_result(x, change):
    return weighted(change(x[:1].exp())) + weighted(x)  # exp saves its result


def of_a_saved_operand(x, change):
    y = x[:1] * 2
    square = y * y
    return weighted(change(y)) + weighted(square)


def of_a_view_that_is_then_written(x, change):
    base = x * 2
    view = change(base[1:])
    view.view(-1)[0].mul_(3) if view.is_contiguous() else view[0].mul_(3)
    return weighted(base) + weighted(view)


def of_a_base_with_live_views(x, change):
    base = x[:1] * 2
    first, last = base[0, :2], base[0, 2:]
    changed = change(base)
    last.mul_(x[1, :2])
    first.add_(x[1, 2:])
    return weighted(changed) + weighted(first) + weighted(last)


def of_a_buffer_that_gains_history(x, change):
    buffer = pyth.zeros(2, 4, dtype=x.dtype)
    view = change(buffer[1:])
    buffer.copy_(x * x)
    return weighted(view)


@every_call
@pytest.mark.parametrize("recording", [True, False])
@pytest.mark.parametrize(
    "loss",
    [
        of_a_result,
        of_a_saved_operand,
        of_a_view_that_is_then_written,
        of_a_base_with_live_views,
        of_a_buffer_that_gains_history,
    ],
)
def test_gradients_match_finite_differences(loss, recording, name, arguments):
    def change(tensor):
        with pyth.set_grad_enabled(recording):
            return getattr(tensor, f"{name}_")(*arguments)

    x = leaf(2, 4)
    loss(x, change).backward()
    for step, found in zip(pyth.eye(8, dtype=x.dtype) * 1e-5, x.grad.flatten(), strict=True):
        above, below = (loss(x.detach() + s.view(2, 4), change).item() for s in (step, -step))
        assert found.item() == pytest.approx((above - below) / 2e-5, rel=1e-6, abs=1e-6)


def test_a_leaf_changes_only_under_no_grad_and_its_gradient_follows():
    x = leaf(2, 2)
    for tensor in x, x[:]:
        with pytest.raises(RuntimeError, match=r"t_: .*leaf"):
            tensor.t_()
    weighted(x).backward()
    earlier, row = weighted(x), x[0]
    with pyth.no_grad():
        x.t_().unsqueeze_(0)
    assert x.is_leaf
    assert x.grad.tolist() == [[[2, 4], [3, 5]]]
    row.sum().backward()
    assert x.grad.tolist() == [[[3, 4], [4, 5]]]
    with pytest.raises(RuntimeError, match="compute it again"):
        earlier.backward()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("squeeze_(3)", IndexError),
        ("unsqueeze_(-5)", IndexError),
        ("t_()", ValueError),
        ("transpose_(0, 1.0)", TypeError),
        ("as_strided_((7,), (1,))", ValueError),
        ("to_sparse().transpose_(0, 1)", TypeError),
    ],
)
def test_a_bad_call_changes_nothing(call, error):
    tensor = counting(1, 2, 3)
    before = geometry(tensor)
    with pytest.raises(error):
        eval(f"tensor.{call}")
    assert geometry(tensor) == before
