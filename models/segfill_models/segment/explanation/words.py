"""Which words of a record's texts speak for its label. Each is scored as a text of its own."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import logit, softmax

from segfill_models.base import Floats, Integers
from segfill_models.columns.values import as_text
from segfill_models.segment.scorer import chunks
from segfill_models.segment.stacking.scorer import StackScorer
from segfill_models.text.cleaning import Texts, cleaned, distinct, typed_words
from segfill_models.threads import in_parallel

_MOST_SCORED = 40
_MOST_NAMED = 3
_LEAST_SHARE = 0.6  # Of the strongest word's evidence.

Words = dict[str, tuple[list[str], float]]
"""For each text column that has telling words: those, and their share of the texts' effect."""


def _named(found: Sequence[tuple[float, str, str]]) -> Words:
    ranked = sorted(found, key=lambda word: -word[0])[:_MOST_NAMED]
    telling = [word for word in ranked if word[0] > 0 and word[0] >= _LEAST_SHARE * ranked[0][0]]
    total, words = sum(evidence for evidence, _, _ in telling), Words()
    for evidence, name, word in telling:
        earlier, share = words.get(name, ([], 0.0))
        words[name] = [*earlier, word], share + evidence / total
    return words


def _log_odds_ratios(scorer: StackScorer, texts: Texts) -> Floats:
    """Odds, since a probability saturates just where words differ most."""
    parts = [texts[:, part] for part in chunks(texts.shape[1], scorer.row_cost)]
    chances = softmax(np.vstack(in_parallel(scorer.text_logits, parts)).astype(float), axis=1)
    return np.asarray(logit(chances.clip(1e-12, 1 - 1e-12)) - logit(scorer.base_rates[0]))


def telling_words(scorer: StackScorer, cells: pl.DataFrame, labels: Integers) -> list[Words]:
    """`cells` has the model's text columns, in its order."""
    found: list[list[tuple[float, str, str]]] = [[] for _ in labels]
    for place, column in enumerate(cells):
        listed = [typed_words(cell or "")[:_MOST_SCORED] for cell in as_text(column)]
        rows = np.repeat(np.arange(len(listed)), list(map(len, listed)))
        words = [word for own in listed for word in own]
        if not words:
            continue
        different, which = distinct([cleaned(word) for word in words])
        texts = np.full((cells.width, len(different)), "", object)
        texts[place] = different
        evidence = _log_odds_ratios(scorer, texts)[which, labels[rows]]
        for row, word, strength in zip(rows.tolist(), words, evidence.tolist(), strict=True):
            found[row].append((strength, column.name, word))
    return [_named(own) for own in found]
