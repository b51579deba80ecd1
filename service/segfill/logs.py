"""Logs as JSON lines on standard error, tagged with the request or fit that they belong to."""

import contextlib
import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

_TAGS: ContextVar[Mapping[str, str]] = ContextVar("log_tags", default=MappingProxyType({}))
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


@contextlib.contextmanager
def tagged(**tags: str) -> Iterator[None]:
    token = _TAGS.set({**_TAGS.get(), **tags})
    try:
        yield
    finally:
        _TAGS.reset(token)


def _origin(error: BaseException) -> str | None:
    """The innermost line of segfill that the error passed through."""
    places = [
        f"{frame.f_globals.get('__name__')}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return next((place for place in reversed(places) if place.startswith("segfill")), None)


class JsonFormatter(logging.Formatter):
    """Gives an exception's type and origin only, since its text may quote cells or passwords."""

    def format(self, record: logging.LogRecord) -> str:
        # Some libraries paste a traceback into the message itself.
        message = record.getMessage().partition("Traceback (most")[0].partition("\n")[0]
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": message,
            **_TAGS.get(),
        }
        if record.name.startswith("segfill"):
            line |= {k: v for k, v in vars(record).items() if k not in _STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": type(error).__name__, "origin": _origin(error)}
        return json.dumps(line, default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("segfill").setLevel(level.upper())
    # DBOS adds a plain-text handler of its own unless it finds one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
