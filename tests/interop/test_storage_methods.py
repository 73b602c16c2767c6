"""The methods that shared memory adds to storages."""

import pickle

import pytest

import pyth


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("name", ["is_shared", "share_memory_"])
def test_they_pickle_under_their_public_names(name, protocol):
    function, bound = getattr(pyth.Storage, name), getattr(pyth.ones(2).storage(), name)
    assert pickle.loads(pickle.dumps(function, protocol)) is function
    loaded = pickle.loads(pickle.dumps(bound, protocol))
    assert loaded.__func__ is function
    assert loaded.__self__.tolist() == [1.0, 1.0]
