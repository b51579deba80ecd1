"""A file on its way out, in pieces, so that a large one is never held twice."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Literal

import polars as pl

Format = Literal["csv", "xlsx", "parquet", "json"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
_CELLS_PER_PIECE = 1_000_000
_BYTES_PER_PIECE = 2**20


@dataclass(frozen=True)
class Output:
    pieces: Iterator[bytes]
    media_type: str
    guarded: int = 0
    """How many cells got an apostrophe, so that no spreadsheet runs them."""
    notes: list[str] = field(default_factory=list)
    """How the file differs from the one that came in."""

    def __iter__(self) -> Iterator[bytes]:
        return self.pieces


def slices(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(max(1, _CELLS_PER_PIECE // max(1, frame.width)))


def through_file(write: Callable[[IO[bytes]], object]) -> Iterator[bytes]:
    """For formats that end in an index. The file is written at once, and any fault raised."""

    def pieces() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            while piece := file.read(_BYTES_PER_PIECE):
                yield piece

    next(written := pieces())
    return written
