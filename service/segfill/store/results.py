"""What a fit leaves behind: its model, its documents and its imputed records."""

import io
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

import segfill_models
from segfill.errors import NotFoundError
from segfill.store import chunks, shared_files
from segfill.store.schema import ImputationChunk, ModelChunk, Report
from segfill_models import Model
from segfill_models.records import Record
from segfill_models.segment.predictions import Predictions

DocumentName = Literal["summary", "evaluation", "changes"]

_CHUNK_ROWS = 20_000
_CHUNK_PROBABILITIES = 1_000_000


def _imputation_chunks(imputed: Predictions) -> list[dict[str, Any]]:
    records = imputed.most_probable()
    step = min(_CHUNK_ROWS, _CHUNK_PROBABILITIES // len(imputed.segments))
    packed_chunks = []
    # A fit that imputed nothing gets one empty chunk, so that reading needs no special case.
    for start in range(0, max(len(records), 1), step):
        part = records.slice(start, step)
        vectors = pl.Series("probabilities", imputed.probabilities[start : start + step])
        part.select("row", "id", vectors).write_ipc(packed := io.BytesIO())
        bounds = {"start": start, "stop": start + len(part)}
        packed_chunks.append({**bounds, "packed": packed.getvalue(), "records": part.write_json()})
    return packed_chunks


@dataclass(frozen=True)
class PackedResult:
    """A result made ready to store, so that the slow part happens outside any transaction."""

    model: bytes
    shared: dict[str, bytes]
    documents: dict[str, str]
    imputations: list[dict[str, Any]]

    @classmethod
    def of(cls, model: Model, documents: dict[str, Record], imputed: Predictions | None) -> Self:
        as_json = {name: document.model_dump_json() for name, document in documents.items()}
        imputations = [] if imputed is None else _imputation_chunks(imputed)
        shared: dict[str, bytes] = {}
        return cls(segfill_models.save(model, shared), shared, as_json, imputations)


def add(session: Session, fit_id: str, result: PackedResult) -> None:
    shared_files.add(session, result.shared)
    chunks.put(session, ModelChunk, result.model, fit_id=fit_id)
    rows = [{"fit_id": fit_id, "name": n, "document": d} for n, d in result.documents.items()]
    session.execute(sa.insert(Report), rows)
    for chunk in result.imputations:
        session.execute(sa.insert(ImputationChunk), {"fit_id": fit_id, **chunk})


def read_document(session: Session, fit_id: str, name: DocumentName) -> str | None:
    return session.scalar(sa.select(Report.document).filter_by(fit_id=fit_id, name=name))


def read_model(session: Session, fit_id: str) -> tuple[Model, int]:
    """The fitted model, and its stored size in bytes."""
    saved = chunks.get(session, ModelChunk, fit_id=fit_id)
    if not saved:
        raise NotFoundError("fit", fit_id)
    return segfill_models.load(saved, partial(shared_files.get, session)), len(saved)


def read_imputed(
    session: Session, fit_id: str, segments: list[str], start: int = 0, count: int | None = None
) -> Predictions:
    """The imputed records from a position on. Reads only the chunks that hold them."""
    query = sa.select(ImputationChunk.start, ImputationChunk.packed).where(
        ImputationChunk.fit_id == fit_id, ImputationChunk.stop >= start
    )
    if count is not None:
        query = query.where(ImputationChunk.start < start + count)
    found = sorted(session.execute(query))
    if not found:
        raise NotFoundError("such page of fit", fit_id)
    records = pl.concat(pl.read_ipc(packed) for _, packed in found)
    records = records.slice(start - found[0][0], count)
    return Predictions(
        segments, records["row"].to_numpy(), records["id"], records["probabilities"].to_numpy()
    )
