"""Labels whose meaning changed over time, which random folds cannot show.

A fit that reads a date learns each period's meaning, and then gives old rows the old one. So the
latest labelled rows are scored again as if they were as old as the blank rows.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers
from segfill_models.columns.encoding import Encoded
from segfill_models.columns.values import is_date, quantities
from segfill_models.segment.bins import binned
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.scores import design_effect
from segfill_models.segment.schemas import ChangedMeaning
from segfill_models.segment.scorer import normalised
from segfill_models.segment.stacking.counts import skill

_LATEST_SHARES = (0.25, 0.1)
_FEWEST_ROWS = 30
_MOST_ROWS = 1000
_MOST_DATES = 4
_MUCH_WORSE = 0.05  # In accuracy, and by three standard errors too.
_SAME_CLOCK = 0.8  # Dates that correlate so well, such as a deal's first and last, move together.


@dataclass(frozen=True)
class Recent:
    held: Integers
    """Positions among the held-out rows."""
    probabilities: Floats
    finding: ChangedMeaning


def _backdated(table: ScoredTable, held: Integers, draws: Integers, dates: list[str]) -> Floats:
    """Held-out probabilities, moved as far as a blank row's dates move those of the row's fold."""
    scorer, own = table.scorer, table.encoded[table.held[held]]
    replaced = np.isin(scorer.inputs.names, dates)
    if not replaced.any():
        return table.held_probabilities[held]
    blanks = table.encoded[np.resize(table.unlabelled[table.sample], len(held))]
    moved = scorer.inputs.mixed(own, blanks, np.repeat(replaced[:, None], len(held), axis=1))

    def by_own_fold(rows: Encoded) -> Floats:
        found = np.empty((len(held), scorer.segment_count))
        for draw in np.unique(draws[held]):
            part = draws[held] == draw
            found[part] = scorer.probabilities(rows[part], int(draw))
        return found

    return normalised(table.held_probabilities[held] * by_own_fold(moved) / by_own_fold(own))


def _same_clock(days: dict[str, Floats], name: str) -> list[str]:
    def correlation(other: Floats) -> float:
        both = pl.DataFrame({"a": days[name], "b": other}, nan_to_null=True).drop_nulls()
        return float(both.select(pl.corr("a", "b").fill_nan(0).fill_null(0)).item())

    return [other for other in days if correlation(days[other]) > _SAME_CLOCK]


def find_changed_meaning(
    frame: pl.DataFrame, table: ScoredTable, draws: Integers, held_out_skill: float
) -> Recent | None:
    """`draws` is as in `Findings`. Returns the recent rows that are predicted worst, if any are."""
    codes, candidates = table.held_codes, []
    usual = np.mean(table.held_probabilities.argmax(axis=1) == codes)
    days = {column.name: quantities(column[table.held]) for column in frame if is_date(column)}
    for name in list(days)[:_MOST_DATES] if len(table.unlabelled) else []:
        dated = ~np.isnan(days[name]) & ~table.checks.drawn[table.held]
        # A date that tells much of the label alone, such as a founding date, is a predictor.
        if not dated.any() or skill(binned(days[name], 10), codes) > held_out_skill / 2:
            continue
        for share in _LATEST_SHARES:
            latest = dated & (days[name] > np.quantile(days[name][dated], 1 - share))
            if len(held := np.flatnonzero(latest)[:_MOST_ROWS]) < _FEWEST_ROWS:
                continue
            found = _backdated(table, held, draws, _same_clock(days, name))
            right = (found.argmax(axis=1) == codes[held]).astype(float)
            groups = table.groups_of(table.held[held])
            error = right.std() * np.sqrt(design_effect(right, groups) / len(held))
            if usual - right.mean() > max(_MUCH_WORSE, 3 * error):
                since = frame[name].gather(table.held[latest]).dt.date().min()
                finding = ChangedMeaning(column=name, since=since, accuracy=right.mean())
                candidates.append(Recent(held, found, finding))
    return min(candidates, key=lambda recent: recent.finding.accuracy, default=None)
