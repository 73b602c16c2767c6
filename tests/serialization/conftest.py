import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def made():
    return Path(__file__).parent.parent / "data" / "files"


@pytest.fixture
def listing(command):
    def listing(path):
        done = command("inspect", path, "--json", "--sha256")
        assert done.error is None
        return json.loads(done.out)

    return listing
