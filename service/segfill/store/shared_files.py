"""Sentence encoders' files. They hold nothing of a user's, never change and are never deleted."""

import threading
from collections.abc import Mapping

from cachetools import LRUCache, cached
from sqlalchemy.orm import Session

from segfill.store import chunks
from segfill.store.database import lock
from segfill.store.schema import SharedChunk


def add(session: Session, files: Mapping[str, bytes]) -> None:
    for name in sorted(files):
        lock(session, name)
        if session.get(SharedChunk, (name, 0)) is None:
            chunks.put(session, SharedChunk, files[name], name=name)


@cached(LRUCache(4), key=lambda session, name: name, lock=threading.Lock())
def get(session: Session, name: str) -> bytes:
    """Every model in a process gets the same copy."""
    return chunks.get(session, SharedChunk, name=name)
