"""Serves the page and the API's documentation, with nothing loaded from another host."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from segfill.content_policies import PAGE_POLICY

_HEADERS = {"Content-Security-Policy": PAGE_POLICY, "Cache-Control": "no-cache"}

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
