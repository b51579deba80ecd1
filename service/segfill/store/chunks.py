"""Files in the database, cut into pieces so that no row nears a database's size limit."""

import io
from collections.abc import Callable, Iterable
from typing import IO, Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.store.schema import ModelChunk, VersionChunk

Chunks = type[VersionChunk] | type[ModelChunk]
_CHUNK_BYTES = 2**20


def cut(content: bytes | memoryview) -> list[bytes]:
    starts = range(0, len(content), _CHUNK_BYTES)
    return [bytes(content[start : start + _CHUNK_BYTES]) for start in starts]


class _Cutter(io.RawIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self.pieces += cut(content)
        return len(content)


def written_by(write: Callable[[IO[bytes]], object]) -> list[bytes]:
    """The pieces of a file, cut as it is written, which spares growing one large buffer."""
    cutter = _Cutter()
    with io.BufferedWriter(cutter, _CHUNK_BYTES) as file:
        write(file)
    return cutter.pieces


def put(session: Session, table: Chunks, pieces: Iterable[bytes], **owner: object) -> None:
    for position, piece in enumerate(pieces):
        session.execute(sa.insert(table), {**owner, "position": position, "data": piece})


def get(session: Session, table: Chunks, **owner: object) -> bytes:
    """The whole file, or nothing if its owner has been deleted."""
    pieces = session.execute(sa.select(table.position, table.data).filter_by(**owner))
    return b"".join(data for _, data in sorted(pieces))
