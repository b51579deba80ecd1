"""Chooses the columns whose words tell the label, since each idle one dilutes the others."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from segfill_models.base import Integers
from segfill_models.columns.encoding import TextInput
from segfill_models.columns.labels import Labels
from segfill_models.columns.meaning import TypedFrame
from segfill_models.segment.stacking.counts import skill
from segfill_models.segment.stacking.leakage import HOPELESS, excess_absence, stand_ins
from segfill_models.segment.stacking.learners.ngrams.logistic import fit_logistic
from segfill_models.segment.stacking.learners.temperature import best_scale
from segfill_models.segment.stacking.text.templates import without_label
from segfill_models.text.cleaning import Texts, distinct, fingerprints
from segfill_models.text.ngrams import Vocabulary

_MOST_COLUMNS = 4
_SAMPLE = 3000
_FEWEST_VALUES = 8
_FEWEST_TO_TEST = 30
_ENOUGH_TO_DISMISS = 600  # With fewer texts, the encoder may know what n-grams cannot yet show.
_CLEAR_GAIN = 4.0  # In log likelihood; one column in 400 gains that by chance.
_LEAST_SHARE = 0.1  # Of the best column's gain.
_TELLING_LEVELS = 0.25
_WORD = r"\p{L}{3}|[\p{Han}\p{Katakana}\p{Hangul}]{2}"
_RANDOM = r"^\S*(\d\p{L}+\d|\d{4})\S*$"


@dataclass(frozen=True)
class TextColumn:
    input: TextInput
    visible: Texts
    """Every row's text, less the label where that was built into it."""
    had_label: bool
    hidden: float
    """The share of labelled rows in which to hide it, because blank rows lack it."""
    gain: float
    """Log likelihood over the base rates, for each text that the trial did not learn from."""
    is_clear: bool
    values: int
    """Different texts among the labelled rows."""


def holds_words(cells: pl.Series) -> bool:
    different = cells.drop_nulls().unique().cast(pl.String)
    wordy = different.str.contains(_WORD) & ~different.str.contains(_RANDOM)
    return len(different) >= _FEWEST_VALUES and 2 * wordy.sum() > len(different)


def _trial(texts: Texts, labels: Integers) -> tuple[float, bool]:
    """Each half of some different texts is predicted from the other."""
    if len(texts) < _FEWEST_TO_TEST:
        return 0.0, False
    labels = np.unique(labels, return_inverse=True)[1]
    features, half = Vocabulary.learn(texts, 20_000).tf_idf(texts), np.arange(len(texts)) % 2 == 0
    scores, log_rates = np.zeros((2, len(texts), labels.max() + 1), np.float32)
    for part in half, ~half:
        counts = np.bincount(labels[part], minlength=scores.shape[1]).astype(np.float32) + 0.5
        model = fit_logistic(features[part], labels[part], counts / counts.sum(), steps=4)
        scores[~part], log_rates[~part] = model.scores(features[~part]), model.log_base_rates
    gain = best_scale(scores, log_rates, labels)[1]
    return max(gain, 0) / len(texts), gain > _CLEAR_GAIN


def _examined(cells: pl.Series, labels: Labels) -> TextColumn:
    texts = TextInput(name=cells.name).encode(cells)
    different, which = distinct(texts)
    blanks = [different[int(place)] for place in stand_ins(which, labels.known)]
    texts[np.isin(which, [different.index(blank) for blank in blanks])] = ""
    # A random order that does not depend on the table's own.
    mixed = fingerprints(different)[which] * (2 * labels.codes + 3).astype(np.uint64)
    order = np.argsort(mixed, kind="stable")
    order = order[texts[order] != ""]
    sides = order[labels.known[order]], order[~labels.known[order]]
    stripped = None
    if all(map(len, sides)):
        spread = [side[:: len(side) // _SAMPLE + 1] for side in sides]
        stripped = without_label(texts, labels, np.concatenate(spread))
    visible = texts if stripped is None else stripped
    first = np.unique(distinct(visible[sides[0]])[1], return_index=True)[1]
    rows = sides[0][first[:_SAMPLE]]
    return TextColumn(
        TextInput(name=cells.name, stand_ins=blanks),
        visible,
        stripped is not None,
        excess_absence(texts == "", labels.known),
        *_trial(visible[rows], labels.codes[rows]),
        values=len(first),
    )


def _is_promising(column: TextColumn, is_category: bool, labels: Labels) -> bool:
    """For a table in which no column's words clearly carry over to new texts."""
    if column.values >= _ENOUGH_TO_DISMISS or not column.values:
        return False
    if not is_category:
        return True
    levels = distinct(column.visible[labels.known])[1]
    return not column.hidden and skill(levels, labels.codes[labels.known]) > _TELLING_LEVELS


def choose_texts(table: TypedFrame, names: list[str], labels: Labels) -> list[TextColumn]:
    """The most telling first, each with its weight."""
    examined = [_examined(table.frame[name], labels) for name in names]
    examined = [column for column in examined if column.hidden <= HOPELESS]
    examined.sort(key=lambda column: -column.gain)
    clear = [column for column in examined if column.is_clear]
    chosen = [column for column in clear if column.gain >= _LEAST_SHARE * clear[0].gain] or [
        column
        for column in examined
        if _is_promising(column, table.meanings[column.input.name] == "category", labels)
    ]
    chosen = chosen[:_MOST_COLUMNS]
    says = np.sqrt([column.gain if clear else 1 for column in chosen])
    return [
        replace(column, input=column.input.changed(weight=say / says.sum()))
        for column, say in zip(chosen, says, strict=True)
    ]
