"""Datasets and their versions."""

import io
from dataclasses import dataclass
from typing import Self

import polars as pl
import polars.selectors as cs
import sqlalchemy as sa
from sqlalchemy.orm import Session

from segfill.errors import NotFoundError
from segfill.store import chunks
from segfill.store.listing import Search
from segfill.store.paging import Window, page
from segfill.store.schema import Dataset, Fit, Json, Version, VersionChunk, WorkbookChunk
from segfill.tables import Origin, Reading, Table

_LATEST = sa.select(Version).join(Dataset).where(Dataset.latest == Version.number)


@dataclass(frozen=True)
class PackedTable:
    """A table made ready to store, so that the slow part happens outside any transaction."""

    parquet: bytes
    rows: int
    columns: list[Json]
    reading: Json
    origin: Json
    notes: list[str]
    workbook: bytes

    @classmethod
    def of(cls, table: Table, notes: list[str], file: bytes = b"") -> Self:
        """The `file` that the table came from is kept if it is a workbook to hand back."""
        columns = [column.model_dump(mode="json") for column in table.describe()]
        reading = table.reading.model_dump(mode="json")
        origin = table.origin.model_dump(mode="json")
        table.cells.write_parquet(parquet := io.BytesIO(), compression="lz4", statistics=False)
        workbook = file if table.origin.placement else b""
        return cls(parquet.getvalue(), len(table.cells), columns, reading, origin, notes, workbook)


def _key(version: Version) -> dict[str, object]:
    return {"dataset_id": version.dataset_id, "number": version.number}


def add_version(session: Session, dataset: Dataset, table: PackedTable) -> Version:
    dataset.latest += 1
    version = Version(
        dataset=dataset,
        number=dataset.latest,
        rows=table.rows,
        columns=table.columns,
        reading=table.reading,
        origin=table.origin,
        notes=table.notes,
    )
    session.add(version)
    session.flush()
    chunks.put(session, VersionChunk, table.parquet, **_key(version))
    chunks.put(session, WorkbookChunk, table.workbook, **_key(version))
    return version


def locked(session: Session, dataset_id: str) -> Dataset:
    """The dataset, which nobody else may change until the transaction ends."""
    dataset = session.get(Dataset, dataset_id, with_for_update={"key_share": True})
    if dataset is None:
        raise NotFoundError("dataset", dataset_id)
    return dataset


def latest(session: Session, dataset_id: str) -> Version:
    version = session.scalar(_LATEST.where(Version.dataset_id == dataset_id))
    if version is None:
        raise NotFoundError("dataset", dataset_id)
    return version


def used_by(session: Session, fit: Fit) -> Version:
    version = session.get(Version, (fit.dataset_id, fit.dataset_version))
    if version is None:
        raise NotFoundError("fit", fit.id)
    return version


def load_version(session: Session, version: Version, columns: list[str] | None = None) -> Table:
    parquet = chunks.get(session, VersionChunk, **_key(version))
    if not parquet:
        raise NotFoundError("version of dataset", version.dataset_id)
    # By position, since Polars would take a name such as `*` for a pattern.
    names = version.column_names
    positions = None if columns is None else sorted(map(names.index, set(columns)))
    cells = pl.read_parquet(parquet, columns=positions)
    cells = cells.cast({cs.categorical(): pl.String})  # 0.1.0 stored repeated text this way.
    return Table(
        cells, Reading.model_validate(version.reading), Origin.model_validate(version.origin)
    )


def load_workbook(session: Session, version: Version) -> bytes | None:
    return chunks.get(session, WorkbookChunk, **_key(version)) or None


def forget_workbooks(session: Session, dataset_id: str) -> None:
    session.execute(sa.delete(WorkbookChunk).filter_by(dataset_id=dataset_id))
    for version in all_versions(session, dataset_id):
        version.origin = version.origin | {"placement": None}


def stored_bytes(session: Session, version: Version) -> int:
    sizes = (sa.func.sum(sa.func.length(table.data)) for table in (VersionChunk, WorkbookChunk))
    return sum(session.scalar(sa.select(size).filter_by(**_key(version))) or 0 for size in sizes)


def list_latest(
    session: Session, window: Window, search: Search
) -> tuple[list[Version], str | None]:
    query = _LATEST.where(*search.conditions(Version.created_at, Dataset.name))
    return page(session, query, Version.dataset_id, window)


def list_versions(
    session: Session, dataset_id: str, window: Window
) -> tuple[list[Version], str | None]:
    latest(session, dataset_id)
    query = sa.select(Version).where(Version.dataset_id == dataset_id)
    return page(session, query, Version.number, window)


def delete(session: Session, dataset_id: str) -> None:
    session.execute(sa.delete(Fit).where(Fit.dataset_id == dataset_id))
    session.execute(sa.delete(Dataset).where(Dataset.id == dataset_id))


def all_versions(session: Session, dataset_id: str) -> list[Version]:
    """Oldest first."""
    query = sa.select(Version).filter_by(dataset_id=dataset_id).order_by(Version.number)
    return list(session.scalars(query))


def fits_of(session: Session, dataset_id: str, numbers: list[int]) -> list[str]:
    query = sa.select(Fit.id).where(Fit.dataset_id == dataset_id, Fit.dataset_version.in_(numbers))
    return list(session.scalars(query.order_by(Fit.id)))


def delete_versions(session: Session, dataset_id: str, numbers: list[int]) -> None:
    query = sa.delete(Version).where(Version.dataset_id == dataset_id, Version.number.in_(numbers))
    session.execute(query)


def delete_unused_versions(session: Session, dataset_id: str, up_to: int) -> None:
    """Deletes the superseded versions, up to a number, that no fit refers to."""
    newest = sa.select(Dataset.latest).where(Dataset.id == dataset_id).scalar_subquery()
    used = sa.select(Fit.dataset_version).where(Fit.dataset_id == dataset_id)
    session.execute(
        sa.delete(Version).where(
            Version.dataset_id == dataset_id,
            Version.number <= up_to,
            Version.number < newest,
            Version.number.not_in(used),
        )
    )
