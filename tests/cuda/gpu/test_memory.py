"""The caching allocator, resizing and pinned memory."""

import re
import threading

import pytest

import pyth
from pyth.cuda import memory_allocated, memory_reserved

MEGABYTE = 1 << 20


def block(size):
    return pyth.empty(size, dtype=pyth.uint8, device="cuda")


def capacity():
    with pytest.raises(pyth.OutOfMemoryError) as refusal:
        block(2**60)
    return int(re.search(r"of its (\d+)", str(refusal.value))[1])


def allow(size):
    pyth.cuda.set_per_process_memory_fraction((memory_reserved() + size) / capacity())


@pytest.mark.parametrize("size", [1, 512, 513, 70_000, 3 * MEGABYTE + 1, 65 * MEGABYTE])
def test_a_block_wastes_little_and_is_used_again(size, clean_memory):
    address = (first := block(size)).data_ptr()
    held = memory_allocated() - clean_memory
    assert size <= held < size + min(max(512, size / 8), 2 * MEGABYTE)
    assert address % 256 == 0
    del first
    assert (memory_allocated(), memory_reserved()) == (clean_memory, clean_memory + held)
    assert block(size).data_ptr() == address
    pyth.cuda.empty_cache()
    assert memory_reserved() == clean_memory


def test_a_large_block_serves_a_slightly_smaller_request_but_not_a_tiny_one(clean_memory):
    address = block(40 * MEGABYTE).data_ptr()
    assert block(37 * MEGABYTE).data_ptr() == address
    assert block(20 * MEGABYTE).data_ptr() != address


def test_steady_work_asks_the_driver_for_nothing(stand_in):
    def work():
        (pyth.ones(1000, device="cuda") * 2).sum().item()

    work()
    before = [
        stand_in.calls(name) for name in ("cuMemAlloc_v2", "cuMemFree_v2", "cuModuleLoadData")
    ]
    work()
    assert before == [
        stand_in.calls(n) for n in ("cuMemAlloc_v2", "cuMemFree_v2", "cuModuleLoadData")
    ]


def test_the_cache_is_freed_before_the_fraction_refuses(clean_memory):
    allow(41 * MEGABYTE)
    block(16 * MEGABYTE), block(16 * MEGABYTE)
    kept = block(32 * MEGABYTE)
    assert memory_reserved() == clean_memory + 32 * MEGABYTE
    with pytest.raises(pyth.cuda.OutOfMemoryError, match=f"cuda:0 has no room for {10 * MEGABYTE}"):
        block(10 * MEGABYTE)
    assert memory_allocated() == clean_memory + kept.nbytes
    assert block(8 * MEGABYTE).is_cuda


def test_the_cache_is_freed_when_the_driver_refuses(stand_in, clean_memory):
    block(MEGABYTE)
    stand_in.fail("cuMemAlloc_v2", 2)
    with pytest.raises(RuntimeError, match="out of memory"):
        block(9 * MEGABYTE)
    assert memory_reserved() == clean_memory


def test_a_fraction_of_0_refuses_all_but_empty_tensors(clean_memory):
    pyth.cuda.set_per_process_memory_fraction(0)
    assert block(0).is_cuda
    with pytest.raises(MemoryError):
        block(1)


def test_resizing_keeps_the_values_or_else_everything(clean_memory):
    tensor = pyth.arange(5, device="cuda")
    view = tensor[1:]
    assert tensor.resize_(9999)[:5].tolist() == [0, 1, 2, 3, 4]
    allow(0)
    with pytest.raises(pyth.OutOfMemoryError):
        tensor.resize_(10**7)
    assert (tensor.shape, view.tolist()) == ((9999,), [1, 2, 3, 4])
    pyth.cuda.set_per_process_memory_fraction(1)
    tensor.storage().resize_(0)
    assert tensor.is_cuda
    for use in (view.tolist, view.sum, view.neg, view.cpu, view.zero_):
        with pytest.raises(ValueError, match="its storage has 0"):
            use()


@pytest.mark.parametrize("function", ["cuLaunchKernel", "cuMemAlloc_v2"])
def test_a_failed_operation_leaks_nothing(function, stand_in, clean_memory):
    a = pyth.ones(90, 90).cuda()
    index = pyth.zeros(90, 90, dtype=pyth.int64).cuda()
    held = memory_allocated()
    stand_in.fail(function, 719)
    for work in [
        lambda: a.add_(a.t()), lambda: a.sum(), lambda: a[::2, ::2] @ a[::2, ::2],
        lambda: a.equal(a), lambda: a.cumsum(0),
        lambda: a.roll(1, 0), lambda: pyth.cat([a, a]), lambda: a[::2].cpu(),
        lambda: a.scatter_(0, index, a), lambda: a.copy_(pyth.ones(90, dtype=pyth.int8)),
    ]:  # fmt: skip
        with pytest.raises(RuntimeError, match="CUDA error 719 in cu"):
            work()
        assert memory_allocated() == held


def test_threads_share_the_allocator_and_the_kernels(clean_memory):
    def work(number):
        totals[number] = [(pyth.full((size,), number).cuda() ^ 1).sum().item() for size in sizes]

    sizes, totals = [3, 700, 40_000] * 4, {}
    threads = [threading.Thread(target=work, args=[number]) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: [size * (number ^ 1) for size in sizes] for number in range(6)}
    assert memory_allocated() == clean_memory


def test_pinned_copies_arrive_once_synchronised():
    source, target = pyth.arange(5000.0).pin_memory(), pyth.zeros(5000, pin_memory=True)
    target.copy_(source.to("cuda", non_blocking=True) * 2, non_blocking=True)
    pyth.cuda.synchronize()
    assert target.tolist() == list(range(0, 10_000, 2))


def test_pinned_memory_may_be_freed_while_it_is_copied():
    moved = pyth.arange(50_000.0).pin_memory().cuda(non_blocking=True)
    assert moved[-1].item() == 49_999


def test_only_a_pinned_copy_returns_early(stand_in):
    ones = pyth.ones(9, device="cuda")
    pinned, plain = pyth.zeros(9, pin_memory=True), pyth.zeros(9)
    address = pinned.data_ptr()
    assert stand_in.is_registered(address)
    assert plain.copy_(ones, non_blocking=True).sum() == 9
    assert pinned.copy_(ones, non_blocking=True).sum() == 0
    assert pinned.copy_(ones + 1).sum() == 18
    del pinned
    assert not stand_in.is_registered(address)


def test_the_system_pins_what_the_driver_will_not(stand_in):
    stand_in.fail("cuMemHostRegister_v2", 1)
    pinned = pyth.zeros(9, pin_memory=True)
    assert pinned.is_pinned()
    assert pinned.copy_(pyth.ones(9, device="cuda"), non_blocking=True).sum() == 9
