"""Which workers are alive."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.store.schema import Heartbeat

_NOW = sa.extract("epoch", sa.func.now())
_CLOCK_STEP = 1  # SQLite's clock counts whole seconds.


def beat(session: Session, worker_id: str) -> None:
    session.merge(Heartbeat(worker_id=worker_id, seen_at=_NOW))


def registered(session: Session) -> set[str]:
    return set(session.scalars(sa.select(Heartbeat.worker_id)))


def _silent_for(seconds: float) -> sa.ColumnElement[bool]:
    return Heartbeat.seen_at <= _NOW - (seconds + _CLOCK_STEP)


def count_live(session: Session, dead_after: float) -> int:
    return session.scalar(sa.select(sa.func.count()).where(~_silent_for(dead_after))) or 0


def remove(session: Session, worker_id: str) -> None:
    session.execute(sa.delete(Heartbeat).filter_by(worker_id=worker_id))


def remove_silent(session: Session, dead_after: float) -> None:
    session.execute(sa.delete(Heartbeat).where(_silent_for(dead_after)))
