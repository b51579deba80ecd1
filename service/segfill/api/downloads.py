"""A table in a reply."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
from fastapi.responses import StreamingResponse

from segfill.abandonment import stop_if_abandoned
from segfill.api.file_names import content_disposition
from segfill.tables import MEDIA_TYPES, Format, Output, write_table

PIECE_BYTES = 2**18
_HEADER_BYTES = 2000


def file_formats(*formats: Format) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {MEDIA_TYPES[format]: {} for format in formats}}}


def _through_disk(pieces: Iterable[bytes]) -> Iterator[bytes]:
    with tempfile.SpooledTemporaryFile(PIECE_BYTES) as file:
        for piece in pieces:
            stop_if_abandoned()
            file.write(piece)
        file.seek(0)
        yield b""
        yield from iter(lambda: file.read(PIECE_BYTES), b"")


def spooled(
    pieces: Iterable[bytes], media_type: str, headers: dict[str, str] | None = None
) -> StreamingResponse:
    """A reply that is written whole first, so a failure is no 200 and a slow client no burden."""
    content = _through_disk(pieces)
    next(content)
    return StreamingResponse(content, media_type=media_type, headers=headers)


def notes_header(notes: list[str]) -> dict[str, str]:
    """A JSON array in plain ASCII, of as many notes as a proxy will let through."""
    while len(header := json.dumps(notes)) > _HEADER_BYTES:
        notes = notes[:-1]
    return {"Segfill-Notes": header} if notes else {}


def send_file(
    output: Output, name: str, format: Format, headers: dict[str, str] | None = None
) -> StreamingResponse:
    own = content_disposition(f"{name}.{format}")
    if format == "csv":
        own["Segfill-Guarded-Cells"] = str(output.guarded)
    return spooled(output, output.media_type, own | notes_header(output.notes) | (headers or {}))


def download(
    frame: pl.DataFrame, name: str, format: Format, headers: dict[str, str] | None = None
) -> StreamingResponse:
    return send_file(write_table(frame, format), name, format, headers)
