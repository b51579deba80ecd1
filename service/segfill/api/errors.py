"""The one place that renders errors, and the one that describes them for the OpenAPI file."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from segfill.errors import FieldFault, Problem
from segfill.problems import problem_for
from segfill_models import SpecError
from segfill_models.kinds import FITTERS

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
_MEANINGS = {
    400: "The request cannot be parsed.",
    401: "The API key is absent or not valid.",
    403: "The key is read-only, or the request comes from another site.",
    404: "There is no such resource.",
    408: "The body stopped arriving.",
    409: "The resource's present state does not allow this.",
    412: "The dataset has changed since the version in `If-Match`.",
    413: "The request is past a size limit.",
    422: "The request cannot work; `detail` says why.",
    429: "The queue is full. Retry after `Retry-After` seconds.",
    502: "The dataset's source could not be read.",
    503: "The service is busy, or its database is away. Retry after `Retry-After` seconds.",
    507: "The disk is full. Nothing was stored.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def _fault(error: dict[str, Any]) -> FieldFault:
    """Leaves out the offending value, which may be a cell or a secret."""
    where, *path = error["loc"]
    detail = error["msg"].removeprefix("Value error, ")
    if error["type"] == "json_invalid":
        return FieldFault(detail=f"The body is not valid JSON: {error['ctx']['error']}")
    if where != "body":
        return FieldFault(detail=detail, parameter=str(path[0]) if path else None)
    if isinstance(error["input"], bytes):
        detail = "Send JSON, with the header `Content-Type: application/json`"
    if len(path) > 1 and path[0] == "spec" and path[1] in FITTERS:
        del path[1]  # Pydantic counts the kind as a step of the path.
    steps = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    return FieldFault(detail=detail, pointer=f"#{steps}")


def _problem(error: Exception, method: str) -> Problem:
    if isinstance(error, RequestValidationError):
        faults = [_fault(fault) for fault in error.errors()[:20]]
        places = [(fault.parameter or fault.pointer or "").strip("#/") for fault in faults]
        sentences = [
            f"`{place}`: {fault.detail}." if place else f"{fault.detail}."
            for place, fault in zip(places, faults, strict=True)
        ]
        return Problem.of(422, " ".join(sentences), faults)
    if isinstance(error, HTTPException):
        return Problem.of(error.status_code, error.detail)
    problem = problem_for(error)
    if isinstance(error, SpecError) and error.field:
        place = (
            {"parameter": error.field} if method == "GET" else {"pointer": f"#/spec/{error.field}"}
        )
        problem.errors.append(FieldFault(detail=problem.detail, **place))
    return problem


def render(error: Exception, method: str) -> Response:
    problem = _problem(error, method)
    headers = {**_HEADERS.get(problem.status, {}), **(getattr(error, "headers", None) or {})}
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, MEDIA_TYPE)


def _allowed_methods(app: FastAPI, path: str) -> str:
    """The router names only those of the first route that has this path."""
    routes = [route for route in iter_route_contexts(app.routes) if route.path_regex.match(path)]
    methods = {method for route in routes for method in route.methods or ()}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def replace_default_handlers(app: FastAPI) -> None:
    """Every other exception rises to `Gate`, which renders it in the same way."""

    async def handle(request: Request, error: Exception) -> Response:
        response = render(error, request.method)
        if response.status_code == 405:
            response.headers["Allow"] = _allowed_methods(app, request.scope["path"])
        return response

    app.add_exception_handler(HTTPException, handle)
    app.add_exception_handler(RequestValidationError, handle)
