"""Carries an exception out of a worker. The exception itself may not survive pickling."""

from __future__ import annotations

import pickle
import traceback
from contextlib import suppress


class _Verbatim(str):
    """`KeyError` shows its argument's repr, which would put a traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


class Failure:
    def __init__(self, error: BaseException, worker_id: int) -> None:
        trace = "".join(traceback.format_exception(error))
        self.message = f"{type(error).__name__} in DataLoader worker {worker_id}:\n{trace}"
        self.classes: list[bytes] = []  # its own and its bases, as far as they can be named
        # Raised in the caller, the others would end its loop or its process without a word.
        if isinstance(error, Exception) and not isinstance(error, StopIteration):
            for cls in type(error).__mro__:
                if issubclass(cls, Exception) and cls is not Exception:
                    with suppress(pickle.PicklingError, AttributeError):
                        self.classes.append(pickle.dumps(cls))

    def exception(self) -> Exception:
        """One of the nearest class that can show the message."""
        message = _Verbatim(self.message)
        for pickled in self.classes:
            for calls_init in True, False:  # which may want other arguments
                with suppress(Exception):
                    cls = pickle.loads(pickled)
                    error: Exception = cls(message) if calls_init else cls.__new__(cls, message)
                    if message in str(error):
                        return error
        return RuntimeError(self.message)
