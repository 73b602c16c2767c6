import array

import numpy as np
import pytest

import pyth


@pytest.mark.parametrize("copy", [None, True, False])
@pytest.mark.parametrize("dtype", [None, "float64", "int32"])
@pytest.mark.parametrize(
    "make",
    [
        lambda library: library.arange(4.0, dtype=library.float64),
        lambda _: np.arange(4.0),
        lambda _: array.array("d", [1.5, 2]),
        lambda _: [[1, 2.5]],
        lambda _: 3,
    ],
)
def test_it_shares_copies_and_refuses_as_pytorch_does(make, dtype, copy, torch):
    def run(library):
        source = make(library)
        try:
            result = library.asarray(source, dtype=dtype and getattr(library, dtype), copy=copy)
        except (ValueError, RuntimeError):
            return None
        shared = np.shares_memory(np.asarray(source), result.numpy())
        return result.numpy().dtype, result.tolist(), shared

    assert run(pyth) == run(torch)


def test_a_numpy_scalar_is_not_read_as_raw_bytes():
    assert pyth.asarray(np.float64(2)).dtype is pyth.float64
    assert pyth.asarray(np.float64(2), dtype=pyth.int32).tolist() == 2


def test_other_libraries_and_capsules(torch):
    peer = torch.ones(2, requires_grad=True)
    for source in peer, peer.detach().__dlpack__():
        assert pyth.asarray(source, copy=False).data_ptr() == peer.data_ptr()
    with pytest.raises(ValueError, match="asarray: copy is False"):
        pyth.asarray(np.ones(3)[::-1], copy=False)


def test_gradients():
    leaf = pyth.asarray([1.0, 2.0], requires_grad=True)
    assert pyth.asarray(leaf) is leaf
    assert not pyth.asarray(leaf, requires_grad=False).requires_grad
    pyth.asarray(leaf, dtype=pyth.float64, copy=True).sum().backward()
    assert leaf.grad.tolist() == [1, 1]
