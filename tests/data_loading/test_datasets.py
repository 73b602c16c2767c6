"""Datasets, samplers and collation, against PyTorch's from the same seed."""

import collections
import types

import numpy as np
import pytest

import pyth
from pyth.utils import data

Pair = collections.namedtuple("Pair", "first second")


def plain(value):
    """Nested values in a form that compares between the libraries, types included."""
    if hasattr(value, "requires_grad"):
        return str(value.dtype).split(".")[1], tuple(value.shape), value.stride(), value.tolist()
    if isinstance(value, collections.abc.Mapping):
        return type(value), {key: plain(member) for key, member in value.items()}
    if isinstance(value, (list, tuple, collections.deque)):
        return type(value), [plain(member) for member in value]
    return repr(value)


def assert_same(torch, program):
    """`program(library, its data module, a generator)` also leaves both generators alike."""
    results = []
    for m in pyth, torch:
        m.manual_seed(3)
        generator = m.Generator().manual_seed(4)
        result = program(m, m.utils.data, generator)
        results.append(plain([result, m.randint(99, (4,)), m.randperm(9, generator=generator)]))
    assert results[0] == results[1]


SAMPLERS = {
    "sequential": lambda d, g: d.SequentialSampler(range(5)),
    "random": lambda d, g: d.RandomSampler(range(11), generator=g),
    "several shuffles": lambda d, g: d.RandomSampler(range(4), num_samples=11, generator=g),
    "replacement": lambda d, g: d.RandomSampler(range(9), True, 70, generator=g),
    "subset": lambda d, g: d.SubsetRandomSampler([7, 1, 8, 3], generator=g),
    "weighted": lambda d, g: d.WeightedRandomSampler([1, 0, 5, 2.5], 20, generator=g),
    "weighted once": lambda d, g: d.WeightedRandomSampler([1, 9, 5, 2], 3, False, generator=g),
    "batches": lambda d, g: d.BatchSampler(d.RandomSampler(range(7), generator=g), 3, False),
    "whole batches": lambda d, g: d.BatchSampler(range(7), 3, True),
    "padded share": lambda d, g: d.DistributedSampler(range(2), 7, 5, seed=2),
    "cut share": lambda d, g: d.DistributedSampler(range(11), 3, 1, drop_last=True),
    "ordered share": lambda d, g: d.DistributedSampler(range(11), 3, 2, shuffle=False),
}


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers(torch, name, own_generator):
    def program(m, d, generator):
        sampler, epochs = SAMPLERS[name](d, generator if own_generator else None), []
        for epoch in range(3):
            getattr(sampler, "set_epoch", int)(epoch)
            epochs.append(list(sampler))
        return len(sampler), epochs

    assert_same(torch, program)


@pytest.mark.parametrize("lengths", [[3, 8], [0.3, 0.3, 0.4], [0.1] * 10, [11, 0], [1]])
def test_random_split(torch, lengths):
    def program(m, d, generator):
        splits = d.random_split(range(11), lengths) + d.random_split(range(11), lengths, generator)
        return [list(split) for split in splits]

    assert_same(torch, program)


def test_combined_datasets(torch):
    def program(m, d, _):
        class Stream(d.IterableDataset[int]):
            def __iter__(self):
                return iter(range(3))

        pairs = d.TensorDataset(m.arange(8.0).view(4, 2), m.arange(4))
        joined = pairs + d.Subset(pairs, []) + d.Subset(pairs, [3, 0])
        stacks = d.StackDataset(pairs, "abcd"), d.StackDataset(x=pairs, y=range(4))
        sets = joined, *stacks, Stream() + Stream()
        return joined[-2], [list(d.DataLoader(each, 3)) for each in sets]

    assert_same(torch, program)


SAMPLES = [
    *((1, 2.0), [True, "a", b"b"], range(2), (), {}, Pair(1, {"x": np.ones((2, 3), "f")})),
    *(np.float32(1), np.float64(2), np.bool_(1), np.uint8(3), np.str_("a"), np.array(1)),
    *(collections.OrderedDict(a=1), collections.defaultdict(list, a=1), collections.deque([1])),
    types.MappingProxyType({"a": np.int16(2)}),
]


@pytest.mark.parametrize("sample", SAMPLES, ids=repr)
def test_collation(torch, sample):
    assert_same(torch, lambda m, d, _: [d.default_collate([sample] * 3), d.default_convert(sample)])


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4, "shuffle": True},
        {"batch_size": 4, "shuffle": True, "drop_last": True, "generator": True},
        {"batch_size": None, "shuffle": True},
        {"batch_sampler": [[-1, 2], [np.int64(3)], (0, 1)]},
    ],
    ids=str,
)
def test_loaders_over_several_epochs(torch, options, workers):
    def program(m, d, generator):
        tensors = m.arange(66.0).view(3, 2, 11).permute(2, 0, 1).contiguous(), m.arange(11)
        subset, _ = d.random_split(d.TensorDataset(*tensors), [10, 1])
        chosen = options | ({"generator": generator} if "generator" in options else {})
        loader = d.DataLoader(subset, num_workers=workers, **chosen)
        return len(loader), [[(batch, m.rand(1)) for batch in loader] for _ in range(2)]

    assert_same(torch, program)


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_are_seeded_as_in_pytorch(torch, persistent):
    import random

    def program(m, d, _):
        class Noise(d.Dataset):
            def __getitem__(self, index):
                info = d.get_worker_info()
                draws = m.rand(1), random.random(), np.random.rand()
                return index, info.id, info.num_workers, info.seed, info.dataset is self, *draws

        class Eager(d.Sampler):
            def __iter__(self):
                return iter(m.randperm(13).tolist())

        loader = d.DataLoader(
            Noise(), None, sampler=Eager(), num_workers=2, persistent_workers=persistent
        )
        return next(iter(loader)), list(loader), list(loader)

    assert_same(torch, program)


@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"batch_size": None}], ids=str)
def test_streams_of_unequal_length(torch, options):
    def program(m, d, _):
        class Stream(d.IterableDataset):
            def __iter__(self):
                number = d.get_worker_info().id
                return iter(range(100 * number, 100 * number + [3, 0, 11][number]))

        chosen = {"batch_size": 2, "num_workers": 3, "persistent_workers": True} | options
        loader = d.DataLoader(Stream(), **chosen)
        return list(loader), list(loader)

    assert_same(torch, program)


def test_a_tensor_dataset_is_indexed_once_per_batch(monkeypatch):
    monkeypatch.delattr(pyth, "stack")
    dataset = data.Subset(data.TensorDataset(pyth.arange(8).view(2, 4).t()), np.array([3, -4, 1]))
    ((batch,),) = data.DataLoader(dataset, 3)
    assert (batch.tolist(), batch.stride()) == ([[3, 7], [0, 4], [1, 5]], (2, 1))


def test_indexing_a_whole_batch_respects_subclasses_and_collate_functions():
    class Doubled(data.TensorDataset):
        def __getitem__(self, index):
            return self.tensors[0][index] * 2

    class Negated(data.Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)[0]

    class Counted(data.TensorDataset):
        def __getitems__(self, indices):
            return [len(indices)]

    def first(dataset, **options):
        return next(iter(data.DataLoader(dataset, 3, **options)))

    values = pyth.arange(3)
    assert first(Doubled(values)).tolist() == [0, 2, 4]
    assert first(Negated(data.TensorDataset(values), [2, 1])).tolist() == [-2, -1]
    assert first(data.Subset(Counted(values), [2, 1])).tolist() == [2]
    assert first(data.TensorDataset(values), collate_fn=len) == 3
    first(data.TensorDataset(values))[0].zero_()
    assert values.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: data.DataLoader([1], 0), ValueError, "batch_size .* got 0"),
        (lambda: data.DataLoader([1], None, drop_last=True), ValueError, "drop_last"),
        (lambda: data.DataLoader([1], 2, batch_sampler=[]), ValueError, "batch_size cannot"),
        (lambda: data.DataLoader([1], shuffle=True, sampler=[]), ValueError, "shuffle cannot"),
        (lambda: data.DataLoader([1], prefetch_factor=2), ValueError, "num_workers=0"),
        (lambda: data.DataLoader([1], num_workers=-1), ValueError, "got -1"),
        (lambda: data.DataLoader([], shuffle=True), ValueError, "got 0"),
        (lambda: data.DataLoader(data.ChainDataset([]), shuffle=True), ValueError, "Iterable"),
        (lambda: setattr(data.DataLoader([1]), "batch_size", 2), ValueError, "cannot be changed"),
        (lambda: data.TensorDataset(pyth.ones(1), pyth.ones(2)), ValueError, r"\[1, 2\]"),
        (lambda: data.random_split(range(4), [5, -1]), ValueError, "negative"),
        (lambda: data.random_split(range(4), [2, 3]), ValueError, "dataset's 4"),
        (lambda: data.DistributedSampler(range(4)), ValueError, "explicit"),
        (lambda: data.default_collate([[1], [1, 2]]), RuntimeError, r"\[1, 2\]"),
        (lambda: data.default_collate([None]), TypeError, "NoneType"),
        (lambda: data.default_collate([np.array(["a"])]), TypeError, "<U1"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.skipif(pyth.cuda.is_available(), reason="there is a GPU")
def test_pin_memory_only_warns_without_a_gpu():
    with pytest.warns(UserWarning, match="no effect"):
        assert next(iter(data.DataLoader([4], pin_memory=True))).tolist() == [4]


def test_a_streams_iterator_needs_only_next():
    class Stream(data.IterableDataset):
        def __iter__(self):
            return type("Bare", (), {"__next__": iter(range(3)).__next__})()

    assert [batch.tolist() for batch in data.DataLoader(Stream(), 2)] == [[0, 1], [2]]


def test_a_subclass_may_replace_its_batch_sampler():
    class Reversed(data.DataLoader):
        def __init__(self, *args):
            super().__init__(*args)
            self._DataLoader__initialized = False
            self.batch_sampler = list(self.batch_sampler)[::-1]
            self._DataLoader__initialized = True

    assert [batch.tolist() for batch in Reversed(range(3), 2)._get_iterator()] == [[2], [0, 1]]
