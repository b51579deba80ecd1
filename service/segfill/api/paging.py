"""One list envelope, and the cursors that continue it."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request

from segfill.api.resources import Resource
from segfill.errors import InvalidError
from segfill.store.listing import Search
from segfill.store.paging import Window

R = TypeVar("R", bound=Resource)

_MAX_LIMIT = 10_000
_CHECK_BYTES = 6


class Page(Resource, Generic[R]):
    """One page of a list."""

    items: list[R]
    next: str | None
    """Send it as `cursor` to get the next page. It is null on the last."""


def _check(listing: str, key: bytes) -> bytes:
    return hashlib.sha256(listing.encode() + key).digest()[:_CHECK_BYTES]


@dataclass(frozen=True)
class Pager:
    listing: str
    """The path and its filters. A cursor is good only for the listing that gave it."""
    window: Window

    def cursor(self, key: str | None) -> str | None:
        if key is None:
            return None
        token = _check(self.listing, key.encode()) + key.encode()
        return base64.urlsafe_b64encode(token).decode().rstrip("=")

    @property
    def positions(self) -> slice:
        """This page, of a list that never changes and so is paged by position."""
        start = int(self.window.after or 0)
        return slice(start, start + self.window.limit)

    def next_within(self, total: int) -> str | None:
        """The cursor that follows `positions`, in a list of so many items."""
        return self.cursor(str(self.positions.stop) if self.positions.stop < total else None)

    def page(self, shape: type[R], found: tuple[Sequence[object], str | None]) -> Page[R]:
        items = [shape.model_validate(row) for row in found[0]]
        return Page(items=items, next=self.cursor(found[1]))


def _key_in(cursor: str, listing: str) -> str:
    try:
        token = base64.urlsafe_b64decode(cursor + "==")
        if token[:_CHECK_BYTES] == _check(listing, key := token[_CHECK_BYTES:]):
            return key.decode()
    except ValueError:
        pass
    raise InvalidError("`cursor` must be the `next` of this same list, with the same filters.")


async def _pager(
    request: Request,
    limit: Annotated[
        int, Query(ge=1, description=f"Items in a page. More than {_MAX_LIMIT:,} gets that many.")
    ] = 100,
    cursor: Annotated[str | None, Query(description="The previous page's `next`.")] = None,
) -> Pager:
    query = sorted(request.query_params.multi_items())
    listing = repr([request.scope["path"], *(q for q in query if q[0] not in ("limit", "cursor"))])
    after = _key_in(cursor, listing) if cursor else None
    return Pager(listing, Window(min(limit, _MAX_LIMIT), after))


def _in_utc(moment: datetime | None) -> datetime | None:
    try:
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise InvalidError(f"{moment} is outside the calendar.") from None


async def _search(
    name: Annotated[str | None, Query(description="Only those whose name holds this.")] = None,
    since: Annotated[
        datetime | None, Query(description="Only those made from this date or time on, in UTC.")
    ] = None,
    before: Annotated[
        datetime | None, Query(description="Only those made before this date or time.")
    ] = None,
) -> Search:
    return Search(name, _in_utc(since), _in_utc(before))


PagerDep = Annotated[Pager, Depends(_pager)]
SearchDep = Annotated[Search, Depends(_search)]
