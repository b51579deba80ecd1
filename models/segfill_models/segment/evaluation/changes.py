"""What changed between two fits of the same label: shares, scores, segments and columns."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from segfill_models.base import Floats
from segfill_models.columns.record_ids import record_keys
from segfill_models.records import Record

if TYPE_CHECKING:
    from segfill_models.segment.model import SegmentModel
    from segfill_models.segment.on_table import SegmentsOnTable

DRIFT_THRESHOLD = 0.1
"""The population stability index above which a column is reported."""
_BINS = 10


class Change(Record):
    """A figure in the earlier fit and in the later one. It is null where a fit has none."""

    name: str
    before: float | None
    after: float | None


class Drift(Record):
    """A column whose values are spread differently than they were."""

    column: str
    stability_index: float
    """Population stability index. By convention 0.1 is a moderate shift and 0.25 a large one."""


class Hindsight(Record):
    """How the earlier fit's guesses fared on rows that people have labelled since."""

    rows: int
    accuracy: float
    expected_accuracy: float
    """The mean confidence of those guesses."""
    written_back: int = 0
    """How many of the rows had gone to the CRM. People correct such guesses more readily than
    they confirm them, so these make `accuracy` too low."""
    corrected: int = 0
    """How many of those a person changed."""


class Changes(Record):
    """How a refit differs from the fit that was current before it."""

    counts: list[Change]
    shares: list[Change]
    scores: list[Change]
    """Held-out scores."""
    new_segments: list[str]
    vanished_segments: list[str]
    drifted: list[Drift]
    hindsight: Hindsight | None
    """Null without an id column, or if no guess has been labelled since."""


def _counts(model: "SegmentModel") -> dict[str, float | None]:
    return {"labelled": model.summary.labelled, "unlabelled": model.summary.unlabelled}


def _shares(model: "SegmentModel") -> dict[str, float | None]:
    estimates = {p.name: p.estimate for p in model.summary.parameters}
    return {segment: estimates[f"share[{segment}]"] for segment in model.summary.segments}


def _scores(model: "SegmentModel") -> dict[str, float | None]:
    scores = model.evaluation.held_out
    return {
        "skill": scores.skill,
        "log_loss": scores.log_loss,
        "accuracy": scores.accuracy,
        "macro_f1": scores.macro_f1.estimate,
    }


def _paired(before: dict[str, float | None], after: dict[str, float | None]) -> list[Change]:
    return [Change(name=n, before=before.get(n), after=after.get(n)) for n in after | before]


def _binned(values: pl.Series, reference: pl.Series) -> Floats:
    """Shares in the reference's deciles or commonest levels, with a bin for blanks."""
    if reference.dtype.is_numeric():
        edges = np.unique(np.quantile(reference.drop_nulls(), np.arange(1, _BINS) / _BINS))
        counts = np.bincount(np.searchsorted(edges, values.drop_nulls()), minlength=len(edges) + 1)
    else:
        levels = reference.drop_nulls().rename("level").value_counts()
        commonest = levels.sort("count", "level", descending=True)["level"].head(_BINS)
        listed = [(values == level).sum() for level in commonest]
        counts = np.array([*listed, values.count() - sum(listed)])
    smoothed = np.append(counts, values.null_count()) + 0.5  # An empty bin would give infinity.
    return np.asarray(smoothed / smoothed.sum())


def stability_index(before: pl.Series, after: pl.Series) -> float:
    """The sum over bins of (q - p) log(q / p)."""
    p, q = _binned(before, before), _binned(after, before)
    return float(np.sum((q - p) * np.log(q / p)))


def drifted_columns(before: pl.DataFrame, after: pl.DataFrame, columns: list[str]) -> list[Drift]:
    """Worst first. Dates are left out, because they move on by nature."""
    # Under no change the index is about chi-square times this, so small tables need a higher bar.
    noise = 3 * _BINS * (1 / len(before) + 1 / len(after))
    indices = {
        name: stability_index(before[name], after[name])
        for name in columns
        if after.schema.get(name) == before[name].dtype
        and not before[name].dtype.is_temporal()
        and before[name].count()
    }
    worst_first = sorted(indices.items(), key=lambda item: -item[1])
    bar = max(DRIFT_THRESHOLD, noise)
    return [Drift(column=name, stability_index=index) for name, index in worst_first if index > bar]


def _hindsight(
    before: "SegmentsOnTable", after: "SegmentsOnTable", written_back: pl.Series
) -> Hindsight | None:
    guesses, spec = before.imputed, after.model.spec
    if guesses.ids is None or (ids := spec.ids(after.frame)) is None:
        return None
    labels = spec.label_rule.recode(after.frame, guesses.segments)
    recorded = pl.DataFrame({"id": record_keys(ids), "actual": labels.codes}).filter(labels.known)
    checked = pl.DataFrame(
        {"id": record_keys(guesses.ids), "guess": guesses.best, "confidence": guesses.confidence}
    ).join(recorded, on="id")
    if checked.is_empty():
        return None
    right = (checked["guess"] == checked["actual"]).to_numpy()
    written = checked["id"].is_in(written_back.implode()).to_numpy()
    return Hindsight(
        rows=len(checked),
        accuracy=right.mean(),
        expected_accuracy=checked["confidence"].to_numpy().mean(),
        written_back=written.sum(),
        corrected=np.sum(written & ~right),
    )


def changes_between(
    before: "SegmentsOnTable", after: "SegmentsOnTable", written_back: pl.Series
) -> Changes:
    """`written_back` holds the ids whose guesses have been handed to the CRM."""
    old, new = before.model.summary.segments, after.model.summary.segments
    return Changes(
        counts=_paired(_counts(before.model), _counts(after.model)),
        shares=_paired(_shares(before.model), _shares(after.model)),
        scores=_paired(_scores(before.model), _scores(after.model)),
        new_segments=sorted(set(new) - set(old)),
        vanished_segments=sorted(set(old) - set(new)),
        drifted=drifted_columns(before.frame, after.frame, before.model.inputs),
        hindsight=_hindsight(before, after, written_back),
    )
