"""Fits as jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field

from segfill.api.admission import admitted
from segfill.api.errors import problems
from segfill.api.paging import Page, PagerDep, SearchDep
from segfill.api.parameters import ContextDep, FitId, IdempotencyKeyDep
from segfill.api.resources import Fit, RequestBody
from segfill.api.waiting import WaitPreferenceDep
from segfill.services.fitting import fits
from segfill.store import fits as stored
from segfill.store.schema import ID_PATTERN, Status
from segfill_models import Spec

router = APIRouter(prefix="/v1/fits", tags=["fits"])

QUEUES_A_FIT: dict[int | str, dict[str, Any]] = {
    200: {"model": Fit, "description": "The fit has already finished."},
    202: {"description": "The fit is queued or running. `Location` leads to it."},
    **problems(429, 507),
}


class FitRequest(RequestBody):
    """What to fit, and to which dataset's latest version."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "dataset_id": "0665d1c1a2b3c48f0e1d2c3b",
                    "spec": {"kind": "segment", "segment": "Industry"},
                }
            ]
        }
    )

    dataset_id: str = Field(pattern=ID_PATTERN)
    spec: Spec


@router.post("", status_code=202, responses=QUEUES_A_FIT)
async def create_fit(
    context: ContextDep,
    request: Request,
    body: FitRequest,
    key: IdempotencyKeyDep,
    wait: WaitPreferenceDep,
) -> Fit:
    """Queue a fit. A spec that cannot work is refused at once."""
    async with admitted(request, dataset_id=body.dataset_id):
        fit = await run_in_threadpool(fits.submit, context, body.dataset_id, body.spec, key)
    return await wait.accepted(fit)


@router.get("")
def list_fits(
    context: ContextDep,
    pager: PagerDep,
    search: SearchDep,
    dataset_id: Annotated[str | None, Query(description="Only fits of this dataset.")] = None,
    status: Annotated[Status | None, Query(description="Only fits with this status.")] = None,
) -> Page[Fit]:
    """Newest first. `name` is looked for in the names of the dataset and of the model."""
    with context.database.read() as session:
        found = stored.list_matching(
            session, pager.window, search, dataset_id=dataset_id, status=status
        )
        return pager.page(Fit, found)


@router.get("/{fit_id}")
async def get_fit(fit_id: FitId, wait: WaitPreferenceDep) -> Fit:
    """Status and progress. A fit that failed answers 200 too, with the reason in `error`."""
    return await wait.state_of(fit_id)


@router.post("/{fit_id}/cancel")
def cancel_fit(context: ContextDep, fit_id: FitId) -> Fit:
    """Stop a queued or running fit."""
    return Fit.model_validate(fits.cancel(context, fit_id))


@router.delete("/{fit_id}", status_code=204)
def delete_fit(context: ContextDep, fit_id: FitId) -> None:
    """Delete a fit and its results, stopping it if need be. Refused for a model's current fit."""
    fits.delete(context, fit_id)
