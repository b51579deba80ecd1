"""A table in a reply."""

from itertools import chain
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
    pieces = write_table(frame, format)
    # The first is made before the status is sent, so that a failure to write is not a 200.
    return StreamingResponse(
        chain([next(pieces)], pieces),
        media_type=MEDIA_TYPES[format],
        headers=disposition | (headers or {}),
    )
