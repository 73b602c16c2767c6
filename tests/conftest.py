"""Markers and fixtures that the Python tests share."""

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.hasplugin("timeout"):  # the GPU's tests run without plugins
        parser.addini("timeout", "has no effect without pytest-timeout")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "kernels: reaches per-instruction-set code, so it runs on each of them"
    )


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def set_threads():
    """`pyth.set_num_threads`, undone after the test."""
    import pyth

    before = pyth.get_num_threads()
    yield pyth.set_num_threads
    pyth.set_num_threads(before)
