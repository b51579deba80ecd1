"""Spot checks without a server: drawing one from a table, and entering its answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from segfill.tables import Table, TableError
from segfill_models.base import BaseSpec
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.spelling import find_column, fold
from segfill_models.segment.spec import LabelSpec
from segfill_models.segment.spot_checks.answers import Check, with_answers
from segfill_models.segment.spot_checks.drawing import Draw, records_to_show, sizes_favouring
from segfill_models.segment.spot_checks.row_keys import RowKey
from segfill_models.segment.spot_checks.sample import Sample


def _read(path: Path, table: Table, spec: LabelSpec, notes: list[str]) -> Check:
    from segfill.library import check_workbook  # openpyxl is slow to load.

    label, check = check_workbook.read(path)
    if fold(label) != fold(spec.segment):
        raise TableError(f"{path} is a spot check of {label!r}, not of {spec.segment!r}.")
    if not check.answers:
        raise TableError(f"{path} has no answers yet. Choose them in column B, and save it.")
    is_there = check.key.is_in(table.cells.columns)
    lost = check.rows_in(table.cells)[list(check.answers)] < 0 if is_there else np.ones(1, bool)
    if lost.all():
        known_by = repr(check.key.columns[0]) if check.key.is_id else "all their cells"
        raise TableError(f"No answered row of {path} is in this table, to judge by {known_by}.")
    if lost.any():
        notes.append(f"{lost.sum():,} answered rows of {path} are gone or have changed.")
    return check


def answered(
    table: Table, spec: BaseSpec, workbooks: Sequence[Path]
) -> tuple[TypedFrame, list[str]]:
    """The frame that a spec reads, with the workbooks' answers in it, and notes."""
    if not workbooks:
        return table.frame_for(spec), []
    if not isinstance(spec, LabelSpec):
        raise TableError("Answers apply only to fits of labels.")
    if len({path.resolve() for path in workbooks}) < len(workbooks):
        raise TableError("The same workbook of answers is named twice.")
    typed, notes = table.frame_for(spec), list[str]()
    checks = [_read(path, table, spec, notes) for path in workbooks]
    frame = with_answers(typed.frame, spec.label_rule, table.cells, checks)
    return replace(typed, frame=frame), notes


def draw(
    table: Table, frame: pl.DataFrame, spec: LabelSpec, rows: int, favour: str | None
) -> tuple[bytes, int]:
    """A workbook, and how many rows it asks about. It needs no fit, and shows no guess."""
    from segfill.library import check_workbook

    columns = table.cells.columns
    labels, key = spec.label_rule.read(frame), RowKey.choose(columns, spec.segment, spec.id_column)
    sizes = None
    if favour is not None:
        amounts = table.frame([find_column(favour, columns, "favour")]).to_series()
        sizes = sizes_favouring(amounts, (~labels.known).astype(float))
    rng, done = np.random.default_rng(), Sample.of(frame).answered
    drawn = Draw.of(key.of(table.cells), ~labels.known, done, rows, rng, sizes)
    records = records_to_show(table.cells[drawn.rows], spec.segment)
    return check_workbook.write(spec.segment, labels.segments, key, drawn, records), len(drawn.rows)
