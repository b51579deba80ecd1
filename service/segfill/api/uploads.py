"""A table in a request: its bytes, and the query parameters that say how to read them."""

import tempfile
from collections.abc import AsyncIterator
from typing import Annotated, Any, BinaryIO, cast, get_args

import polars as pl
from fastapi import Depends, Request
from pydantic import ConfigDict, Field
from starlette.datastructures import UploadFile

from segfill.api.admission import admitted, pull
from segfill.api.file_names import file_name_in
from segfill.errors import InvalidError
from segfill.services.data.footprints import Arrival
from segfill.tables import MEDIA_TYPES, ColumnType, ReadOptions

_IN_MEMORY_BYTES = 2**18
_HEAD_BYTES = 2**16
_FEW_ROWS = 200
_FORM_PARTS = 16
_FILE = {"type": "string", "format": "binary"}

TypeOverride = Annotated[str, Field(pattern=rf"^.+:({'|'.join(get_args(ColumnType))})$")]


class ReadQuery(ReadOptions):
    """`ReadOptions` as query parameters, which cannot hold a mapping."""

    model_config = ConfigDict(defer_build=False)

    types: list[TypeOverride] = Field(default=[])  # type: ignore[assignment]
    """Columns whose type is not to be guessed, each as in `Zip:category`."""

    def options(self) -> ReadOptions:
        given = self.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        types = dict(override.rsplit(":", 1) for override in self.types)
        return ReadOptions.model_validate(given | {"types": types})


EXAMPLE = pl.DataFrame(
    {
        "Id": range(1, 10),
        "Amount": [120, 90, 150, 110, 4800, 5200, 4500, 5100, 130],
        "Industry": [*["Retail"] * 4, *["Energy"] * 4, None],
    }
)
"""Enough for the document's example of a fit to work on it."""


def table_body(json_schema: dict[str, Any], *, required: bool = True) -> dict[str, Any]:
    """Describes, for the OpenAPI file, a body that is read as bytes and not by FastAPI."""
    form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    content = {
        "text/csv": {"schema": {"type": "string"}, "example": EXAMPLE.write_csv()},
        "application/json": {"schema": json_schema},
        MEDIA_TYPES["xlsx"]: {"schema": _FILE},
        MEDIA_TYPES["parquet"]: {"schema": _FILE},
        "multipart/form-data": {"schema": form},
    }
    description = "The format is told from the content, whatever `Content-Type` says."
    return {"requestBody": {"description": description, "required": required, "content": content}}


async def _received(request: Request) -> AsyncIterator[UploadFile]:
    """A large body waits on disk, in a file that no crash can leave behind."""
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=_FORM_PARTS, max_fields=_FORM_PARTS) as form:
            files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            if len(files) != 1:
                raise InvalidError("The form must hold one file, as from `curl -F file=@FILE`.")
            yield files[0]
        return
    name = file_name_in(request.headers.get("content-disposition", ""))
    spool = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115  # Closed in a thread.
    file = UploadFile(cast(BinaryIO, spool), size=0, filename=name)
    try:
        async for piece in request.stream():
            async with request.app.state.admission.preparing:
                await file.write(piece)
        await file.seek(0)
        yield file
    finally:
        await file.close()


Received = Annotated[UploadFile, Depends(_received, scope="function")]


async def _content(request: Request, file: Received) -> AsyncIterator[bytes]:
    """The body, or what the route's `source` gives in its place, once there is room to read it."""
    head = await file.read(_HEAD_BYTES)
    if (source := request.query_params.get("source")) is not None:
        if head:
            raise InvalidError("Send a file or name a `source`, but not both.")
        pulled = await pull(request, source)
        async with admitted(request, pulled.arrival):
            yield pulled.content
        return
    arrival = Arrival.of(head, file.size or 0)
    is_small = arrival.size == len(head) and arrival.rows <= _FEW_ROWS and not arrival.is_packed
    if is_small and "dataset_id" not in request.path_params:  # No stored table is read either.
        yield head
        return
    async with admitted(request, arrival):
        await file.seek(0)
        yield await file.read()


Content = Annotated[bytes, Depends(_content, scope="function")]
