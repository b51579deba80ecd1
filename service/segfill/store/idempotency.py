"""Remembers what a request made, so that a retry gets the same thing."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import InvalidError
from segfill.store import schema
from segfill.store.database import lock
from segfill.store.schema import now

LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class IdempotencyKey:
    """An `Idempotency-Key`, scoped to its client, and the request that it came with."""

    digest: str
    request_digest: str

    @classmethod
    def of(cls, client: str, key: str, request: str) -> Self:
        return cls(*(hashlib.sha256(t.encode()).hexdigest() for t in (f"{client} {key}", request)))


def recall(session: Session, key: IdempotencyKey | None) -> str | None:
    """What the first request made. Within a write, it also makes concurrent repeats wait."""
    if key is None:
        return None
    lock(session, key.digest)
    first = session.get(schema.IdempotencyKey, key.digest)
    if first is None or first.created_at < now() - LIFETIME:
        return None
    if first.request_digest != key.request_digest:
        raise InvalidError("This Idempotency-Key came with a different request. Use a new key.")
    return first.outcome


def remember(session: Session, key: IdempotencyKey | None, outcome: str) -> None:
    if key is not None:
        session.merge(schema.IdempotencyKey(**vars(key), outcome=outcome, created_at=now()))


def forget_expired(session: Session) -> None:
    expired = schema.IdempotencyKey.created_at < now() - LIFETIME
    session.execute(sa.delete(schema.IdempotencyKey).where(expired))
