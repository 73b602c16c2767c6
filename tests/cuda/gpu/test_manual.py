import doctest
from pathlib import Path


def test_the_manuals_example():
    outcome = doctest.testfile(str(Path(__file__).parents[3] / "docs/cuda.md"), False)
    assert outcome.attempted > 0
    assert outcome.failed == 0
