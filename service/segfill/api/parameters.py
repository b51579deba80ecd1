"""Parameters that several routes share. They are async so that none costs a thread hop."""

from typing import Annotated

from fastapi import Depends, Header, Path, Request

from segfill.services.context import Context
from segfill.store.idempotency import Retry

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


async def _retry(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="A repeat within 24 hours gets the first outcome."),
    ] = None,
) -> Retry | None:
    if not idempotency_key:
        return None
    asked = f"{request.scope['path']} {await request.body()!r}"
    return Retry.of(request.scope["client_identity"].id, idempotency_key.strip('"'), asked)


ContextDep = Annotated[Context, Depends(_context)]
RetryDep = Annotated[Retry | None, Depends(_retry)]
