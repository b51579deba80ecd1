"""Narrowing a list by name and by date."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute


@dataclass(frozen=True)
class Search:
    name: str | None = None
    since: datetime | None = None
    before: datetime | None = None

    def conditions(
        self, made: InstrumentedAttribute[datetime], *names: InstrumentedAttribute[str | None]
    ) -> list[sa.ColumnElement[bool]]:
        """For rows made at a time and known by any of these names."""
        conditions = []
        if self.name:
            conditions.append(sa.or_(*(n.icontains(self.name, autoescape=True) for n in names)))
        if self.since:
            conditions.append(made >= self.since)
        if self.before:
            conditions.append(made < self.before)
        return conditions
