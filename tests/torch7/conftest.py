import pytest

import pyth


@pytest.fixture(params=["pyth", "torch"])
def library(request):
    return pyth if request.param == "pyth" else request.getfixturevalue("torch")
