"""What a server answers. Fields that are not named here are kept as attributes too."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from segfill.errors import Problem
from segfill.tables import ColumnInfo
from segfill_models import Spec


class Resource(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Dataset(Resource):
    id: str
    name: str | None
    version: int
    created_at: datetime
    id_column: str | None
    rows: int
    columns: list[ColumnInfo]
    notes: list[str]


class Fit(Resource):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    stage: str | None
    error: Problem | None
    dataset_id: str
    dataset_name: str | None
    dataset_version: int
    spec: Spec
    created_at: datetime
    finished_at: datetime | None
    model: str | None
    review: dict[str, Any] | None


class ModelState(Resource):
    name: str
    dataset_id: str
    spec: Spec
    current_fit_id: str | None
    reason: str | None
    pinned: bool
    next_run_at: datetime | None


class SpotCheckProgress(Resource):
    id: str
    segments: list[str]
    new_segments: list[str]
    rows: int
    answered: int
    cannot_tell: int
    skipped: int


class SpotCheckItem(Resource):
    row: int
    id: str | None
    record: dict[str, str | None] | None
    answered: bool
    label: str | None


class SpotCheck(SpotCheckProgress):
    items: list[SpotCheckItem]


class WriteBack(Resource):
    id: int
    created_at: datetime
    rows: int
