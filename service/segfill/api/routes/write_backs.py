"""The files that carry a model's guesses to a CRM."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from segfill.api.admission import HEAVY, admitted, pull
from segfill.api.downloads import file_formats, spooled
from segfill.api.errors import problems
from segfill.api.file_names import content_disposition
from segfill.api.paging import Page, PagerDep
from segfill.api.parameters import ContextDep, IdempotencyKeyDep, ModelName
from segfill.api.resources import WriteBack
from segfill.errors import InvalidError
from segfill.services.named_models import refits, write_backs
from segfill.services.named_models.write_backs import UpdateFile, WriteBackOptions
from segfill.store import ledger, models
from segfill.tables import MEDIA_TYPES

router = APIRouter(prefix="/v1/models/{name}/write-backs", tags=["models"])

Number = Annotated[int, Path(ge=1, lt=2**31, description="The write-back's id.")]


def _reply(file: UpdateFile) -> Response:
    page = file.page
    headers = content_disposition("write-back.csv") | {
        "Segfill-Fit-Id": str(page.fit_id),
        "Segfill-Rows-Left": str(file.rows_left),
    }
    if page.id:
        headers["Content-Location"] = f"/v1/models/{page.model_name}/write-backs/{page.id}"
    return spooled([file.content], MEDIA_TYPES["csv"], headers)


async def _on_fresh_data(request: Request, name: str, make: Callable[[], UpdateFile]) -> Response:
    """People go on typing after a refit, so a source is pulled again before each file."""
    context = request.app.state.context
    source = await run_in_threadpool(refits.source_to_pull, context, name)
    pulled = await pull(request, source) if source else None
    async with admitted(request, pulled.arrival if pulled else None):
        await run_in_threadpool(refits.take_in, context, name, pulled)
        return await run_in_threadpool(lambda: _reply(make()))


def _options(request: Request, query: WriteBackOptions, body: WriteBackOptions) -> WriteBackOptions:
    in_query = query.model_dump(include=set(request.query_params))
    for option in in_query.keys() & body.model_fields_set:
        if in_query[option] != getattr(body, option):
            raise InvalidError(f"The query and the body disagree about `{option}`.")
    return body.model_copy(update=in_query)


@router.post("", response_class=Response, responses=file_formats("csv") | problems(502))
async def create_write_back(
    context: ContextDep,
    request: Request,
    name: ModelName,
    key: IdempotencyKeyDep,
    query: Annotated[WriteBackOptions, Query()],
    body: WriteBackOptions | None = None,
) -> Response:
    """A bulk-update file that fills blank labels, and revises or retracts earlier guesses.

    Its guesses count as missing when they come back in the data. The options may be in the query
    or in the body.
    """
    options = _options(request, query, body or WriteBackOptions())
    return await _on_fresh_data(
        request, name, lambda: write_backs.create(context, name, options, key)
    )


@router.get("")
def list_write_backs(context: ContextDep, name: ModelName, pager: PagerDep) -> Page[WriteBack]:
    """Newest first."""
    with context.database.read() as session:
        models.get(session, name)
        return pager.page(WriteBack, ledger.list_write_backs(session, name, pager.window))


@router.get(
    "/{number}", response_class=Response, responses=file_formats("csv"), dependencies=[HEAVY]
)
def get_write_back(context: ContextDep, name: ModelName, number: Number) -> Response:
    """An earlier file again, less the rows that a person or a later file has changed since."""
    return _reply(write_backs.again(context, name, number))


@router.post(
    "/{number}/undo", response_class=Response, responses=file_formats("csv") | problems(502)
)
async def undo_write_back(
    context: ContextDep, request: Request, name: ModelName, number: Number, key: IdempotencyKeyDep
) -> Response:
    """A write-back that puts back what an earlier one replaced, where nothing has changed since."""
    return await _on_fresh_data(request, name, lambda: write_backs.undo(context, name, number, key))
