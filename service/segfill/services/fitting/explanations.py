"""Why a fit gave records their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.data.frames import bytes_held
from segfill.services.fitting.results import FitOnTable, LoadedFit, load_fit
from segfill_models.segment.explanation.explainer import MOST_CANDIDATES
from segfill_models.segment.explanation.schemas import Reason
from segfill_models.segment.explanation.wording import sentence
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.predictions import Predictions

_INDEX_BYTES_A_ROW = 2000  # Of the search for similar rows.


class Why(NamedTuple):
    reasons: list[Reason]
    sentence: str


def explainable(context: Context, fit_id: str) -> SegmentsOnTable:
    """The fit with its table, kept loaded, since people ask about one record after another."""

    def load() -> tuple[SegmentsOnTable, int]:
        applied = FitOnTable.to_own_table(context, fit_id).segments()
        size = bytes_held(applied.frame) + applied.imputed.probabilities.nbytes
        return applied, size + _INDEX_BYTES_A_ROW * min(len(applied.frame), MOST_CANDIDATES)

    load_fit(context, fit_id)  # It may have been deleted since.
    return context.cache.fetch((fit_id, "explainable"), load)


def of_records(
    context: Context, loaded: LoadedFit, records: pl.DataFrame, scored: Predictions
) -> list[Why]:
    """New records are compared with the labelled rows of the fit's own table."""
    found = explainable(context, loaded.fit_id).explainer.reasons(records, scored.best)
    pairs = zip(found, scored.best.tolist(), strict=True)
    return [Why(reasons, sentence(reasons, scored.segments[best])) for reasons, best in pairs]


def rows_with(applied: SegmentsOnTable, ids: Sequence[str]) -> list[int]:
    if not ids:
        return []
    known = applied.model.spec.ids(applied.frame)
    if known is None:
        raise InvalidError("The fit has no `id_column`, so ask by `row`.")
    places = known.is_in(ids).arg_true()
    rows = dict(zip(known.gather(places), places, strict=True))
    if absent := [id_ for id_ in ids if id_ not in rows]:
        raise InvalidError(f"No row has the id {absent[0]!r}.")
    return [rows[id_] for id_ in ids]
