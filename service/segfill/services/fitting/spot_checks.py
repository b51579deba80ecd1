"""Draws blank rows for a person to label, and keeps the answers for the next fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.data.frames import load_table
from segfill.services.fitting.results import FitOnTable
from segfill.store import datasets, idempotency, spot_checks
from segfill.store.idempotency import IdempotencyKey
from segfill.store.schema import Answer, Json, SpotCheck
from segfill_models.columns.spelling import find_column
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.spot_checks.drawing import Draw, records_to_show, sizes_favouring
from segfill_models.segment.spot_checks.row_keys import RowKey
from segfill_models.segment.spot_checks.sample import Sample

_SUGGESTIONS = 3


def _item(draw: Draw, position: int, row: int, imputed: Predictions) -> Json:
    place = int(np.searchsorted(imputed.rows, row))
    found = imputed.probabilities[place]
    return {
        "position": position,
        "key": draw.order["key"][position],
        "row": row,
        "id": None if imputed.ids is None else imputed.ids[place],
        "top": [
            {"segment": imputed.segments[k], "probability": round(float(found[k]), 4)}
            for k in np.argsort(-found, kind="stable")[:_SUGGESTIONS]
        ],
    }


def create(
    applied: FitOnTable, rows: int, favour: str | None, key: IdempotencyKey | None
) -> SpotCheck:
    context, version, fitted = applied.context, applied.given.version, applied.segments()
    spec, imputed, table = fitted.model.spec, fitted.imputed, load_table(context, version)
    row_key = RowKey.choose(
        version.column_names, spec.segment, spec.id_column or version.dataset.id_column
    )
    # Answers may have come in since the fit was made.
    now = Sample.of(applied.given.with_answers(context).table(context).frame)
    doubt = np.zeros(len(fitted.frame))
    doubt[imputed.rows] = 1 - imputed.confidence
    sizes = None
    if favour is not None:
        amounts = table.frame([find_column(favour, version.column_names, "favour")])
        sizes = sizes_favouring(amounts.to_series(), doubt)
    blank = np.isin(np.arange(len(doubt)), imputed.rows) & ~now.answered
    keys, rng = row_key.of(table.cells), np.random.default_rng()
    draw = Draw.of(keys, blank, now.answered, rows, rng, sizes)
    asked = zip(draw.positions.tolist(), draw.rows, strict=True)
    check = SpotCheck(
        dataset_id=version.dataset_id,
        dataset_version=version.number,
        fit_id=applied.loaded.fit_id,
        label_column=spec.segment,
        segments=imputed.segments,
        row_key=row_key.model_dump(),
        items=[_item(draw, position, row, imputed) for position, row in asked],
        answers=[],
    )
    with context.database.write() as session:
        if earlier := idempotency.recall(session, key):
            return spot_checks.get(session, earlier)
        datasets.locked(session, version.dataset_id)
        spot_checks.add(session, check, draw.order)
        idempotency.remember(session, key, check.id)
        return check


def records(context: Context, check: SpotCheck) -> list[dict[str, Any] | None]:
    """Each item's cells in the dataset's latest version, or None if the row is not there.

    The check keeps no copy, so a record that is erased from the dataset is erased here too.
    """
    with context.database.read() as session:
        version = datasets.latest(session, check.dataset_id)
    row_key, cells = RowKey.model_validate(check.row_key), load_table(context, version).cells
    if not row_key.is_in(cells.columns):
        return [None] * len(check.items)
    keys = row_key.of(cells)
    wanted = keys.is_in([item["key"] for item in check.items]).fill_null(False)
    shown = records_to_show(cells.filter(wanted), check.label_column)
    by_key = dict(zip(keys.filter(wanted), shown.iter_rows(named=True), strict=False))
    return [by_key.get(item["key"]) for item in check.items]


def answer(context: Context, check_id: str, labels: Mapping[int, str | None]) -> SpotCheck:
    """`labels` are by row. An answer is never overwritten, since an earlier fit may rest on it."""
    with context.database.write() as session:
        check = spot_checks.get(session, check_id)
        # The lock makes a dataset's answers appear in the order of their ids.
        datasets.locked(session, check.dataset_id)
        session.refresh(check)
        positions, given = {item["row"]: item["position"] for item in check.items}, check.labels()
        for row, label in labels.items():
            if row not in positions:
                raise InvalidError(f"Row {row} is not one of this spot check's rows.")
            if (positions[row], label) not in given.items():
                check.answers.append(Answer(position=positions[row], label=label))
        return check
