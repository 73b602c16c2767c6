"""Settings, markers and fixtures that the Python tests share."""

import contextlib
import gc
import sys
from types import SimpleNamespace

import pytest

import pyth
from pyth.__main__ import main

pytest.register_assert_rewrite("support")

from support import SCALE, pytorch  # noqa: E402

with contextlib.suppress(ModuleNotFoundError):  # the GPU's tests run without Hypothesis
    from hypothesis import HealthCheck, Phase, settings
    from hypothesis.internal.conjecture.engine import ConjectureRunner

    settings.register_profile(
        "pyth",
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )
    settings.load_profile("pyth")
    # Otherwise five examples in six are near copies of the last, which wastes a small budget.
    ConjectureRunner.generate_mutations_from = lambda *_: None


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.hasplugin("timeout"):  # the GPU's tests run without plugins
        parser.addini("timeout", "has no effect without pytest-timeout")


def pytest_collection_modifyitems(items):
    if SCALE > 1:
        for item in items:
            item.add_marker(pytest.mark.timeout(0), append=False)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would scan PyTorch and every test item


def pytest_configure(config):
    pytorch.check_installed()
    config.addinivalue_line(
        "markers", "kernels: reaches per-instruction-set code, so it runs on each of them"
    )


@pytest.fixture(scope="session")
def torch():
    return pytorch.import_torch()


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `pyth ...` in this process. A failure's `error` is its line for stderr."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["pyth", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        error = None
        try:
            main()
        except SystemExit as stop:
            error = stop.code
        return SimpleNamespace(out=capsys.readouterr().out, error=error)

    return command


@pytest.fixture
def set_threads():
    """`pyth.set_num_threads`, undone after the test."""
    before = pyth.get_num_threads()
    yield pyth.set_num_threads
    pyth.set_num_threads(before)
