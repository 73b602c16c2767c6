import pytest

# So that a failure inside a helper shows its values too.
pytest.register_assert_rewrite("abi.calls", "abi.replay", "abi.toolchain")

from abi.calls import Caller  # noqa: E402
from abi.library import Library  # noqa: E402

import pyth  # noqa: E402

WIDENING = ["baseline", "avx2", "avx512"]


@pytest.fixture(scope="session", params=WIDENING[: WIDENING.index(pyth.get_instruction_set()) + 1])
def library(request, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp(request.param), request.param)
    assert library.isa == request.param
    return library


@pytest.fixture
def th(library, element, request):
    """Calls the functions of the type that the test's `element` names."""
    caller = Caller(library, element, request.node.originalname)
    yield caller
    caller.close()
