"""Text that is built from the label, such as `Acme - Enterprise`, where the label is recorded."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from segfill_models.base import Integers
from segfill_models.columns.labels import Labels
from segfill_models.text.cleaning import Texts, cleaned
from segfill_models.text.ngrams import words_in

Phrases = Sequence[Sequence[re.Pattern[str]]]
"""For each segment."""

_TYPICAL = 0.3  # A segment's code is in at least this share of its rows,
_PURE = 0.8  # and this share of the rows that have it are of that segment.


def _phrase(words: Sequence[str]) -> re.Pattern[str]:
    body = r"\W*".join(map(re.escape, words)) or "(?!)"
    return re.compile(rf"\W*(?<![a-z0-9]){body}(?![a-z0-9])\W*")


def _codes(texts: Texts, codes: Integers, segments: int) -> Phrases:
    """Words that mark one segment, as an abbreviation of it would."""
    counts: list[Counter[str]] = [Counter() for _ in range(segments)]
    for text, code in zip(texts, codes, strict=True):
        counts[code].update(set(words_in(text)))
    overall: Counter[str] = Counter()
    for own in counts:
        overall.update(own)
    return [
        [
            _phrase([word])
            for word, n in own.items()
            if n >= max(_TYPICAL * rows, _PURE * overall[word], 3)
        ]
        for own, rows in zip(counts, np.bincount(codes, minlength=segments), strict=True)
    ]


def _leaks(phrases: Phrases, texts: Texts, codes: Integers, rarity: float) -> bool:
    """Whether most segments' labelled rows have their phrases, and blank rows far less often.

    Segments that are rarely left blank lack words there too, but most segments cannot be such.
    """
    known = codes >= 0
    pairs = zip(texts[known], codes[known], strict=True)
    has_own = np.array([any(p.search(text) for p in phrases[code]) for text, code in pairs])
    ours, noise = has_own.mean(), np.sqrt(0.25 / known.sum() + 0.25 / (~known).sum())
    rows, marked = (np.bincount(codes[known], weights) for weights in (None, has_own))
    if ours < max(0.05, 3 * noise) or np.mean((marked > ours / 2 * rows)[rows > 0]) <= 0.5:
        return False
    anyone = re.compile("|".join(p.pattern.removeprefix(r"\W*") for own in phrases for p in own))
    theirs = np.mean([bool(anyone.search(text)) for text in texts[~known]])
    return bool(theirs < rarity * ours and ours - theirs > 3 * noise)


def _stripped(text: str, phrases: Sequence[re.Pattern[str]]) -> str:
    """Once each, since a firm may also have the word in its own name."""
    for phrase in phrases:
        if found := list(phrase.finditer(text)):
            text = f"{text[: found[-1].start()]} {text[found[-1].end() :]}".strip()
    return text


def without_label(texts: Texts, labels: Labels, sample: Integers) -> Texts | None:
    """The texts with each row's label cut out of them, if it was built in. `sample` decides."""
    codes, result = labels.codes[sample], None
    known, rows = sample[codes >= 0], np.flatnonzero(labels.known)

    def strip(current: Texts, phrases: Phrases) -> Texts:
        current = current.copy()
        current[rows] = [_stripped(current[row], phrases[labels.codes[row]]) for row in rows]
        return current

    names = [[_phrase(words_in(cleaned(segment)))] for segment in labels.segments]
    if _leaks(names, texts[sample], codes, rarity=0.5):
        result = texts = strip(texts, names)
    # Blank rows may hold a segment's name by nature, but hardly ever a code that leaks.
    marks = _codes(texts[known], labels.codes[known], len(names))
    return strip(texts, marks) if _leaks(marks, texts[sample], codes, rarity=0.1) else result
