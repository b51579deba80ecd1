"""Scores new records at once, from a stored model."""

from typing import Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from segfill.errors import InvalidError
from segfill.services.fitting.results import LoadedFit
from segfill.tables import Limits, ReadOptions, TooLarge, interpret, read_cells, read_records
from segfill_models.columns.spelling import fold
from segfill_models.segment.predictions import Predictions


class Records(BaseModel):
    """Records to score, each with a key for every column that the model reads."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"records": [{"Amount": 1200, "Region": "EMEA"}]}]}
    )

    records: list[dict[str, Any]] = Field(min_length=1)


def _frame_of(
    loaded: LoadedFit, body: bytes, options: ReadOptions, limits: Limits
) -> tuple[pl.DataFrame, list[str]]:
    model, reading = loaded.segment_model, loaded.input_reading
    text = model.spec.text_columns()
    raw = read_cells(body, options, limits)
    if raw.envelope is None:
        table, notes = interpret(raw, options, reading)
        return table.frame(as_text=text), notes
    if raw.cells.is_empty():
        raise InvalidError("`records` is empty. Send at least one record.")
    frame = read_records(raw.cells, reading, options).frame(as_text=text)
    if set(model.inputs) <= set(frame.columns):
        return frame, []
    # The model names the nearest match for a column that it misses, so show it the other keys.
    others = [key for key in raw.cells.columns if reading.find(key) is None]
    return frame.with_columns(pl.lit(None).alias(key) for key in others), []


def predict(
    loaded: LoadedFit, body: bytes, options: ReadOptions, limits: Limits
) -> tuple[pl.DataFrame, Predictions, list[str]]:
    """The records, their scores, and notes on how a file was read."""
    model = loaded.segment_model
    frame, notes = _frame_of(loaded, body, options, limits)
    if len(frame) * len(model.summary.segments) > limits.probabilities:
        raise TooLarge(
            f"The answer would hold more than {limits.probabilities:,} probabilities, which is "
            "the limit. Send fewer records at a time."
        )
    sent = set(map(fold, frame.columns))
    optional = [*loaded.optional_columns, *model.scorer.inputs.absent_from(frame.columns)]
    for name in dict.fromkeys(name for name in optional if fold(name) not in sent):
        frame = frame.with_columns(pl.lit(None, pl.String).alias(name))
        notes.append(f"There is no column {name!r}, so it was read as blank. It would help.")
    return frame, model.predict(frame), notes
