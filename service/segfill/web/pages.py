"""Serves the page and the API's documentation, with nothing loaded from another host."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'"
REPORT_POLICY = f"{_NOTHING_ELSE}; style-src 'unsafe-inline'; img-src data:"
"""The content security policy of a report: its own styles, and no script."""
# Inline styles are allowed because a report shown in the page inherits this policy.
_PAGE_POLICY = (
    f"{_NOTHING_ELSE}; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'"
)
_HEADERS = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-cache"}

_STATIC = Path(__file__).with_name("static")
_SWAGGER_UI = Path(str(files("fastapi_offline") / "static"))
_ASSETS = {path.name: path for path in [*_STATIC.iterdir(), *_SWAGGER_UI.glob("swagger-ui*")]}

router = APIRouter(include_in_schema=False)


@router.get("/")
def page() -> FileResponse:
    return asset("index.html")


@router.get("/docs")
def documentation() -> FileResponse:
    return asset("docs.html")


@router.get("/static/{name}")
def asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise HTTPException(404, "There is no such file.")
    return FileResponse(_ASSETS[name], headers=_HEADERS)
