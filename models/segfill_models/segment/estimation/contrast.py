"""Whether blank rows differ from labelled ones, and which assumption explains the difference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.segment.estimation.propensity import area_under_curve, fit_propensity
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.scores import design_effect

# In standard errors. A segment that nobody labels gave up to 3, and tilting made those fits worse.
_CLEARLY_BY_SEGMENT = 3.5


def _cross_fitted(
    bins: Integers, missing: Booleans, half: Booleans
) -> tuple[Floats, Floats, Floats]:
    """Each row's log odds of being blank, those less their half's median, and each column's gain.

    Without the centring, chance differences in the halves' rates would pass for prediction.
    """
    first, second = (fit_propensity(bins, missing, part) for part in (half, ~half))
    log_odds = np.where(half, second.log_odds, first.log_odds)
    centres = np.where(half, np.median(second.log_odds), np.median(first.log_odds))
    return log_odds, log_odds - centres, first.gains + second.gains


def _log_likelihoods(log_odds: Floats, missing: Booleans) -> Floats:
    return np.asarray(missing * log_odds - np.logaddexp(0, log_odds))


@dataclass(frozen=True)
class Contrast:
    auc: float | None = None
    gains: Floats | None = None
    """Of each column, if the columns predict the blanks clearly better than chance."""
    segments_differ: bool = False
    """Whether the blank rows' probabilities lean to other segments than the labelled rows' do."""
    reliability: float = 1
    """How much of the spread in the segments' log odds is more than noise, from 0 to 1."""
    favours_by_segment: bool = False

    @property
    def blanks_differ(self) -> bool:
        return self.gains is not None or self.segments_differ

    @classmethod
    def of(cls, table: ScoredTable) -> Self:
        rows, bins, missing = table.contrast
        if missing.all() or not missing.any():
            return cls()
        groups = table.groups_of(rows)
        log_odds, centred, gains = _cross_fitted(bins, missing, table.units(rows) % 2 == 0)
        auc = area_under_curve(centred, missing)
        inflation = design_effect((missing - missing.mean()) * np.sign(centred), groups)
        chance_sd = np.sqrt(inflation * len(missing) / (12 * missing.sum() * (~missing).sum()))
        predictable = auc - 0.5 >= max(2.5 * chance_sd, 0.01)

        found = np.vstack([table.held_probabilities, table.probabilities[table.sample]])
        odds = table.odds.mean(axis=0) * len(table.sample) / len(table.unlabelled)
        by_segment = _log_likelihoods(np.log(found @ odds), missing)
        even = np.full(len(missing), np.log(missing.sum() / (~missing).sum()))
        gain, freedom = by_segment - _log_likelihoods(even, missing), table.odds_freedom
        chi_square = 2 * gain.sum() / design_effect(gain, groups)
        segments_differ = chi_square > freedom + 3 * np.sqrt(2 * freedom) + 6  # About 1 in 1,000.

        # Vuong's (1989) test between the two explanations, with Akaike's penalty on the odds.
        lead = by_segment - _log_likelihoods(log_odds, missing)
        lead_sd = lead.std() * np.sqrt(len(lead) * design_effect(lead, groups))
        clear = lead.sum() - freedom / 2 > _CLEARLY_BY_SEGMENT * lead_sd
        return cls(
            auc=auc,
            gains=gains if predictable else None,
            segments_differ=bool(segments_differ),
            reliability=float(1 - freedom / max(chi_square, freedom)),
            favours_by_segment=bool(segments_differ and clear),
        )
