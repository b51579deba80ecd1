"""Spot checks: blank rows for a person to label, and the answers."""

from datetime import datetime
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Path, Query, Response
from pydantic import ConfigDict, Field, StringConstraints

from segfill.api.admission import HEAVY
from segfill.api.paging import Page, PagerDep
from segfill.api.parameters import ContextDep, FitId, IdempotencyKeyDep, ModelName
from segfill.api.resources import RequestBody, Resource
from segfill.api.routes.probabilities import Candidate
from segfill.services.context import Context
from segfill.services.fitting import spot_checks
from segfill.services.fitting.results import FitOnTable
from segfill.store import schema
from segfill.store import spot_checks as stored
from segfill.store.idempotency import IdempotencyKey
from segfill_models.base import Estimate
from segfill_models.columns.spelling import fold
from segfill_models.segment.evaluation.precision import wilson_lower

router = APIRouter(prefix="/v1", tags=["spot checks"])

_MOST_ROWS = 2000
CheckId = Annotated[str, Path(description="The spot check's id.")]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")
]


class SpotCheckRequest(RequestBody):
    """How many blank rows to draw, and how."""

    rows: int = Field(200, ge=1, le=_MOST_ROWS)
    """Fewer are drawn if fewer are blank."""
    favour: str | None = Field(None, examples=["Amount"])
    """A column of amounts. Large and unsure rows are drawn more often, which narrows its totals."""


class Answer(RequestBody):
    """One row's label."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    row: int
    """The item's `row`."""
    label: Label | None
    """A segment, known or new. Null or blank means "cannot tell"."""


class Answers(RequestBody):
    """Any of a spot check's rows. A second answer for a row replaces the first."""

    answers: list[Answer] = Field(
        min_length=1, max_length=_MOST_ROWS, examples=[[{"row": 17, "label": "Retail"}]]
    )


def _agreement(asked: list[schema.Json], labels: dict[int, str | None]) -> Estimate:
    agreed = sum(
        fold(labels.get(item["position"]) or "") == fold(item["top"][0]["segment"])
        for item in asked
    )
    share = agreed / max(len(asked), 1)
    right, wrong = wilson_lower(np.array([share, 1 - share]), np.array(len(asked)))
    return Estimate(estimate=share, lower=right, upper=1 - wrong)


class SpotCheckProgress(Resource):
    """How far a spot check has come."""

    id: str
    created_at: datetime
    fit_id: str
    """The fit whose guesses are in `top`. The answers count in every later fit of the column."""
    dataset_id: str
    dataset_version: int
    """The version whose rows `row` counts."""
    column: str
    segments: list[str]
    new_segments: list[str]
    """Answers that name none of `segments`. Check their spelling."""
    rows: int
    answered: int
    """Rows that were given a label."""
    cannot_tell: int
    skipped: int
    """Unanswered rows that come before an answer. Like `cannot_tell`, they count as wrong."""
    agreement: Estimate
    """The share of the rows so far whose answer was the fit's guess, between one-sided 95% bounds.
    It stands for all blank rows unless the draw favoured some."""

    @classmethod
    def of(cls, check: schema.SpotCheck, **more: object) -> Self:
        labels, known = check.labels(), set(map(fold, check.segments))
        named = [label for label in labels.values() if label is not None]
        last = max(labels, default=-1)
        asked = [item for item in check.items if item["position"] <= last]
        return cls(
            id=check.id,
            created_at=check.created_at,
            fit_id=check.fit_id,
            dataset_id=check.dataset_id,
            dataset_version=check.dataset_version,
            column=check.label_column,
            segments=check.segments,
            new_segments=sorted({label for label in named if fold(label) not in known}),
            rows=len(check.items),
            answered=len(named),
            cannot_tell=len(labels) - len(named),
            skipped=len(asked) - len(labels),
            agreement=_agreement(asked, labels),
            **more,
        )


class SpotCheckItem(Resource):
    """A row to label."""

    row: int
    id: str | None
    record: dict[str, str | None] | None
    """Its other cells in the dataset's latest version. Null if the row is no longer there."""
    top: list[Candidate]
    answered: bool
    label: str | None
    """The answer, unless it was "cannot tell"."""


class SpotCheck(SpotCheckProgress):
    """Rows to label from the top. It is valid to stop after any of them."""

    items: list[SpotCheckItem]


def _with_items(context: Context, check: schema.SpotCheck) -> SpotCheck:
    labels = check.labels()
    items = [
        SpotCheckItem(
            row=item["row"],
            id=item["id"],
            record=record,
            top=item["top"],
            answered=item["position"] in labels,
            label=labels.get(item["position"]),
        )
        for item, record in zip(check.items, spot_checks.records(context, check), strict=True)
    ]
    return SpotCheck.of(check, items=items)


def _create(
    applied: FitOnTable,
    request: SpotCheckRequest | None,
    key: IdempotencyKey | None,
    response: Response,
) -> SpotCheck:
    request = request or SpotCheckRequest()
    check = spot_checks.create(applied, request.rows, request.favour, key)
    response.headers["Location"] = f"/v1/spot-checks/{check.id}"
    return _with_items(applied.context, check)


@router.post("/fits/{fit_id}/spot-checks", status_code=201, dependencies=[HEAVY])
def create_spot_check(
    context: ContextDep,
    fit_id: FitId,
    key: IdempotencyKeyDep,
    response: Response,
    request: SpotCheckRequest | None = None,
) -> SpotCheck:
    """Draw blank rows of the fit's table at random, for a person to label."""
    return _create(FitOnTable.to_own_table(context, fit_id), request, key, response)


@router.post("/models/{name}/spot-checks", status_code=201, dependencies=[HEAVY])
def create_latest_spot_check(
    context: ContextDep,
    name: ModelName,
    key: IdempotencyKeyDep,
    response: Response,
    request: SpotCheckRequest | None = None,
) -> SpotCheck:
    """Draw blank rows of the dataset's latest version at random, for a person to label."""
    return _create(FitOnTable.to_latest(context, name), request, key, response)


@router.get("/spot-checks")
def list_spot_checks(
    context: ContextDep,
    pager: PagerDep,
    dataset_id: Annotated[str | None, Query(description="Only checks of this dataset.")] = None,
) -> Page[SpotCheckProgress]:
    """Newest first."""
    with context.database.read() as session:
        checks, last = stored.list_matching(session, pager.window, dataset_id)
    return Page(items=list(map(SpotCheckProgress.of, checks)), next=pager.cursor(last))


@router.get("/spot-checks/{check_id}", dependencies=[HEAVY])
def get_spot_check(context: ContextDep, check_id: CheckId) -> SpotCheck:
    """Its progress, and its rows with their answers so far."""
    with context.database.read() as session:
        check = stored.get(session, check_id)
    return _with_items(context, check)


@router.post("/spot-checks/{check_id}/answers")
def answer_spot_check(
    context: ContextDep, check_id: CheckId, request: Answers
) -> SpotCheckProgress:
    """Store answers. Fit the dataset again, or refit the model, for bounds that rest on them."""
    labels = {answer.row: answer.label or None for answer in request.answers}
    return SpotCheckProgress.of(spot_checks.answer(context, check_id, labels))
