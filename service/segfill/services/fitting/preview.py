"""The rows that a fit would fill, for a person to look through."""

import numpy as np
import polars as pl

from segfill.services.context import Context
from segfill.services.data.frames import load_table
from segfill.services.fitting.explanations import explainable
from segfill.store import datasets, fits
from segfill_models.records import Record
from segfill_models.segment.spot_checks.drawing import records_to_show


class Guess(Record):
    """A row whose label was missing, and the best guess at it."""

    row: int
    line: int | None
    """As a spreadsheet numbers the file, if the table is still just what a file held."""
    id: str | None
    """From the spec's `id_column`, or else from the likeliest one."""
    record: dict[str, str | None]
    """Its other cells."""
    segment: str
    sureness: float
    """The row is filled if this reaches `min_confidence`."""
    reason: str


def guesses(context: Context, fit_id: str, search: str, page: slice) -> tuple[list[Guess], int]:
    """A page of the rows that have `search` in a cell or in their guess, and how many have."""
    applied = explainable(context, fit_id)
    with context.database.read() as session:
        version = datasets.used_by(session, fits.get(session, fit_id))
    table, spec, imputed = load_table(context, version), applied.model.spec, applied.imputed
    records = records_to_show(table.cells[imputed.rows], spec.segment)
    labels = pl.Series(imputed.segments).gather(imputed.best)
    matches = np.full(len(labels), not search)
    for cells in [labels, *records] if search else []:
        has_it = cells.str.to_lowercase().str.contains(search.lower(), literal=True)
        matches |= has_it.fill_null(False).to_numpy()
    places = np.flatnonzero(matches)[page]
    rows, ids = imputed.rows[places], table.ids(spec.id_column)
    reasons = applied.explainer.sentences(applied.frame[rows], imputed.best[places])
    found = [
        Guess(
            row=row,
            line=table.origin.line_of(row),
            id=None if ids is None else ids[row],
            record=records.row(place, named=True),
            segment=labels[place],
            sureness=applied.sureness[place],
            reason=reason,
        )
        for place, row, reason in zip(places.tolist(), rows.tolist(), reasons, strict=True)
    ]
    return found, int(matches.sum())
