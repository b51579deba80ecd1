"""The resources as clients see them, each built from its row in the store."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, ConfigDict, Field, computed_field

from segfill.errors import Problem
from segfill.services.named_models.review import LastRefit, Quality, Review
from segfill.services.named_models.schedules import Schedule
from segfill.services.named_models.webhooks import Delivery, Webhook
from segfill.store.schema import Status, now
from segfill.tables import ColumnInfo
from segfill_models import Spec


class Resource(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
    )


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Dataset(Resource):
    """One version of a table."""

    id: str = Field(validation_alias="dataset_id")
    name: str | None = Field(validation_alias=AliasPath("dataset", "name"))
    """As given, or else that of the file or the source. It need not be unique."""
    version: int = Field(validation_alias="number")
    """Counts from 1, and is also the `ETag`."""
    created_at: datetime
    """When this version was made."""
    id_column: str | None = Field(validation_alias=AliasPath("dataset", "id_column"))
    source: str | None = Field(validation_alias=AliasPath("dataset", "source"))
    """The source that each refit pulls from, if any."""
    rows: int
    columns: list[ColumnInfo]
    sheets: list[str] = Field([], validation_alias=AliasPath("origin", "sheets"))
    """Every sheet of a workbook. `notes` says which was read."""
    notes: list[str]
    """What was skipped, merged or assumed in reading the file."""


class Fit(Resource):
    """A job that fits a spec to one version of a dataset."""

    id: str
    status: Status
    progress: float
    """Share of the work that is done."""
    stage: str | None
    error: Problem | None
    """Why it failed."""
    dataset_id: str
    dataset_name: str | None
    dataset_version: int
    spec: Spec
    """With its defaults filled in, and columns spelled as the table spells them."""
    software: str
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    quality: Quality | None
    model: str | None = Field(validation_alias="model_name")
    """The model that this is a refit of."""
    review: Review | None
    """Whether a refit became current, and why."""
    delivery: Delivery | None
    """How a refit's webhook has fared."""


class WebhookTarget(Resource):
    """Where refits are announced."""

    url: str


class Model(Resource):
    """A dataset and a spec under a stable name, and the fit that answers for them."""

    name: str
    dataset_id: str
    spec: Spec
    keep: int
    schedule: Schedule | None
    next_run_at: datetime | None
    webhook: WebhookTarget | None
    created_at: datetime
    last_refit: LastRefit | None
    current_fit_id: str | None = Field(None, validation_alias=AliasPath("current", "fit_id"))
    current_since: datetime | None = Field(None, validation_alias=AliasPath("current", "since"))
    reason: str | None = Field(None, validation_alias=AliasPath("current", "reason"))
    """Why that fit is the current one."""
    pinned: bool = Field(False, validation_alias=AliasPath("current", "pinned"))
    fitted_at: datetime | None = Field(
        None, validation_alias=AliasPath("current", "fit", "finished_at")
    )

    @computed_field(description="How long ago the current fit was made.")  # type: ignore[prop-decorator]
    @property
    def age_seconds(self) -> int | None:
        return int((now() - self.fitted_at).total_seconds()) if self.fitted_at else None


class DefinedModel(Model):
    """A model, with the secret that signs its webhooks."""

    webhook: Webhook | None  # type: ignore[assignment]


class WriteBack(Resource):
    """A bulk-update file that was handed out."""

    id: int
    created_at: datetime
    fit_id: str
    rows: int
