"""The tables. A change here needs a migration; a test compares the two."""

import secrets
import time
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy import ForeignKey
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    column_property,
    declared_attr,
    mapped_column,
    relationship,
)

Json = dict[str, Any]
ID_PATTERN = r"^[0-9A-Za-z_-]{1,64}$"


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """Ids sort by age, so that a list can page by id alone."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


class Instant(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite alone would forget the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {
        str: sa.Text,
        float: sa.Double,
        datetime: Instant,
        Json: sa.JSON(none_as_null=True),
        list[Json]: sa.JSON,
        list[str]: sa.JSON,
    }


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    name: Mapped[str | None]
    latest: Mapped[int]
    id_column: Mapped[str | None]
    source: Mapped[str | None]


class Version(Base):
    """An immutable state of a dataset."""

    __tablename__ = "versions"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey(Dataset.id, ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    rows: Mapped[int]
    columns: Mapped[list[Json]]
    reading: Mapped[Json]
    origin: Mapped[Json] = mapped_column(server_default="{}")
    notes: Mapped[list[str]]

    dataset: Mapped[Dataset] = relationship(lazy="joined", innerjoin=True)

    @property
    def column_names(self) -> list[str]:
        return [column["name"] for column in self.columns]


class _ChunkOfVersion(Base):
    __abstract__ = True

    @declared_attr.directive
    @classmethod
    def __table_args__(cls) -> tuple[sa.ForeignKeyConstraint]:
        key = [Version.dataset_id, Version.number]
        return (sa.ForeignKeyConstraint(["dataset_id", "number"], key, ondelete="CASCADE"),)

    dataset_id: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class VersionChunk(_ChunkOfVersion):
    """A piece of the Parquet file that holds a version's cells as they were typed."""

    __tablename__ = "version_chunks"


class WorkbookChunk(_ChunkOfVersion):
    """A piece of the workbook that a version was read from."""

    __tablename__ = "workbook_chunks"


class NamedModel(Base):
    """A dataset and a spec under a stable name."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    dataset_id: Mapped[str] = mapped_column(ForeignKey(Dataset.id))
    spec: Mapped[Json]
    keep: Mapped[int]
    schedule: Mapped[Json | None]
    next_run_at: Mapped[datetime | None]
    webhook: Mapped[Json | None]
    refits_made: Mapped[int] = mapped_column(default=0)
    unchanged_at: Mapped[datetime | None]
    """When a refit last found that it would only repeat one that had succeeded."""
    last_refit: Mapped[Json | None]

    current: Mapped["CurrentFit | None"] = relationship(lazy="joined", passive_deletes="all")


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Fit(Base):
    __tablename__ = "fits"
    __table_args__ = (
        sa.ForeignKeyConstraint(
            ["dataset_id", "dataset_version"], [Version.dataset_id, Version.number]
        ),
        sa.Index("ix_fits_version", "dataset_id", "dataset_version"),
        sa.UniqueConstraint("model_name", "refit_number"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None] = mapped_column(index=True)

    dataset_id: Mapped[str] = mapped_column()
    dataset_name: Mapped[str | None] = column_property(
        sa.select(Dataset.name)
        .where(Dataset.id == dataset_id)
        .correlate_except(Dataset)
        .scalar_subquery(),
        expire_on_flush=False,
    )
    dataset_version: Mapped[int]
    last_page: Mapped[int] = mapped_column(default=0)
    """The ledger up to this page says which labels in the fit's table are guesses."""
    last_answer: Mapped[int] = mapped_column(default=0, server_default="0")
    """Answers to spot checks up to this one count as labels in the fit's table."""
    kind: Mapped[str]
    spec: Mapped[Json]
    software: Mapped[str]

    status: Mapped[str] = mapped_column(default=Status.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    error: Mapped[Json | None]
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[str | None]
    """Names the one attempt that may still store a result."""

    model_name: Mapped[str | None] = mapped_column(ForeignKey(NamedModel.name, ondelete="CASCADE"))
    refit_number: Mapped[int | None]
    quality: Mapped[Json | None]
    review: Mapped[Json | None]
    delivery: Mapped[Json | None]


class CurrentFit(Base):
    """The fit that answers for a model."""

    __tablename__ = "current_fits"

    model_name: Mapped[str] = mapped_column(
        ForeignKey(NamedModel.name, ondelete="CASCADE"), primary_key=True
    )
    fit_id: Mapped[str] = mapped_column(ForeignKey(Fit.id))
    since: Mapped[datetime]
    reason: Mapped[str]
    pinned: Mapped[bool]
    outranks: Mapped[int]
    """Refits up to this number are older than the choice, and cannot displace it."""
    recent: Mapped[list[Json]] = mapped_column(server_default="[]")
    """The quality of the refits that led up to it, which later ones must match too."""

    fit: Mapped[Fit] = relationship(lazy="joined")


class Report(Base):
    """A fit's summary, evaluation or changes, as the JSON that the API serves."""

    __tablename__ = "reports"

    fit_id: Mapped[str] = mapped_column(ForeignKey(Fit.id, ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    document: Mapped[str]


class ModelChunk(Base):
    """A piece of a fitted model, as `segfill_models.save` wrote it."""

    __tablename__ = "model_chunks"

    fit_id: Mapped[str] = mapped_column(ForeignKey(Fit.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class SharedChunk(Base):
    """A piece of a sentence encoder's file, kept once for all the models that use it."""

    __tablename__ = "shared_chunks"

    name: Mapped[str] = mapped_column(primary_key=True)
    """Holds the file's digest."""
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ImputationChunk(Base):
    """A run of imputed records. The view `imputations` unfolds `records` for plain SQL."""

    __tablename__ = "imputation_chunks"

    fit_id: Mapped[str] = mapped_column(ForeignKey(Fit.id, ondelete="CASCADE"), primary_key=True)
    start: Mapped[int] = mapped_column(primary_key=True)
    stop: Mapped[int]
    packed: Mapped[bytes]
    records: Mapped[str]


class PageKind(StrEnum):
    WRITE_BACK = "write_back"
    SEEN = "seen"
    """What the cells held when a refit was promoted."""
    CONFIRMED = "confirmed"
    """Labels that a person has checked."""
    SEALED = "sealed"
    """A whole ledger whose dataset is gone, with a digest for each id."""
    INHERITED = "inherited"
    """A whole ledger that was kept for another dataset, or under another column's name."""


class LedgerPage(Base):
    """Entries that were added to the ledger of one label column at one time."""

    __tablename__ = "ledger_pages"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    kind: Mapped[str] = mapped_column(server_default=PageKind.WRITE_BACK)
    model_name: Mapped[str | None] = mapped_column(ForeignKey(NamedModel.name, ondelete="SET NULL"))
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id, ondelete="SET NULL"))
    fit_id: Mapped[str | None]
    id_column: Mapped[str]
    label_column: Mapped[str]
    rows: Mapped[int]
    """How many of the entries went out in a file."""
    layout: Mapped[Json | None]
    """How that file is spelled."""
    entries: Mapped[bytes] = mapped_column(deferred=True)
    """Parquet, with some of the columns of `segfill_models.columns.ledger.ENTRY`."""


class SpotCheck(Base):
    """Blank rows of a dataset, drawn at random for a person to label."""

    __tablename__ = "spot_checks"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    dataset_id: Mapped[str] = mapped_column(ForeignKey(Dataset.id, ondelete="CASCADE"), index=True)
    dataset_version: Mapped[int]
    fit_id: Mapped[str]
    label_column: Mapped[str]
    segments: Mapped[list[str]]
    row_key: Mapped[Json]
    items: Mapped[list[Json]]
    """The rows to ask about: `position` in the order, `key`, `row`, `id` and `top`."""
    draw_order: Mapped[bytes] = mapped_column(deferred=True)
    """Parquet, with the `key` and `size` of every row that could have been drawn."""

    answers: Mapped[list["Answer"]] = relationship(lazy="selectin", order_by="Answer.id")

    def labels(self, up_to: int | None = None) -> dict[int, str | None]:
        """The newest answer at each position, as of one answer or of now."""
        return {a.position: a.label for a in self.answers if up_to is None or a.id <= up_to}


class Answer(Base):
    """A person's label for a row of a spot check. A null label means "cannot tell"."""

    __tablename__ = "answers"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    spot_check_id: Mapped[str] = mapped_column(
        ForeignKey(SpotCheck.id, ondelete="CASCADE"), index=True
    )
    position: Mapped[int]
    label: Mapped[str | None]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"

    digest: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    request_digest: Mapped[str]
    outcome: Mapped[str]
    """The id of what the first request made."""


class ApiKey(Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    created_at: Mapped[datetime] = mapped_column(default=now)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    read_only: Mapped[bool]
    revoked_at: Mapped[datetime | None]


class Heartbeat(Base):
    __tablename__ = "heartbeats"

    worker_id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
    """Seconds since 1970 by the database's clock, the one clock that all machines share."""
