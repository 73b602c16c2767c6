import gc

import pytest
from support.gpu import IS_STAND_IN, StandIn

import pyth


@pytest.fixture(autouse=True, scope="session")
def gpu():
    """With none, this fails with the reason: a run that skips everything would look like a pass."""
    pyth.cuda.synchronize()


@pytest.fixture(autouse=True)
def finished_work():
    """An error in queued work belongs to the test that queued it."""
    yield
    pyth.cuda.synchronize()


@pytest.fixture
def clean_memory():
    gc.collect()
    pyth.cuda.empty_cache()
    yield pyth.cuda.memory_allocated()
    pyth.cuda.set_per_process_memory_fraction(1)


@pytest.fixture
def stand_in():
    if not IS_STAND_IN:
        pytest.skip("looks inside the stand-in")
    controls = StandIn()
    yield controls
    controls.clear_errors()
