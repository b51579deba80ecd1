"""Lets work in a thread notice that whoever asked for it has gone."""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar

_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class AbandonedError(Exception):
    """Nobody is waiting for the result."""


@contextlib.contextmanager
def abandonable() -> Iterator[threading.Event]:
    """Work that starts within stops at its next check once this event is set."""
    token = _ABANDONED.set(abandoned := threading.Event())
    try:
        yield abandoned
    finally:
        _ABANDONED.reset(token)


def stop_if_abandoned() -> None:
    if (abandoned := _ABANDONED.get()) and abandoned.is_set():
        raise AbandonedError
