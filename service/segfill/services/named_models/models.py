"""Defining and deleting named models."""

from pydantic import BaseModel, ConfigDict, Field

from segfill.services.context import Context
from segfill.services.data.frames import FitInput
from segfill.services.named_models import webhooks
from segfill.services.named_models.schedules import Schedule
from segfill.services.named_models.webhooks import Webhook
from segfill.store import ledger, models
from segfill.store.schema import ID_PATTERN, Json, NamedModel, now
from segfill_models import Spec


class ModelDefinition(BaseModel):
    """What a model fits, when, and whom it tells."""

    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_extra={
            "examples": [
                {
                    "dataset_id": "0665d1c1a2b3c48f0e1d2c3b",
                    "spec": {"kind": "segment", "segment": "Industry", "id_column": "Id"},
                    "schedule": {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"},
                }
            ]
        },
    )

    dataset_id: str = Field(pattern=ID_PATTERN)
    spec: Spec
    schedule: Schedule | None = None
    webhook: Webhook | None = None
    keep: int = Field(30, ge=1, le=1000)
    """How many promoted refits to keep, and how many others, besides the current fit."""


def _with_secret(webhook: Webhook | None, before: Json | None) -> Json | None:
    if webhook is None:
        return None
    kept = before["secret"] if before and before["url"] == webhook.url else None
    return {"url": webhook.url, "secret": webhook.secret or kept or webhooks.new_secret()}


def define(context: Context, name: str, definition: ModelDefinition) -> tuple[NamedModel, bool]:
    """Creates or replaces the definition, and says whether the model is new. Fits stay."""
    if definition.webhook:
        webhooks.check_allowed(definition.webhook.url, context.settings)
    given = FitInput.latest(context, definition.dataset_id, definition.spec, name)
    given.check(context)
    schedule = definition.schedule
    with context.database.write() as session:
        models.lock_name(session, name)
        before = session.get(NamedModel, name)
        if before and before.dataset_id != definition.dataset_id:
            ledger.take_along(session, before)
        model = before or NamedModel(name=name, current=None, next_run_at=None)
        model.dataset_id, model.keep = definition.dataset_id, definition.keep
        model.spec = given.spec.model_dump(mode="json")
        model.webhook = _with_secret(definition.webhook, model.webhook)
        stored = schedule.model_dump() if schedule else None
        if stored != model.schedule:
            model.next_run_at = schedule.next_after(now()) if schedule else None
        model.schedule = stored
        session.add(model)
    return model, before is None


def delete(context: Context, name: str) -> None:
    with context.database.erase() as session:
        ledger.leave_behind(session, models.locked(session, name))
        models.delete(session, name)
