"""Rust libraries, such as Polars, report a panic with an exception that is not an `Exception`."""

import contextlib
from collections.abc import Iterator


class PanicError(RuntimeError):
    """A panic, without its message, which may quote a cell."""


@contextlib.contextmanager
def panics_as_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Each library has its own class of this name, and not all of them export it.
        if type(error).__name__ != "PanicException":
            raise
        raise PanicError().with_traceback(error.__traceback__) from None
