"""A table in a reply."""

from typing import Any

import polars as pl
from fastapi.responses import StreamingResponse

from segfill.tables import MEDIA_TYPES, Format, write_table


def file_formats(*formats: Format) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {MEDIA_TYPES[format].partition(";")[0]: {} for format in formats}}}


def download(
    frame: pl.DataFrame, name: str, format: Format, headers: dict[str, str] | None = None
) -> StreamingResponse:
    disposition = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(
        write_table(frame, format),
        media_type=MEDIA_TYPES[format],
        headers=disposition | (headers or {}),
    )
