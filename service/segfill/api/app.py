"""Puts the routes together."""

import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI

from segfill import web
from segfill.api import errors
from segfill.api.admission import Admission
from segfill.api.gate import Gate
from segfill.api.metrics import Metrics
from segfill.api.parameters import refuse_unknown_parameters
from segfill.api.routes import (
    datasets,
    explanations,
    fits,
    models,
    operations,
    previews,
    probabilities,
    results,
    selection,
    spot_checks,
    write_backs,
)
from segfill.api.waiting import Waiter
from segfill.services.access import Keyring
from segfill.services.context import Context

_DESCRIPTION = """\
Upload a table, queue a fit, and get back each unlabelled record's segment probabilities, with a \
report of how far to trust them. Labels and ids are text, `row` counts data rows from 0, intervals \
are 95%, and errors are RFC 9457 problem documents."""
_TAGS = {
    "datasets": "Tables, in immutable versions.",
    "fits": "Jobs that fit a spec to a dataset.",
    "results": "What a fit that has succeeded can tell.",
    "spot checks": "Blank rows that a person labels, so that bounds need no assumption.",
    "models": "Stable names for fits that are renewed as the data change.",
    "operations": "Health and metrics.",
}
_ROUTERS = (
    probabilities.router,
    datasets.router,
    fits.router,
    results.of_fit,
    explanations.router,
    previews.router,
    models.router,
    write_backs.router,
    results.of_model,
    spot_checks.router,
    selection.router,
)


class _Api(FastAPI):
    def openapi(self) -> dict[str, object]:
        """Declares the bearer key, which `Gate` checks before any route runs."""
        document = super().openapi()
        scheme = {"type": "http", "scheme": "bearer", "description": "Needed once a key exists."}
        document["components"]["securitySchemes"] = {"apiKey": scheme}
        document["security"] = [{"apiKey": []}, {}]
        return document


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with app.state.waiter.watching():
        yield


def bare_app() -> FastAPI:
    """The routes alone, which is enough to describe them."""
    app = _Api(
        title="segfill",
        version=version("segfill"),
        description=_DESCRIPTION,
        license_info={"name": "MIT", "identifier": "MIT"},
        openapi_tags=[{"name": name, "description": text} for name, text in _TAGS.items()],
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
    )
    api = APIRouter(dependencies=[Depends(refuse_unknown_parameters)])
    for router in _ROUTERS:
        api.include_router(
            router, responses=errors.problems(400, 401, 403, 404, 408, 409, 413, 422, 503)
        )
    api.include_router(operations.router)
    app.include_router(api)
    app.include_router(web.router)
    errors.replace_default_handlers(app)
    return app


def create_app(context: Context, keyring: Keyring) -> FastAPI:
    app, admission = bare_app(), Admission(context)
    metrics = Metrics(context, admission)
    app.state.context, app.state.metrics, app.state.waiter = context, metrics, Waiter(context)
    app.state.admission = admission
    app.add_middleware(Gate, keyring, metrics, context.settings)
    return app
