"""What a fit can promise about the blank rows, and what that promise rests on."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import betainc

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.segment.estimation.contrast import Contrast
from segfill_models.segment.estimation.reference import Reference
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.evaluation.precision import Curve, at_or_above, variance_over_odds
from segfill_models.segment.evaluation.recency import Recent
from segfill_models.segment.evaluation.scores import design_effect
from segfill_models.segment.evaluation.trade_off import Bounds, rests_on_answers
from segfill_models.segment.predictions import sureness_of
from segfill_models.segment.schemas import Basis, SpotCheckResult
from segfill_models.segment.spec import Missingness, assumptions_of
from segfill_models.segment.spot_checks.learned_odds import learn_odds

_STORED_ODDS = 100
_DISAGREEMENT = 0.005  # At any one threshold; over all of them it happens in 3 of 100 by chance.


@dataclass(frozen=True)
class Promise:
    odds: Floats | None
    hedged: bool
    """Both as in `SegmentModel`."""
    bounds: Bounds
    basis: Basis
    expected: tuple[float, float]
    """The accuracy on the blank rows, at its lowest and highest among the assumptions."""
    spot_check: SpotCheckResult | None


@dataclass(frozen=True)
class _Guesser:
    """Turns a scorer's probabilities into the fit's guesses, as it will for the blank rows."""

    odds: Floats | None
    hedged: bool

    def stated(self, found: Floats) -> Floats:
        return found if self.odds is None else tilted(found, self.odds[0])

    def sureness(self, found: Floats) -> Floats:
        return sureness_of(self.stated(found), self.odds if self.hedged else None)

    def judged(self, found: Floats, codes: Integers) -> tuple[Floats, Booleans]:
        return self.sureness(found), self.stated(found).argmax(axis=1) == codes


def _assumed_curves(
    table: ScoredTable, missingness: Missingness, contrast: Contrast, guesser: _Guesser
) -> list[Curve]:
    """Held-out rows, weighted to resemble the blank ones under each assumption."""
    sureness, right = guesser.judged(table.held_probabilities, table.held_codes)
    inflation = design_effect(right - sureness, table.groups_of(table.held))
    assumptions, curves = assumptions_of(missingness), []
    if "at_random" in assumptions:
        curve = Curve.of(sureness, right, table.balanced[0], inflation)
        # Rows unlike any labelled one cannot be vouched for, so the bound counts them as wrong.
        sampled = guesser.sureness(table.probabilities[table.sample])
        strange = at_or_above(sampled, ~table.balanced[1]) / np.maximum(at_or_above(sampled), 1)
        curves.append(curve.changed(lower=curve.lower * (1 - strange)))
    if "by_segment" in assumptions:
        # Unless the spec says that the odds differ, they are shrunk as by James and Stein.
        odds = table.odds ** (contrast.reliability if missingness == "either" else 1)
        variance = variance_over_odds(sureness, right, table.held_codes, odds)
        weights = odds.mean(axis=0)[table.held_codes]
        curves.append(Curve.of(sureness, right, weights, inflation, variance))
    return curves


def _agree(answers: Curve, labelled: Curve) -> bool:
    """Whether the answers' errors are few enough, at every threshold, by a binomial test."""
    errors = answers.support * (1 - answers.precision)
    chance = betainc(errors + 1e-9, answers.support - errors + 1, 1 - labelled.lower)
    return bool((chance[errors >= 1] > _DISAGREEMENT).all())


def _checked_curve(drawn: Reference, stated: Floats) -> Curve:
    """A row with no answer has no code, and so counts as wrong."""
    return Curve.of(stated.max(axis=1), stated.argmax(axis=1) == drawn.codes, drawn.weights)


def _learned_from_answers(
    table: ScoredTable, drawn: Reference, odds: Floats | None
) -> tuple[Floats | None, Floats]:
    """The odds that the answers call for, and the drawn rows' probabilities under them."""
    known, found = drawn.codes >= 0, drawn.probabilities
    current = np.ones(found.shape[1]) if odds is None else odds[0]
    learned = learn_odds(found[known], drawn.codes[known], current, table.odds.mean(axis=0))
    if learned is None:
        return odds, tilted(found, current)
    odds = learned.draws(_STORED_ODDS, table.rng(6))
    stated = tilted(found, odds[0])
    stated[known] = learned.cross_fitted
    return odds, stated


def make_promise(table: ScoredTable, missingness: Missingness, recent: Recent | None) -> Promise:
    contrast, covered = Contrast.of(table), table.covered
    inferred = missingness == "either" and contrast.favours_by_segment
    odds, alike, answers = None, not contrast.blanks_differ, None
    if inferred or missingness == "by_segment":
        odds = np.vstack([table.odds.mean(axis=0), table.odds[:_STORED_ODDS]])
    if covered.any():
        drawn, assumed_odds = Reference.drawn(table), odds
        odds, stated = _learned_from_answers(table, drawn, odds)
        answers, alike = _checked_curve(drawn, stated), alike and odds is assumed_odds

    guesser = _Guesser(odds, hedged=inferred and answers is None)
    curves = _assumed_curves(table, missingness, contrast, guesser)
    if recent is not None:
        sureness, right = guesser.judged(recent.probabilities, table.held_codes[recent.held])
        inflation = design_effect(right - sureness, table.groups_of(table.held[recent.held]))
        curves.append(Curve.of(sureness, right, np.ones(len(right)), inflation))
    assumed = reduce(lambda a, b: a.where(a.lower <= b.lower, b), curves)
    overall = [float(curve.precision[0]) for curve in curves]
    expected = min(overall), max(overall)
    basis: Basis = "like_labelled" if alike else "assumed"
    if answers is None:
        return Promise(odds, guesser.hedged, Bounds(assumed=assumed), basis, expected, None)

    checked, pooled = answers, alike and _agree(answers, assumed)
    if pooled:
        both = assumed.changed(lower=np.minimum(assumed.lower, answers.upper))
        checked = both.where(both.lower > answers.lower, answers)
    result = SpotCheckResult(
        answers=np.sum(drawn.codes >= 0),
        unanswered=np.sum(drawn.codes < 0),
        accuracy=answers.precision[0],
        labelled_rows_count=pooled,
        rows_not_covered=np.sum(~covered),
    )
    basis = "spot_check" if rests_on_answers(covered) else "assumed"
    bounds, expected = Bounds(assumed=assumed, checked=checked), (result.accuracy,) * 2
    return Promise(odds, guesser.hedged, bounds, basis, expected, result)
