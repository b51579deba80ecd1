"""Segment probabilities: of a fit's own unlabelled rows, and of new records."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from typing import Annotated

import numpy as np
import polars as pl
import pydantic_core
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from segfill.api.admission import admitted
from segfill.api.downloads import PIECE_BYTES, download, file_formats, notes_header, spooled
from segfill.api.file_names import named_after
from segfill.api.paging import PagerDep
from segfill.api.parameters import ContextDep, FitId, ModelName
from segfill.api.resources import Resource
from segfill.api.uploads import Content, ReadQuery, table_body
from segfill.services.context import Context
from segfill.services.fitting import explanations, predictions, results
from segfill.services.fitting.predictions import Records
from segfill.services.fitting.results import LoadedFit
from segfill.tables import Format
from segfill_models.base import Floats, Integers
from segfill_models.segment.explanation.schemas import Reason
from segfill_models.segment.predictions import Predictions

router = APIRouter(prefix="/v1")

_TOP = "Give only this many most probable segments, in place of all probabilities."
_RANKED_AT_ONCE = 250_000
_SHORT_PAGE = 200
_FILES = file_formats("csv", "xlsx", "parquet")


class Candidate(Resource):
    """One of a record's most probable segments."""

    segment: str
    probability: float


class ScoredRecord(Resource):
    """A record's most probable segment, and the probabilities behind it."""

    row: int
    """Counts data rows from 0."""
    id: str | None
    segment: str
    confidence: float
    probabilities: list[float] | None = None
    """In the order of `segments`. Absent when `top` is asked for."""
    top: list[Candidate] | None = None
    unseen: list[str] = Field(default=[])
    """Columns in which the record has a value that the fit never saw."""
    reasons: list[Reason] | None = None
    """Strongest first. Present, like `sentence`, when `explain` is asked for."""
    sentence: str | None = None


class Scored(Resource):
    """Scored records."""

    fit_id: str
    """The fit that answered."""
    segments: list[str]
    items: list[ScoredRecord]


class ScoredPage(Scored):
    """One page of scored records."""

    next: str | None
    """Send it as `cursor` to get the next page. It is null on the last."""


class ScoredUpload(Scored):
    """Scored records that the request brought."""

    notes: list[str]
    """What was skipped, merged or assumed in reading a file."""


class PredictionQuery(ReadQuery):
    format: Format = Field("json", description="The format of the answer.")
    top: int | None = Field(None, ge=1, description=_TOP)
    explain: bool = Field(False, description="Also say why each record gets its label.")


_RECORDS = table_body(Records.model_json_schema())


def _ranked(scored: Predictions, top: int) -> tuple[Integers, Floats]:
    # In blocks, since the order of all segments takes twice the memory of the probabilities.
    blocks = np.array_split(scored.probabilities, 1 + scored.probabilities.size // _RANKED_AT_ONCE)
    order = np.concatenate([np.argsort(-b, axis=1, kind="stable")[:, :top].copy() for b in blocks])
    return order, np.take_along_axis(scored.probabilities, order, axis=1)


def _items(scored: Predictions, top: int | None) -> bytes:
    """`ScoredRecord`s as JSON, which Polars writes far faster than Python could."""
    items = scored.most_probable()  # row, id, segment and confidence
    if top is None:
        items = items.hstack([pl.Series("probabilities", scored.probabilities)])
    else:
        order, chances = _ranked(scored, top)
        names = pl.Series(scored.segments).gather(order.ravel())
        flat = pl.DataFrame({"segment": names, "probability": chances.ravel()}).to_struct("top")
        items = items.hstack([flat.reshape(order.shape)])
    if scored.unseen:
        unseen: list[list[str]] = [[] for _ in scored.rows]
        for column, positions in scored.unseen.items():
            for position in positions:
                unseen[position].append(column)
        items = items.hstack([pl.Series("unseen", unseen, pl.List(pl.String))])
    return items.write_json().encode()


def _as_json(loaded: LoadedFit, scored: Predictions, items: bytes, **more: object) -> Response:
    head = pydantic_core.to_json({"fit_id": loaded.fit_id, "segments": scored.segments, **more})
    body = b'%b,"items":%b}' % (head[:-1], items)
    if len(body) > PIECE_BYTES:
        return spooled([body], "application/json")
    return Response(body, media_type="application/json")


def _table(scored: Predictions, top: int | None) -> pl.DataFrame:
    if top is None:
        return scored.to_frame()
    (order, chances), frame = _ranked(scored, top), scored.most_probable()
    for rank in range(1, order.shape[1]):
        names = pl.Series(f"segment_{rank + 1}", scored.segments).gather(order[:, rank])
        frame = frame.hstack([names, pl.Series(f"confidence_{rank + 1}", chances[:, rank])])
    return frame


def _as_file(
    loaded: LoadedFit, frame: pl.DataFrame, format: Format, table: str | None = None
) -> Response:
    name = named_after(table, "probabilities")
    return download(frame, name, format, {"Segfill-Fit-Id": loaded.fit_id})


def _predict(context: Context, loaded: LoadedFit, body: bytes, query: PredictionQuery) -> Response:
    records, scored, notes = predictions.predict(
        loaded, body, query.options(), context.settings.limits
    )
    explained = explanations.of_records(context, loaded, records, scored) if query.explain else []
    if query.format == "json":
        items = _items(scored, query.top)
        if explained:
            pairs = zip(pydantic_core.from_json(items), explained, strict=True)
            items = pydantic_core.to_json([item | why._asdict() for item, why in pairs])
        return _as_json(loaded, scored, items, notes=notes)
    frame = _table(scored, query.top)
    if explained:
        frame = frame.with_columns(reason=pl.Series([why.sentence for why in explained]))
    response = _as_file(loaded, frame, query.format)
    response.headers.update(notes_header(notes))
    return response


async def _heavy_unless_a_short_page(request: Request, pager: PagerDep) -> AsyncIterator[None]:
    is_page = request.query_params.get("format", "json") == "json"
    is_short = is_page and pager.window.limit <= _SHORT_PAGE
    async with nullcontext() if is_short else admitted(request):
        yield


@router.get(
    "/fits/{fit_id}/probabilities",
    tags=["results"],
    response_model=ScoredPage,
    responses=_FILES,
    dependencies=[Depends(_heavy_unless_a_short_page, scope="function")],
)
def get_probabilities(
    context: ContextDep,
    fit_id: FitId,
    pager: PagerDep,
    format: Annotated[Format, Query(description="JSON is paged; a file holds all.")] = "json",
    top: Annotated[int | None, Query(ge=1, description=_TOP)] = None,
) -> Response:
    """The records whose label was missing, in the table's order."""
    loaded = results.load_fit(context, fit_id)
    if format != "json":
        name = results.dataset_name(context, fit_id)
        return _as_file(loaded, _table(results.imputations(context, loaded), top), format, name)
    cursor = pager.next_within(loaded.segment_model.summary.unlabelled)
    page = results.imputations(context, loaded, pager.positions.start, pager.window.limit)
    return _as_json(loaded, page, _items(page, top), next=cursor)


@router.post(
    "/fits/{fit_id}/predictions",
    tags=["results"],
    response_model=ScoredUpload,
    responses=_FILES,
    openapi_extra=_RECORDS,
)
def predict_with_fit(
    context: ContextDep, fit_id: FitId, body: Content, query: Annotated[PredictionQuery, Query()]
) -> Response:
    """Score records or a file at once, reading each column as the fit's table was read."""
    return _predict(context, results.load_fit(context, fit_id), body, query)


@router.post(
    "/models/{name}/predictions",
    tags=["models"],
    response_model=ScoredUpload,
    responses=_FILES,
    openapi_extra=_RECORDS,
)
def predict_with_model(
    context: ContextDep, name: ModelName, body: Content, query: Annotated[PredictionQuery, Query()]
) -> Response:
    """Score records or a file with the model's current fit, which `fit_id` names."""
    return _predict(context, results.load_current(context, name), body, query)
