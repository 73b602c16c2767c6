"""Nothing reads a GPU's memory from the host, or moves work there unasked."""

import ctypes
import itertools

import numpy as np
import pytest
from support import run_python
from support.gpu import needs_two_gpus

import pyth


def gpu(*shape, dtype=pyth.float32):
    return pyth.ones(shape or (3, 3), dtype=dtype).cuda()


def test_a_tensor_says_where_it_is():
    tensor = gpu(2)
    assert (tensor.is_cuda, tensor.get_device(), tensor.is_pinned()) == (True, 0, False)
    assert tensor.device == tensor.storage().device == pyth.device("cuda", 0)
    assert tensor.cuda() is tensor.to("cuda") is tensor.to(tensor) is tensor.cuda(0) is tensor
    assert repr(tensor.double()) == "tensor([1., 1.], device='cuda:0', dtype=pyth.float64)"
    assert tensor.type() == "pyth.cuda.FloatTensor"
    for like in (pyth.zeros(1, **tensor.options()), pyth.ones(1).type_as(tensor), tensor[:0] + 1):
        assert like.is_cuda
    assert pyth.ones(1).type(tensor.type()).is_cuda
    assert tensor.clone().set_().is_cuda


def test_a_device_that_does_not_exist():
    with pytest.raises(RuntimeError, match="no device cuda:99"):
        pyth.ones(1).cuda(99)
    with pytest.raises(ValueError, match="expected a CUDA device, got 'cpu'"):
        pyth.ones(1).cuda("cpu")
    with pytest.raises(RuntimeError, match="only the CPU's memory can be pinned"):
        gpu().pin_memory()


def test_sparse_and_quantized_tensors_stay_on_the_cpu():
    for tensor in (
        pyth.eye(2).to_sparse(),
        pyth.quantize_per_tensor(pyth.eye(2), 1, 0, pyth.qint8),
    ):
        for move in (tensor.cuda, lambda tensor=tensor: tensor.to("cuda")):
            with pytest.raises(NotImplementedError, match="CPU only"):
                move()


MIXING = [
    lambda a, b: a + b,
    lambda a, b: a.mul_(b),
    lambda a, b: a.equal(b),
    lambda a, b: a @ b,
    lambda a, b: a.addmm(b, b),
    lambda a, b: pyth.cat([a, b]),
    lambda a, b: pyth.where(a > 0, b, 0),
    lambda a, b: a.gather(0, b.long()),
    lambda a, b: a.scatter_(0, a.long(), b),
    lambda a, b: a.index_add_(0, a[0].long(), b),
    lambda a, b: a.masked_fill_(b > 0, 2),
    lambda a, b: a.set_(b),
    lambda a, b: setattr(a, "grad", b),
    lambda a, b: pyth.neg(a[0], out=b),
    lambda a, b: pyth.sum(a, out=b),
    lambda a, b: pyth.mm(a, a, out=b),
    lambda a, b: pyth.stack([a], out=b),
    lambda a, b: pyth.max(a, 0, out=(a, b.long())),
    lambda a, b: pyth.zeros(5, device=a.device, out=b),
]


@pytest.mark.parametrize("mix", MIXING)
@pytest.mark.parametrize("other", ["cpu", pytest.param("cuda:1", marks=needs_two_gpus)])
def test_mixed_devices_are_named_and_nothing_changes(mix, other):
    for a, b in itertools.permutations([gpu(), gpu().to(other)]):
        with pytest.raises(RuntimeError, match="same device") as refusal:
            mix(a, b)
        assert "cuda:0" in str(refusal.value)
        assert other in str(refusal.value)
        assert a.tolist() == b.tolist() == [[1] * 3] * 3


@pytest.mark.parametrize(
    "access",
    [
        pyth.Tensor.numpy, np.asarray, memoryview, lambda tensor: memoryview(tensor.storage()),
        lambda tensor: tensor.cptr, pyth.Tensor.sort, pyth.Tensor.nonzero, pyth.linalg.inv,
        lambda tensor: tensor[tensor > 0], lambda tensor: tensor.multinomial(1),
    ],
)  # fmt: skip
def test_work_that_needs_the_host_says_to_move_the_tensor(access):
    with pytest.raises((TypeError, NotImplementedError), match=r"cuda:0.*cpu\(\) first"):
        access(gpu())


def test_values_come_to_the_host_when_asked():
    tensor = pyth.arange(2000.0).cuda()
    assert (tensor[3].item(), int(tensor[4]), bool(tensor[0]), tensor.storage()[5]) == (3, 4, 0, 5)
    assert tensor.numpy(force=True).sum() == 1999 * 1000
    assert pyth.tensor([tensor[1], tensor[2]]).tolist() == [1, 2]
    assert repr(tensor).startswith(repr(tensor.cpu())[:-1])


def test_a_forked_child_is_refused_and_exits_cleanly():
    code = """
        import os, pyth
        tensor, pinned = pyth.ones(3).cuda(), pyth.ones(3).pin_memory()
        if os.fork() == 0:
            pyth.manual_seed(1)
            for use in (tensor.neg, tensor.cpu, tensor.zero_, pyth.cuda.synchronize):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error), flush=True)
            del tensor, pinned
            print(pyth.ones(3).pin_memory().sum().item(), flush=True)
            os._exit(0)
        print(os.wait()[1], tensor.tolist())
    """
    assert run_python(code).splitlines() == ["True"] * 4 + ["3.0", "0 [1.0, 1.0, 1.0]"]


def test_an_error_in_queued_work_is_raised_by_synchronize(stand_in):
    stand_in.fail("cuCtxSynchronize", 700)
    with pytest.raises(RuntimeError, match="synchronize: CUDA error 700"):
        pyth.cuda.synchronize()


def test_the_threads_context_is_left_as_it_was(stand_in):
    driver, found = stand_in.library, ctypes.c_size_t()
    for context, device in [(2, 0), (0, 1)]:
        driver.cuCtxSetCurrent(ctypes.c_size_t(context))
        pyth.ones(3, device=device).sum().item()
        driver.cuCtxGetCurrent(ctypes.byref(found))
        assert found.value == context
