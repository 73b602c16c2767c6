"""Dask: sizes, tokens, serialization, and a cluster on loopback."""

import operator

import numpy as np
import pytest
from support import TYPES, assert_same, counting, noise, run_python

import pyth

distributed = pytest.importorskip("distributed")
from dask.base import tokenize  # noqa: E402
from dask.sizeof import sizeof  # noqa: E402
from distributed.protocol import deserialize, serialize  # noqa: E402


def test_importing_pyth_loads_no_dask_and_no_multiprocessing():
    code = "import sys, pyth; print({'dask', 'distributed', 'multiprocessing'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.parametrize(
    "imports", ["pyth, distributed", "distributed, pyth", "dask, pyth, distributed"]
)
def test_the_serializer_is_registered_in_any_import_order(imports):
    code = (
        f"import {imports}; print(distributed.protocol.serialize(pyth.tensor(1))[0]['serializer'])"
    )
    assert run_python(code) == "dask"


def test_sizeof_counts_the_tensor_s_own_elements():
    tensor = counting(1000, 100)
    for value, size in [(tensor, 400_000), (tensor.storage(), 400_000), (tensor[:10], 4000)]:
        assert size < sizeof(value) < size + 200
    assert sizeof(tensor[0].expand(10**6, 100)) < 600


@pytest.mark.parametrize("name", ["uint64", "complex128"])
def test_complex_and_unsigned_views_are_serialized(name):
    array = np.arange(-6, 6).astype(name).reshape(3, 4)
    view = pyth.from_numpy(array)[:, ::2]
    found = deserialize(*serialize(view, ["dask"], on_error="raise"))
    assert (found.dtype, found.tolist()) == (view.dtype, array[:, ::2].tolist())
    assert tokenize(found) == tokenize(view)


def test_tokens_follow_type_shape_and_values_alone():
    tensor = counting(2, 3)
    assert tokenize(tensor.t()) == tokenize(tensor.t().contiguous())
    different = [
        tensor,
        tensor.t(),
        tensor.view(3, 2),
        tensor.view(pyth.int32),
        tensor[:0],
        tensor[:, :0],
    ]
    different += [
        tensor[0, 1],
        tensor[0, 1:2],
        tensor.storage(),
        tensor.view(6),
        tensor.clone().fill_(1),
    ]
    assert len({tokenize(value) for value in different}) == len(different)


class Weighted(pyth.FloatTensor):
    pass


def test_tokens_see_a_subclass_s_attributes_in_full():
    first, second = Weighted([1]), Weighted([1])
    first.weight, second.weight = pyth.tensor([1.00001]), pyth.tensor([1.00002])
    assert tokenize(first) != tokenize(second)


@pytest.mark.parametrize("repeat", [lambda t: t.unfold(0, 5000, 1), lambda t: t.expand(10**9, -1)])
def test_repeated_elements_are_counted_hashed_and_sent_once(repeat):
    tensor = repeat(counting(10_000))
    header, frames = serialize(tensor)
    assert max(sizeof(tensor), sum(memoryview(frame).nbytes for frame in frames)) < 40_400
    assert tokenize(deserialize(header, frames)) == tokenize(tensor) != tokenize(tensor[1:])


def test_tokens_are_the_same_in_another_process():
    code = "import pyth, dask.base; print(dask.base.tokenize(pyth.tensor([1, 2])))"
    assert run_python(code) == tokenize(pyth.tensor([1, 2]))


@pytest.mark.parametrize(
    "view", [lambda t: t, lambda t: t.t(), lambda t: t[10:20], lambda t: t[5].expand(50, 100)]
)
def test_a_view_without_gaps_is_sent_in_place_and_alone(view):
    tensor = view(counting(100, 100))
    header, frames = serialize(tensor)
    result = deserialize(header, frames)
    assert (result.data_ptr(), result.stride()) == (tensor.data_ptr(), tensor.stride())
    assert sum(memoryview(frame).nbytes for frame in frames) < sizeof(tensor) + 400


def test_a_view_with_gaps_is_packed():
    header, frames = serialize(counting(100, 100)[:, 7])
    assert sum(memoryview(frame).nbytes for frame in frames) < 800
    assert deserialize(header, frames).tolist() == list(range(7, 10_000, 100))


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("name", TYPES)
def test_tensors_go_to_a_worker_then_to_another_and_back(client, name):
    first, second = client.nthreads()
    array = noise(60_000, name).reshape(300, 200)
    sent = client.scatter(pyth.from_numpy(array)[10:], workers=[first])
    result = client.submit(operator.methodcaller("t"), sent, workers=[second]).result()
    assert_same(result, array[10:].T)
    assert not result.zero_().numpy().any()


@pytest.mark.parametrize("tensor", [pyth.tensor(3), pyth.FloatTensor(2, 0), counting(3, 4)[:, 1]])
def test_awkward_shapes_cross_as_arguments_and_as_data(client, tensor):
    assert_same(client.submit(pyth.clone, tensor).result(), np.asarray(tensor))
    assert_same(client.scatter([tensor])[0].result(), np.asarray(tensor))


@pytest.mark.parametrize("padding", range(8))
def test_a_result_stays_in_the_buffer_that_it_arrived_in(client, padding, monkeypatch):
    arrivals = []

    def host_array(size):
        arrivals.append(np.empty(size, "uint8"))
        return arrivals[-1].data

    future = client.submit(pyth.ones, 100_000, dtype=pyth.float64, key="k" * (padding + 1))
    monkeypatch.setattr(distributed.comm.tcp, "host_array", host_array)
    assert future.result().data_ptr() in [array.ctypes.data for array in arrivals]


def test_a_tensor_larger_than_a_frame_crosses(client):
    array = noise(20_000_000, "float32")
    assert_same(client.scatter(pyth.from_numpy(array), hash=False).result(), array)
