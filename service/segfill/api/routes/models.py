"""Named models and their refits."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from segfill.api.admission import admitted, pull
from segfill.api.errors import problems
from segfill.api.paging import Page, PagerDep
from segfill.api.parameters import ContextDep, IdempotencyKeyDep, ModelName
from segfill.api.resources import DefinedModel, Fit, Model, RequestBody
from segfill.api.routes.fits import QUEUES_A_FIT
from segfill.api.waiting import WaitPreferenceDep
from segfill.errors import InvalidError, SourceError
from segfill.services.named_models import models, promotion, refits
from segfill.services.named_models.models import ModelDefinition
from segfill.store import fits as stored_fits
from segfill.store import models as stored
from segfill.store import schema
from segfill.tables import TableError
from segfill_models import SpecError

router = APIRouter(prefix="/v1/models", tags=["models"])


class Choice(RequestBody):
    """The fit that should answer for the model."""

    fit_id: str = Field(pattern=schema.ID_PATTERN, examples=["0665d1c1a2b3c48f0e1d2c3b"])
    pinned: bool = False
    """While a fit is pinned, no refit replaces it."""


@router.put("/{name}", responses={201: {"model": DefinedModel, "description": "It is new."}})
async def define_model(
    context: ContextDep,
    request: Request,
    name: ModelName,
    definition: ModelDefinition,
    response: Response,
) -> DefinedModel:
    """Bind a dataset and a spec to a name. It fits nothing, and any current fit stays."""
    async with admitted(request, dataset_id=definition.dataset_id):
        model, is_new = await run_in_threadpool(models.define, context, name, definition)
    response.status_code = 201 if is_new else 200
    return DefinedModel.model_validate(model)


@router.get("")
def list_models(context: ContextDep, pager: PagerDep) -> Page[Model]:
    """In order of name."""
    with context.database.read() as session:
        return pager.page(Model, stored.list_all(session, pager.window))


@router.get("/{name}")
def get_model(context: ContextDep, name: ModelName) -> Model:
    """The definition, the current fit with its age and the reason for it, and the next run."""
    with context.database.read() as session:
        return Model.model_validate(stored.get(session, name))


@router.delete("/{name}", status_code=204)
def delete_model(context: ContextDep, name: ModelName) -> None:
    """Delete the model and its refits. Its dataset stays, and remembers what was written back."""
    models.delete(context, name)


@router.post("/{name}/refits", status_code=202, responses=QUEUES_A_FIT | problems(502))
async def create_refit(
    context: ContextDep,
    request: Request,
    name: ModelName,
    key: IdempotencyKeyDep,
    wait: WaitPreferenceDep,
) -> Fit:
    """Pull the source, if there is one, and fit the latest version.

    If the data, the spec and the software are unchanged, the answer is the existing fit.
    """
    source = await run_in_threadpool(refits.source_to_pull, context, name, key)
    try:
        pulled = await pull(request, source) if source else None
        async with admitted(request, pulled.arrival if pulled else None):
            fit = await run_in_threadpool(refits.refit, context, name, key, pulled)
    except (SourceError, InvalidError, TableError, SpecError) as error:
        await run_in_threadpool(promotion.note_refusal, context, name, str(error))
        raise
    return await wait.accepted(fit)


@router.get("/{name}/refits")
def list_refits(context: ContextDep, name: ModelName, pager: PagerDep) -> Page[Fit]:
    """The model's history, newest first. Each `review` says why a refit was promoted or not."""
    with context.database.read() as session:
        stored.get(session, name)
        return pager.page(Fit, stored_fits.list_matching(session, pager.window, model_name=name))


@router.put("/{name}/current")
def choose_current_fit(context: ContextDep, name: ModelName, choice: Choice) -> Model:
    """Promote, roll back, pin or unpin. Later refits are compared with this fit."""
    return Model.model_validate(
        promotion.choose(context, name, choice.fit_id, pinned=choice.pinned)
    )
