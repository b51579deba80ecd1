"""Keyset paging, which costs the same for the last page as for the first."""

from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

T = TypeVar("T")


@dataclass(frozen=True)
class Window:
    limit: int
    after: str | None = None


def page(
    session: Session,
    query: sa.Select[T],
    key: InstrumentedAttribute[Any],
    window: Window,
    *,
    descending: bool = True,
) -> tuple[list[T], str | None]:
    """One page, and the key to continue after if more follow."""
    if window.after is not None:
        after = int(window.after) if isinstance(key.type, sa.Integer) else window.after
        query = query.where(key < after if descending else key > after)
    query = query.order_by(key.desc() if descending else key).limit(window.limit + 1)
    found = session.execute(query.add_columns(key)).all()
    last = str(found[window.limit - 1][1]) if len(found) > window.limit else None
    return [row[0] for row in found[: window.limit]], last
