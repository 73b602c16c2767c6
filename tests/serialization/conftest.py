import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pyth.__main__ import main


@pytest.fixture(scope="session")
def made():
    return Path(__file__).parent.parent / "data" / "files"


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
def listing(command):
    def listing(path):
        done = command("inspect", path, "--json", "--sha256")
        assert done.error is None
        return json.loads(done.out)

    return listing
