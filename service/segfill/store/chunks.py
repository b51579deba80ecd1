"""Files in the database, cut into pieces so that no row nears a database's size limit."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.store.schema import ModelChunk, SharedChunk, VersionChunk, WorkbookChunk

Chunks = type[VersionChunk | WorkbookChunk | ModelChunk | SharedChunk]
_CHUNK_BYTES = 2**20


def put(session: Session, table: Chunks, content: bytes, **owner: object) -> None:
    for position, start in enumerate(range(0, len(content), _CHUNK_BYTES)):
        piece = content[start : start + _CHUNK_BYTES]
        session.execute(sa.insert(table), {**owner, "position": position, "data": piece})


def get(session: Session, table: Chunks, **owner: object) -> bytes:
    """The whole file, or nothing if its owner has been deleted."""
    pieces = session.execute(sa.select(table.position, table.data).filter_by(**owner))
    return b"".join(data for _, data in sorted(pieces))
