"""Parameters that several routes share. They are async so that none costs a thread hop."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Header, Path, Request
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from segfill.services.context import Context
from segfill.store.idempotency import IdempotencyKey
from segfill_models.columns.spelling import nearest_hint

DatasetId = Annotated[str, Path(description="The dataset's id.")]
FitId = Annotated[str, Path(description="The fit's id.")]
ModelName = Annotated[
    str,
    Path(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$",
        description="The model's name.",
        examples=["industry"],
    ),
]


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="A repeat within 24 hours gets the first outcome."),
    ] = None,
) -> IdempotencyKey | None:
    if not idempotency_key:
        return None
    target = f"{request.scope['path']}?{request.url.query}".removesuffix("?")
    asked = f"{target} {await request.body()!r}"
    # A job that refits and writes back several models may use the date as its one key.
    scope = request.scope["client_identity"].id
    if "name" in request.path_params:
        scope += f" {request.scope['path']}"
    return IdempotencyKey.of(scope, idempotency_key.strip('"'), asked)


def _query_names(dependant: Dependant) -> Iterator[str]:
    for field in dependant.query_params:
        shape = field.field_info.annotation
        if isinstance(shape, type) and issubclass(shape, BaseModel):
            yield from (part.alias or name for name, part in shape.model_fields.items())
        else:
            yield field.alias
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


async def refuse_unknown_parameters(request: Request) -> None:
    """An option that was ignored, such as a misspelt `min_precision`, would pass for applied."""
    known = list(_query_names(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in known:
            hint = nearest_hint(name, known) or " This request takes none."
            detail = f"There is no such query parameter.{hint}".removesuffix(".")
            fault = {"type": "extra_forbidden", "loc": ("query", name), "msg": detail}
            raise RequestValidationError([fault])


ContextDep = Annotated[Context, Depends(_context)]
IdempotencyKeyDep = Annotated[IdempotencyKey | None, Depends(_idempotency_key)]
