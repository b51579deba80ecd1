"""About how much memory a request will take, before any of it is taken.

The factors are rough: `python -m benchmarks.traffic` shows the peak that they lead to.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from sqlalchemy.orm import Session

from segfill.errors import NotFoundError
from segfill.services.context import Context
from segfill.store import datasets, fits, models, spot_checks
from segfill.store.schema import Json, Version

_PER_BYTE = 10
_PER_PACKED_BYTE = 100
_PER_CELL = 32
_PER_STORED_BYTE = 8
_PER_PROBABILITY = 32
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")  # gzip, zip, Parquet, xls


@dataclass(frozen=True)
class Arrival:
    """A file that has yet to be read."""

    size: int = 0
    rows: int = 0
    is_packed: bool = False
    """If so, its size says little about what it holds."""

    @classmethod
    def of(cls, head: bytes, size: int) -> Self:
        rows_in_head = max(head.count(b"\n"), head.count(b"\r"), head.count(b"{"))
        return cls(size, rows_in_head * size // max(len(head), 1), head.startswith(_PACKED))


def _subject(session: Session, names: Mapping[str, str]) -> tuple[Version | None, Json]:
    """The table that a request is about, and the spec if it is about a fit or a model."""
    with contextlib.suppress(NotFoundError):  # The route will say so.
        if "dataset_id" in names:
            return datasets.latest(session, names["dataset_id"]), {}
        if "fit_id" in names:
            fit = fits.get(session, names["fit_id"])
            return datasets.used_by(session, fit), fit.spec
        if "check_id" in names:
            check = spot_checks.get(session, names["check_id"])
            return datasets.latest(session, check.dataset_id), {}
        if "name" in names:
            model = models.get(session, names["name"])
            return datasets.latest(session, model.dataset_id), model.spec
    return None, {}


def footprint(context: Context, names: Mapping[str, str], arrival: Arrival) -> int:
    """`names` may hold a `dataset_id`, a `fit_id`, a `check_id` or a model's `name`."""
    reading = arrival.size * (_PER_PACKED_BYTE if arrival.is_packed else _PER_BYTE)
    with context.database.read() as session:
        version, spec = _subject(session, names)
        if version is None:
            return reading
        stored = datasets.stored_bytes(session, version)
    segments: int = sum(c["distinct"] for c in version.columns if c["name"] == spec.get("segment"))
    if spec and arrival.size:  # The file's rows are scored, and the stored table is left alone.
        return reading + arrival.rows * segments * _PER_PROBABILITY
    row = len(version.columns) * _PER_CELL + segments * _PER_PROBABILITY
    return reading + stored * _PER_STORED_BYTE + version.rows * row
