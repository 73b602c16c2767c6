"""Changes in place give the right gradient, or an error."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import reject
from hypothesis import strategies as st
from support.strategies import for_all, one_of, rngs, shapes

import pyth

WRITES = [
    "t.add_(1)",
    "t += 1",
    "t[0] = 5",
    "t[[1]] = 5",
    "t.view(3, 1).t()[0, 1:].zero_()",
    "t.detach().mul_(2)",
    "t.data.clamp_(0, 1)",
    "t.detach().view(pyth.int32).add_(1)",
    "t.storage().fill_(1)",
    "t.storage()[0] = 1",
    "t.storage().copy_(pyth.ones(3).storage())",
    "t.detach().copy_from_array(np.ones(3, np.float32))",
    "t.detach().uniform_()",
    "pyth.ones(3, out=t.detach())",
    "pyth.sort(pyth.ones(3), out=(t.detach(), pyth.empty(3).long()))",
    "pyth.linalg.solve(pyth.eye(3), pyth.ones(3), out=t.detach())",
    "pyth.index_put_(t.detach(), (pyth.tensor([0]),), pyth.ones(1))",
    "pyth.addmm_out_transposed1(t.detach()[None], *[pyth.ones(1, n) for n in (3, 1, 3)])",
]


def leaf():
    return pyth.tensor([1.0, 2.0, 3.0], requires_grad=True)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("saved", ["operand", "result"])
def test_a_changed_saved_value_raises_before_any_grad_changes(write, saved):
    x, other, operand = leaf(), leaf(), pyth.ones(3)
    result = (x * operand).exp()
    total = result.sum() + other.sum()
    exec(write, {"t": locals()[saved], "pyth": pyth, "np": np})
    with pytest.raises(RuntimeError, match=r"(mul|exp) saved.*\(3,\).*in-place"):
        total.backward()
    assert (x.grad, other.grad) == (None, None)


def test_a_changed_index_raises():
    x, index = leaf(), pyth.tensor([0])
    y = x[index, ...]
    index.fill_(2)
    with pytest.raises(RuntimeError, match="in-place"):
        y.backward()


def test_a_value_that_no_gradient_needs_may_change():
    x, factors = leaf(), pyth.tensor([4.0, 5.0, 6.0])
    inner = x + 0
    total = (inner * factors).sum() + inner.max(0).values
    inner.zero_()
    total.backward()
    assert x.grad.tolist() == [4, 5, 7]


@pytest.mark.parametrize("write", [*WRITES[:5], "t.normal_()", "t.copy_(pyth.ones(3))"])
def test_a_leaf_changes_only_under_no_grad(write):
    x = leaf()
    with pytest.raises(RuntimeError, match="leaf"):
        exec(write, {"t": x, "pyth": pyth})
    assert x.tolist() == [1, 2, 3]
    with pyth.no_grad():
        exec(write, {"t": x, "pyth": pyth})
    assert (x.is_leaf, x.requires_grad, x.tolist() != [1, 2, 3]) == (True, True, True)


def test_a_view_made_under_no_grad_cannot_hide_a_change():
    y = leaf() * 2
    with pyth.no_grad():
        view = y[1:]
    assert not view.requires_grad
    for target in (view, view[0], view.view(2)):
        with pytest.raises(RuntimeError, match="no_grad"):
            target.mul_(2)


def test_an_older_view_follows_its_base_into_the_graph():
    x, buffer = leaf(), pyth.zeros(2, 3)
    column, rows = buffer[:, 1], buffer.unbind()
    rows[1].copy_(x * x)
    assert (column.requires_grad, buffer.requires_grad, column.is_leaf) == (True, True, False)
    column.sum().backward()
    assert x.grad.tolist() == [0, 4, 0]


def test_a_failed_write_leaves_the_history_as_it_was():
    x = leaf()
    y = x.exp()
    with pytest.raises(ValueError, match="broadcast"):
        y.mul_(pyth.ones(2))
    y.sum().backward()
    assert x.grad.equal(y)


def test_a_retained_grad_is_that_of_the_latest_value():
    y = leaf() * 1
    y.retain_grad()
    y.mul_(2)
    (y * 5).sum().backward()
    assert y.grad.tolist() == [5, 5, 5]


VIEWS = [
    "{}",
    "{}.t()",
    "{}[1:]",
    "{}[:, ::2]",
    "{}[None][0]",
    "{}.narrow(1, 0, 1)",
    "{}.diagonal()[None]",
]
STEPS = [
    "{a}.mul_(w[0, 0])",
    "{a}.add_({b}.sum(), alpha=0.1)",
    "{a}.mul_({b}.sum().sin())",
    "{a}.copy_({a}.clone().sin() * 2)",
    "{a}[0] = {b}.clone().sum().cos()",
    "{a}[..., [0]] = w[1, 1]",
    "{a}[{a} > 0.5] *= w[2, 2]",
    "{a}.fill_(w[1, 2])",
    "{a}.zero_()",
    "{a}.sin_()",
    "{a}.clamp_(-0.51, 0.52)",
    "{a} -= w[0, 1] * w[1, 0]",
    "{a}.cumsum_(0)",
]


@st.composite
def programs(draw):
    """Views of one computed tensor and one plain one, written to in any order."""
    lines, names = [], ["p", "q"]
    for _ in range(draw(one_of(1, 2, 5, *[10] * 9))):
        a, b = draw(one_of(*names)), draw(one_of(*names))
        if draw(st.integers(0, 4)) > 2:
            names.append(f"v{len(names)}")
            lines.append(f"{names[-1]} = {draw(one_of(*VIEWS)).format(a)}")
        else:
            lines.append(draw(one_of(*STEPS)).format(a=a, b=b))
    return "\n".join([*lines, f"total = {' + '.join(f'{n}.sin().sum()' for n in names)}"])


def run(text, w):
    names = {"w": w, "p": (w * w).t(), "q": pyth.linspace(-1, 1, 16, dtype=pyth.float64).view(4, 4)}
    exec(text, names)
    return names["total"]


@for_all(150, text=programs(), rng=rngs)
def test_writes_through_views_match_finite_differences(text, rng):
    start, first, second = (pyth.tensor(rng.uniform(-1, 1, (4, 4))) for _ in range(3))
    try:
        run(text, start)
    except IndexError:  # it sliced until nothing was left
        reject()

    def slope(w):
        (gradient,) = pyth.autograd.grad(run(text, w), w, create_graph=True)
        return (gradient * first).sum()

    def difference(function, direction):
        ends = [function((start + step * direction).requires_grad_()) for step in (1e-6, -1e-6)]
        return pytest.approx((ends[0] - ends[1]).item() / 2e-6, rel=1e-5, abs=1e-6)

    w = start.clone().requires_grad_()
    found = slope(w)
    assert found.item() == difference(lambda w: run(text, w), first), text
    assert (pyth.autograd.grad(found, w)[0] * second).sum().item() == difference(slope, second)


def test_a_list_of_tensors_is_refused_where_it_would_cut_the_graph():
    x, table = leaf(), pyth.zeros(2, 3)
    with pytest.raises(TypeError, match="stack"):
        table[:] = [[0, 0, 0], list(x)]
    assert not table.any()
    with pyth.no_grad():
        table[0] = list(x)
    assert table[0].tolist() == [1, 2, 3]


def test_a_key_that_holds_itself_is_refused():
    key = []
    key += [key, key]
    with pytest.raises(ValueError, match="itself"):
        (leaf() * 1)[key, ...] = 0


@st.composite
def strided_views(draw):
    """A type, and `as_strided`'s arguments within 256 bytes. Strides may interleave or repeat."""
    dtype = draw(one_of(pyth.uint8, pyth.int16, pyth.float32, pyth.float64))
    sizes, strides, room = draw(shapes(3, (1, 2, 3, 4))), [], 256 // dtype.itemsize - 1
    for size in sizes:
        strides.append(draw(st.integers(0, min(12, room // max(size - 1, 1)))))
        room -= (size - 1) * strides[-1]
    return dtype, (sizes, strides, draw(st.integers(0, min(room, 99))))


def test_a_write_fails_a_pass_exactly_when_it_touches_saved_elements():
    outcomes = []

    @for_all(300, views=st.tuples(*[strided_views()] * 5))
    def check(views):
        memory = pyth.zeros(256, dtype=pyth.uint8)
        written, *saved = (memory.view(dtype).as_strided(*layout) for dtype, layout in views)
        totals = [(pyth.ones((), requires_grad=True) * view).sum() for view in saved]
        written.fill_(0)
        for view, total in zip(saved, totals, strict=True):
            if view.ndim == 0 and not view.is_floating_point():
                continue  # a counter is copied
            outcomes.append(np.shares_memory(view.numpy(), written.numpy()))
            with pytest.raises(RuntimeError, match="in-place") if outcomes[-1] else nullcontext():
                total.backward()

    check()
    assert 0.1 < np.mean(outcomes) < 0.9


@pytest.mark.parametrize(
    ("saved", "written"),
    [
        (np.s_[:500], np.s_[500:]),
        (np.s_[:, :1], np.s_[:, 1:]),
        (np.s_[:, ::2], np.s_[:, 1::2]),
        (np.s_[::4, ::4], np.s_[1::6, 1::6]),
    ],
)
def test_large_views_that_share_no_element_are_independent(saved, written):
    memory, weight = pyth.ones(1000, 600), pyth.ones((), requires_grad=True)
    total = (weight * memory[saved]).sum()
    memory[written].zero_()
    total.backward(retain_graph=True)
    assert weight.grad.item() == np.ones((1000, 600))[saved].size
    memory[saved][-1, -1].zero_()
    with pytest.raises(RuntimeError, match="in-place"):
        total.backward()


def test_tensors_that_were_loaded_from_one_storage_are_independent():
    first, second = pickle.loads(pickle.dumps(pyth.arange(6.0).chunk(2)))
    x = leaf()
    total = (x * second).sum()
    first.zero_()
    first.storage()[0] = 7
    total.backward()
    assert x.grad.tolist() == [3, 4, 5]


def test_storages_that_were_mapped_from_one_file_are_independent(tmp_path):
    np.arange(6, dtype=np.float32).tofile(tmp_path / "file")
    types = [pyth.float32] * 2
    first, second = pyth.tensors_from_file(
        tmp_path / "file", 0, 24, False, types, [0, 12], [12, 12]
    )
    x = leaf()
    total = (x * second).sum()
    first.storage().fill_(9)
    total.backward()
    assert x.grad.tolist() == [3, 4, 5]


def test_a_saved_storage_may_move_as_it_grows():
    operand, x = pyth.ones(3), leaf()
    total = (x * operand).sum()
    longer = operand.detach().resize_(1_000_000)
    longer[3:].zero_()
    total.backward(retain_graph=True)
    longer[2:].zero_()
    with pytest.raises(RuntimeError, match="in-place"):
        total.backward()


def test_a_write_through_a_view_of_an_empty_tensor_reaches_its_base():
    x, table = leaf(), pyth.zeros(0, 3)
    table.view(0, 3).add_(x)
    table.sum().backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_a_leaf_that_was_given_another_size_fails_its_earlier_graphs():
    x = leaf()
    earlier = x.sum()
    x.data = pyth.ones(2)
    later = x.sum()
    with pytest.raises(RuntimeError, match=r"changed the size.*\(3,\)"):
        (earlier + later).backward()
    later.backward()
    assert x.grad.tolist() == [1, 1]
