"""Settings, markers and fixtures that the Python tests share."""

import contextlib

import pytest

import pyth

pytest.register_assert_rewrite("support")

from support import SCALE, pytorch  # noqa: E402

with contextlib.suppress(ModuleNotFoundError):  # the GPU's tests run without Hypothesis
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "pyth",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=100 * SCALE,
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
    settings.load_profile("pyth")


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.hasplugin("timeout"):  # the GPU's tests run without plugins
        parser.addini("timeout", "has no effect without pytest-timeout")


def pytest_collection_modifyitems(items):
    if SCALE > 1:
        for item in items:
            item.add_marker(pytest.mark.timeout(0), append=False)


def pytest_configure(config):
    pytorch.check_installed()
    config.addinivalue_line(
        "markers", "kernels: reaches per-instruction-set code, so it runs on each of them"
    )


@pytest.fixture(scope="session")
def torch():
    return pytorch.import_torch()


@pytest.fixture
def set_threads():
    """`pyth.set_num_threads`, undone after the test."""
    before = pyth.get_num_threads()
    yield pyth.set_num_threads
    pyth.set_num_threads(before)
