"""Every expression of the derivatives' tests either matches PyTorch on a GPU or has no kernel."""

import re

import pytest
from support import seeded
from support.derivative_cases import CASES, HOST_ONLY, OUT_OF_PLACE
from support.gpu import some
from support.oracle import assert_matches, torch

import pyth

NO_KERNEL = re.compile(
    r"\b(sort|topk|kthvalue|mode|median|quantile|take|masked_select|masked_scatter_?|index_put_?|cross)\(|"
    r"\b(i[01]e?|sinc|ldexp|frexp|log_ndtr|polygamma|igammac?|zeta|complex|polar)_?\(|"
    r"\b(cummax|cummin|logcumsumexp|msort|nanmedian|nanquantile|index_reduce_?)\(|"
    r"nuc|\[.*(ix\(|range|mask|\[|True|False|>|None\])|setitem"
)


def outcome(library, case, values, device):
    leaves = [library.tensor(value, device=device, requires_grad=True) for value in values]
    results = case.results(library, leaves)
    loss = sum((result.double() * result.detach().cos()).sum() for result in results)
    gradients = library.autograd.grad(loss, leaves, materialize_grads=True)
    return tuple(tensor.detach() for tensor in (*results, *gradients))


@pytest.mark.parametrize("case", some([c for c in CASES if c not in HOST_ONLY], 60), ids=str)
def test_values_and_gradients(case):
    values = case.values(seeded(str(case)))
    try:
        actual = outcome(pyth, case, values, "cuda")
    except NotImplementedError as error:
        assert NO_KERNEL.search(case.text), error
        return
    # Where PyTorch has no derivative, the CPU's stands in, which finite differences check.
    lacks_one = case.text == "3 % a" or ("aminmax" in case.text and torch.__version__ < "2.13")
    library = torch if case in OUT_OF_PLACE and not lacks_one else pyth
    expected = tuple(map(torch.from_dlpack, outcome(library, case, values, "cpu")))
    assert_matches(actual, expected, rtol=1e-5, atol=1e-5)
    assert all(tensor.is_cuda for tensor in actual[-len(values) :])


def test_gradients_return_to_the_device_of_their_leaf():
    weights, scale = pyth.ones(3, requires_grad=True), pyth.tensor(2.0, requires_grad=True)
    moved = weights.cuda().double()
    (moved * moved * scale).cpu().sum().backward()
    assert (weights.grad.device.type, weights.grad.tolist()) == ("cpu", [4, 4, 4])
    assert (scale.grad.device.type, scale.grad.item()) == ("cpu", 3)


def test_a_leaf_can_move_by_its_data():
    leaf = pyth.ones(2, requires_grad=True)
    leaf.sum().backward()
    leaf.data = leaf.data.cuda()
    with pytest.raises(RuntimeError, match="on cuda:0 to a grad on cpu"):
        leaf.sum().backward()
    leaf.grad = None
    (leaf * 3).sum().backward()
    assert (leaf.grad.is_cuda, leaf.grad.tolist()) == (True, [3, 3])


def test_a_change_in_place_is_detected():
    leaf = pyth.ones(2, device="cuda", requires_grad=True)
    grown = leaf.exp()
    grown.detach().copy_(pyth.zeros(2))
    with pytest.raises(RuntimeError, match="in-place"):
        grown.sum().backward()


def test_a_small_network_learns_as_in_pytorch():
    rng = seeded()
    arrays = [rng.normal(size=shape).astype("float32") for shape in [(32, 8), (8, 16), (16, 4)]]
    labels = rng.integers(4, size=(32, 1))

    def losses(library, device):
        x, *weights = (library.tensor(array, device=device, requires_grad=True) for array in arrays)
        wanted = library.tensor(labels, device=device)
        for _ in range(10):
            loss = -((x @ weights[0]).tanh() @ weights[1]).log_softmax(1).gather(1, wanted).mean()
            with library.no_grad():
                for weight, slope in zip(
                    weights, library.autograd.grad(loss, weights), strict=True
                ):
                    weight.sub_(slope, alpha=0.5)
            yield loss.item()

    assert list(losses(pyth, "cuda")) == pytest.approx(list(losses(torch, "cpu")), rel=1e-4)
