"""How well probabilities match known labels."""

from collections.abc import Sequence

import numpy as np

from segfill_models.base import Estimate, Floats, Integers
from segfill_models.inference.draws import estimates, interval
from segfill_models.segment.bins import sum_by
from segfill_models.segment.sampling import invert
from segfill_models.segment.schemas import (
    BaseRateScores,
    ColumnSignal,
    ConfusionCell,
    Scores,
    SegmentScore,
)
from segfill_models.segment.scorer import FLOOR, chunks

_DRAWS = 200
_MOST_LABEL_DRAWS = 10_000_000


def _f1(
    hits: Floats | Integers, support: Floats | Integers, predicted: Floats | Integers
) -> Floats:
    return np.asarray(2 * hits / np.maximum(support + predicted, 1e-300))


def sampled_f1(
    probabilities: Floats, codes: Integers, segments: int, rng: np.random.Generator
) -> Floats:
    """Draws by segments of F1, with each row's label drawn from its probabilities."""
    draws = int(np.clip(_MOST_LABEL_DRAWS // len(codes), 40, _DRAWS))
    missed, mistaken = np.zeros((2, draws * segments))
    for part in chunks(len(codes), max(draws, segments) // 4):
        others, actual = probabilities[part].astype(float), codes[part]
        modelled = np.flatnonzero(actual < others.shape[1])
        others[modelled, actual[modelled]] = 0
        # Only the draws that miss need a label looked up, and with a good model they are few.
        chance = others.sum(axis=1, dtype=np.float32)[:, None]
        rows, draw = np.divmod(
            np.flatnonzero(rng.random((len(others), draws), np.float32) < chance), draws
        )
        labels = invert(others + 1e-300, rows, rng.random(len(rows)))
        missed += np.bincount(draw * segments + actual[rows], minlength=len(missed))
        mistaken += np.bincount(draw * segments + labels, minlength=len(missed))
    support = np.bincount(codes, minlength=segments)
    hits = support - missed.reshape(draws, segments)
    return _f1(hits, support, hits + mistaken.reshape(draws, segments))


def design_effect(values: Floats, groups: Integers | None) -> float:
    """How many times more variable a mean is for its rows coming in groups (Kish 1965)."""
    centred = values - values.mean()
    if groups is None or not centred.any():
        return 1.0
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], centred)
    return max(float(sums @ sums / (centred @ centred)), 1.0)


def signal_shares(names: Sequence[str], amounts: Floats) -> list[ColumnSignal]:
    """The columns with at least 1% of the total, largest first. A name may come several times."""
    totals = dict.fromkeys(names, 0.0)
    for name, amount in zip(names, amounts / max(amounts.sum(), 1e-300), strict=True):
        totals[name] += amount
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return [ColumnSignal(column=name, share=share) for name, share in ranked if share >= 0.01]


def _estimates(centres: Floats, draws: Floats) -> list[Estimate]:
    return estimates(centres, np.clip(interval(draws), 0, 1))


def _macro_f1_draws(
    cells: Integers, rows: Floats, segments: int, rng: np.random.Generator
) -> Floats:
    """A Bayesian bootstrap (Rubin 1981) of the confusion matrix's occupied cells."""
    actual, predicted = np.divmod(cells, segments)
    weights = rng.gamma(rows[:, None], size=(len(rows), _DRAWS))
    hits = sum_by(actual, weights * (actual == predicted)[:, None], segments)
    f1 = _f1(hits, sum_by(actual, weights, segments), sum_by(predicted, weights, segments))
    return np.asarray(f1[np.unique(actual)].mean(axis=0))


def score(
    probabilities: Floats,
    codes: Integers,
    segments: list[str],
    base_rates: Floats,
    groups: Integers | None,
    rng: np.random.Generator,
) -> Scores:
    """Scores rows of known `codes`. Those may name segments beyond the probabilities' columns."""
    size, known = len(segments), probabilities.shape[1]
    modelled, column = codes < known, np.minimum(codes, known - 1)
    chosen = probabilities[np.arange(len(codes)), column].astype(float)
    loss = -np.log(np.where(modelled, chosen, FLOOR))
    base_loss = -np.log(np.where(modelled, base_rates[column], FLOOR))
    ratio = loss.mean() / base_loss.mean()
    influence = (loss - ratio * base_loss) / base_loss.mean()

    best = probabilities.argmax(axis=1)
    support, predicted, hits = (
        np.bincount(labels, minlength=size) for labels in (codes, best, codes[best == codes])
    )
    present, f1 = support > 0, _f1(hits, support, predicted)
    inflation = design_effect((best == codes).astype(float), groups)
    # Jeffreys's prior keeps the interval open when there is no hit, or no error.
    right, wrong = (
        rng.gamma(count / inflation + 0.5, size=(2 * _DRAWS, size))
        for count in (hits, support + predicted - 2 * hits)
    )
    cells, cell_rows = np.unique(codes.astype(np.int64) * size + best, return_counts=True)
    macro = f1[present].mean()
    macro_draws = _macro_f1_draws(cells, cell_rows / inflation, size, rng)
    sampled = sampled_f1(probabilities, codes, size, rng)
    sampled_macro = sampled[:, present].mean(axis=1, keepdims=True)

    f1s = _estimates(f1, 2 * right / (2 * right + wrong))
    sampled_f1s = _estimates(sampled.mean(axis=0), sampled)
    commonest, guessed = int(base_rates.argmax()), base_rates * len(codes)
    return Scores(
        rows=len(codes),
        log_loss=loss.mean(),
        accuracy=hits.sum() / len(codes),
        macro_f1=_estimates(macro[None], macro + (macro_draws - macro_draws.mean())[:, None])[0],
        sampled_macro_f1=_estimates(sampled_macro.mean(axis=0), sampled_macro)[0],
        skill=1 - ratio,
        skill_se=influence.std() * np.sqrt(design_effect(influence, groups) / len(codes)),
        per_segment=[
            SegmentScore(
                segment=segment,
                support=support[k],
                predicted=predicted[k],
                precision=hits[k] / predicted[k] if predicted[k] else None,
                recall=hits[k] / support[k] if support[k] else None,
                f1=f1s[k] if support[k] or predicted[k] else None,
                sampled_f1=sampled_f1s[k] if support[k] else None,
            )
            for k, segment in enumerate(segments)
        ],
        confusion=[
            ConfusionCell(actual=segments[cell // size], predicted=segments[cell % size], rows=rows)
            for cell, rows in zip(cells.tolist(), cell_rows.tolist(), strict=True)
        ],
        base_rates=BaseRateScores(
            log_loss=base_loss.mean(),
            accuracy=support[commonest] / len(codes),
            macro_f1=2 * support[commonest] / (support[commonest] + len(codes)) / present.sum(),
            sampled_macro_f1=_f1(support[:known] * base_rates, support[:known], guessed).sum()
            / present.sum(),
        ),
    )
