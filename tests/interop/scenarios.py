"""Run by test_multiprocessing.py with a start method. Prints each scenario that holds."""

import multiprocessing
import sys
import time

import pyth


def fill(tensor, value):
    tensor.fill_(value)
    return tensor


def fill_pair(first, second):
    first.fill_(1)
    second.fill_(0x40000000)


def serve(requests, replies):
    for tensor in iter(requests.get, None):
        replies.put(fill(tensor, 5))


def make_shared(size):
    return pyth.LongTensor(size).fill_(3).share_memory_()


def send_and_leave(queue):
    queue.put(make_shared(2))


def run(context, target, *arguments):
    process = context.Process(target=target, args=arguments)
    process.start()
    return process


def argument(context):
    tensor = pyth.FloatTensor(2, 2).zero_().share_memory_()
    run(context, fill_pair, tensor[:, 0], tensor.view(pyth.int32)[:, 1]).join()
    assert tensor.tolist() == [[1, 2], [1, 2]]


def queue(context):
    requests, replies = context.Queue(), context.Queue()
    server = run(context, serve, requests, replies)
    tensor = pyth.HalfTensor(4).zero_().share_memory_()
    requests.put(tensor[::2])
    assert replies.get(timeout=60).data_ptr() == tensor.data_ptr()
    assert tensor.tolist() == [5, 0, 5, 0]
    # The message alone keeps this one alive.
    requests.put(make_shared(2))
    assert replies.get(timeout=60).tolist() == [5, 5]
    requests.put(None)
    server.join()


def pool(context):
    with context.Pool(2) as workers:
        tensor = pyth.IntTensor(8, 3).share_memory_()
        workers.starmap(fill, zip(tensor, range(8), strict=True))
    assert tensor.tolist() == [[row] * 3 for row in range(8)]


def returned(context):
    with context.Pool(1) as workers:
        tensor = workers.apply(make_shared, [3])
    assert (tensor.is_shared(), tensor.tolist()) == (True, [3, 3, 3])


def unshared(context):
    tensor = pyth.FloatTensor(2).zero_()
    with context.Pool(1) as workers:
        assert workers.apply(fill, [tensor, 9]).tolist() == [9, 9]
    assert (tensor.is_shared(), tensor.tolist()) == (False, [0, 0])


def recycled(context):
    tensor = pyth.FloatTensor(2, 2).share_memory_()
    with context.Pool(2, maxtasksperchild=1) as workers:
        rows = workers.starmap_async(fill, zip(tensor, [7, 8], strict=True), 1).get(60)
        made = workers.map_async(make_shared, [1, 2], 1).get(60)
    assert [row.data_ptr() for row in rows] == [row.data_ptr() for row in tensor]
    assert [part.tolist() for part in made] == [[3], [3, 3]]


def leaving(context):
    messages = context.Queue()
    sender = run(context, send_and_leave, messages)
    time.sleep(1)
    assert messages.get(timeout=60).tolist() == [3, 3]
    sender.join()


def late(context):
    messages = context.Queue()
    sender = run(context, send_and_leave, messages)
    while messages.empty():
        time.sleep(0.01)
    sender.kill()
    sender.join()
    try:
        messages.get(timeout=60)
    except RuntimeError as error:
        assert "sender has exited" in str(error)
    else:
        raise AssertionError("the memory outlived its only owner")


if __name__ == "__main__":
    for scenario in (argument, queue, pool, returned, unshared, recycled, leaving, late):
        scenario(multiprocessing.get_context(sys.argv[1]))
        print(scenario.__name__, flush=True)
