"""Calls whose arguments may be refused, but must never expose a bug in pyth."""

from contextlib import contextmanager

import pyth

# NameError includes UnboundLocalError.
INTERNAL_ERRORS = (SystemError, AssertionError, AttributeError, NameError)


def public_functions(skipped=()):
    """Functions and methods by qualified name, less those whose own name starts as `skipped`."""
    found = {f"Tensor.{name}": member for name, member in vars(pyth.Tensor).items()}
    found |= {f"pyth.{name}": member for name, member in vars(pyth).items()}
    for module in pyth.fft, pyth.linalg, pyth.signal.windows, pyth.sparse, pyth.special:
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return {
        name: member
        for name, member in found.items()
        if hasattr(member, "__code__") and not name.rpartition(".")[2].startswith(skipped)
    }


def distinct_functions(skipped=()):
    """Each of `public_functions` once, with one of its own names."""
    return {member: name.rpartition(".")[2] for name, member in public_functions(skipped).items()}


def attempt(function, *arguments, **keywords):
    """The call's result, or the exception that refused it. An internal error fails the test."""
    try:
        return function(*arguments, **keywords)
    except INTERNAL_ERRORS as error:
        raise AssertionError(f"internal error in {function}, given {arguments}") from error
    except Exception as error:
        return error.with_traceback(None)  # or a cycle would keep the arguments alive


def failed(outcome):
    return isinstance(outcome, Exception) or outcome is NotImplemented


@contextmanager
def suppress_format_error():
    """The readers turn most exceptions into FormatError, so look at the one behind it."""
    try:
        yield
    except pyth.FormatError as error:
        cause = error
        while cause := cause.__context__:
            if isinstance(cause, INTERNAL_ERRORS):
                raise AssertionError(f"an internal error was reported as: {error}") from cause
