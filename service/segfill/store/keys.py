"""API keys. Only a digest of each is stored."""

import hashlib
import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import NotFoundError
from segfill.store.schema import ApiKey, now


def digest(secret: str) -> str:
    """A fast hash is enough, since 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(session: Session, name: str, *, read_only: bool) -> str:
    secret = f"segfill_{secrets.token_urlsafe(32)}"
    session.add(ApiKey(name=name, digest=digest(secret), read_only=read_only))
    return secret


def list_all(session: Session) -> list[ApiKey]:
    return list(session.scalars(sa.select(ApiKey).order_by(ApiKey.id)))


def revoke(session: Session, key_id: str) -> None:
    key = session.get(ApiKey, key_id)
    if key is None:
        raise NotFoundError("key with the id", key_id)
    key.revoked_at = key.revoked_at or now()
