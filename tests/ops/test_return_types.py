"""The named tuples of results."""

import pickle

import pytest

import pyth


def test_fields_are_the_items_and_survive_pickling():
    made = pyth.return_types.max((pyth.tensor([2.0]), pyth.tensor([1])))
    for pair in (made, pickle.loads(pickle.dumps(made))):
        assert type(pair) is pyth.return_types.max
        assert (pair.values is pair[0], pair.indices is pair[1]) == (True, True)
        assert repr(pair) == "pyth.return_types.max(\nvalues=tensor([2.]),\nindices=tensor([1]))"
    with pytest.raises(AttributeError, match="values"):
        _ = made.value
