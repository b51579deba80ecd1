"""The files that a result is written to."""

import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path

from segfill.tables import MEDIA_TYPES, Format, TableError

FORMATS: dict[str, Format] = {f".{format}": format for format in MEDIA_TYPES}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise TableError(f"{path} must end in one of {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def check_output(path: Path, inputs: Sequence[object]) -> None:
    """Refuses what would fail, or destroy one of the inputs that are files."""
    files = [given for given in inputs if isinstance(given, Path) and given.exists()]
    if path.exists() and any(map(path.samefile, files)):
        raise TableError(f"{path} is an input, and is never overwritten. Choose another name.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise TableError(f"{path} must name a file in a folder that can be written to.")


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """A failure midway leaves an earlier file of that name as it was."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
