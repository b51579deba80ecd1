"""Progress for someone who is watching, in a terminal or a notebook."""

import contextlib
import sys
from collections.abc import Iterator

from segfill_models.base import Progress

_WIDTH = 60


def _show(line: str) -> None:
    print(f"\r{line:{_WIDTH}}\r", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def reporting(progress: Progress | None) -> Iterator[Progress]:
    """The caller's own function, or else one line that is cleared at the end."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    if progress or not is_watched:
        yield progress or (lambda done, stage: None)
        return
    try:
        yield lambda done, stage: _show(f"segfill: {done:4.0%} {stage}")
    finally:
        _show("")
