"""A table in a request: its bytes, and the query parameters that say how to read them."""

import tempfile
from typing import Annotated, Any, get_args

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field
from starlette.datastructures import UploadFile

from segfill.errors import InvalidError
from segfill.tables import MEDIA_TYPES, ColumnType, ReadOptions

_IN_MEMORY_BYTES = 32 * 2**20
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


def table_body(json_schema: dict[str, Any], *, required: bool = True) -> dict[str, Any]:
    """Describes, for the OpenAPI file, a body that is read as bytes and not by FastAPI."""
    form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    content = {
        "text/csv": {"schema": {"type": "string"}, "example": "Id,Amount,Industry\n1,120,Retail\n"},
        "application/json": {"schema": json_schema},
        MEDIA_TYPES["xlsx"]: {"schema": _FILE},
        MEDIA_TYPES["parquet"]: {"schema": _FILE},
        "multipart/form-data": {"schema": form},
    }
    description = "The format is told from the content, whatever `Content-Type` says."
    return {"requestBody": {"description": description, "required": required, "content": content}}


async def _content(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form() as form:
            files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            if len(files) != 1:
                raise InvalidError("The form must hold one file, as from `curl -F file=@FILE`.")
            return await files[0].read()
    if int(request.headers.get("content-length", _IN_MEMORY_BYTES)) < _IN_MEMORY_BYTES:
        return await request.body()
    # A body that may yet pass the limit waits on disk, in a file that no crash can leave behind.
    with tempfile.TemporaryFile() as spool:
        async for piece in request.stream():
            await run_in_threadpool(spool.write, piece)
        spool.seek(0)
        return await run_in_threadpool(spool.read)


Content = Annotated[bytes, Depends(_content)]
