"""Spellings from early releases that PyTorch still runs."""

import pytest

import pyth


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "call",
    [
        "x.add_(-0.5, y)",
        "x.sub_(m.tensor(2.0), y)",
        "m.add(x, 2, y)",
        "x.addcmul_(3, y, y)",
        "m.addcdiv(x, 3, y, y)",
        "x.addmm_(2, -3, y, y)",
        "x.addmm(2, y, y)",
        "m.addmm(2, x, -3, y, y)",
        "m.autograd.grad((x * y).sum(), y, None, True, True, only_inputs=True)[0] * y",
        "m.spmm(m.sparse.FloatTensor(m.tensor([[0], [1]]), m.ones(1), m.Size([2, 2])), y)",
    ],
)
def test_values_and_gradients(call, torch):
    def results(m):
        y = m.tensor([[1.0, 2], [4, 8]], requires_grad=True)
        result = eval(call, {"m": m, "x": y * 2, "y": y})
        return result.tolist(), m.autograd.grad(result.sum(), y)[0].tolist()

    assert results(pyth) == results(torch)


@pytest.mark.parametrize("call", ["x.add_(x, 2)", "x.add_(1, 2, x)", "x.mul_(2, x)"])
def test_other_extra_arguments_are_refused(call):
    with pytest.raises(TypeError, match="positional argument"):
        eval(call, {"x": pyth.ones(2)})
