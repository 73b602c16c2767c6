"""Where the C library and its headers are installed."""

import os

from pyth._core.namespace import public

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@public
def get_include() -> str:
    """Return the folder to put on a compiler's include path, for `#include <TH/TH.h>`."""
    return os.path.join(_PACKAGE, "include")


@public
def get_library() -> str:
    """Return the path of the shared library, `libTH.so.0`."""
    return os.path.join(_PACKAGE, "lib", "libTH.so.0")
