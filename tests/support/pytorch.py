"""PyTorch is the oracle. A run requires it, unless PYTH_TEST_ORACLE=0 skips the tests that do."""

import importlib.util
import os

import pytest

ENABLED = os.environ.get("PYTH_TEST_ORACLE") != "0"


def check_installed():
    if ENABLED and importlib.util.find_spec("torch") is None:
        raise pytest.UsageError(
            "the tests compare against PyTorch, which is not installed. Run `make test`, which "
            "installs it, or skip those tests with `make test ORACLE=0` or PYTH_TEST_ORACLE=0"
        )


def import_peer(name):
    """PyTorch, or another of the large packages in tools/requirements-peers.txt."""
    if not ENABLED:
        pytest.skip(f"needs {name}, which PYTH_TEST_ORACLE=0 turns off", allow_module_level=True)
    return importlib.import_module(name)


def import_torch():
    return import_peer("torch")
