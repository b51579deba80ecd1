"""Labels that look like one segment but might not be, such as `MM` beside `Mid-Market`.

Only a person can tell, so they are pointed out and never merged.
"""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import polars as pl

from segfill_models.columns.labels import LabelRule, Labels
from segfill_models.columns.spelling import label_key
from segfill_models.records import Record

Likeness = Literal["punctuation", "typo", "initials", "abbreviation"]
Words = tuple[str, ...]
Keys = Callable[[Words], set[str]]
Test = Callable[[Words, Words], bool]

# A number is one word, and so is a grade with its sign, or a name such as `C#`.
_WORD = re.compile(r"-?[0-9][0-9.,\-]*[+%]?|[^\W\d_]+(?:[+#]+|-(?!\w))?|[<>≤≥$€£¥]")
_JOINERS = {"and", "of", "the"}
_LONGEST, _MOST_COMPARED = 60, 50
_TYPO_LETTERS, _TYPO_RARITY = 5, 3


class LookAlike(Record):
    """A label that may be another way of writing a commoner one."""

    label: str
    rows: int
    resembles: str
    by: Likeness


def look_alikes(column: pl.Series) -> list[LookAlike]:
    """Those among a column's labels, as a default spec reads them."""
    return among(LabelRule(column.name).recode(column.to_frame()))


def among(labels: Labels) -> list[LookAlike]:
    """The surest likenesses are settled first, and their labels take no part in the rest."""
    rows = dict(zip(labels.segments, labels.counts.tolist(), strict=True))
    order = sorted(rows, key=lambda label: (-rows[label], -len(label), label))
    words = {label: _words(label) for label in order if len(label) <= _LONGEST}
    found: dict[str, LookAlike] = {}
    for by, (keys, test) in _TESTS.items():
        pairs = _pairs(
            {label: w for label, w in words.items() if w and label not in found}, keys, test
        )
        if by == "typo":
            pairs = [(a, b) for a, b in pairs if _TYPO_RARITY * rows[a] <= rows[b]]
        elif by != "punctuation":  # A short form that fits several labels points to none.
            fits = Counter(min(pair, key=len) for pair in pairs)
            pairs = [pair for pair in pairs if fits[min(pair, key=len)] == 1]
        for label, other in pairs:
            found.setdefault(
                label, LookAlike(label=label, rows=rows[label], resembles=other, by=by)
            )
    for label in filter(found.__contains__, order):  # Each ends at a label that stays.
        if further := found.get(found[label].resembles):
            found[label] = found[label].changed(resembles=further.resembles)
    return [found[label] for label in order if label in found]


def label_map_for(alikes: Sequence[LookAlike], earlier: Mapping[str, str]) -> dict[str, str]:
    """The spec's `label_map` that would merge them all, on top of an earlier one."""
    merges = {alike.label: alike.resembles for alike in alikes}
    return {label: merges.get(other, other) for label, other in earlier.items()} | merges


def look_alike_notes(alikes: Sequence[LookAlike], label_map: Mapping[str, str]) -> list[str]:
    examples = ", ".join(f"{alike.label!r} like {alike.resembles!r}" for alike in alikes[:3])
    note = (
        f"Some labels look alike, and were learned as different segments: {examples}. If they are "
        f'the same, add to the spec "label_map": {json.dumps(label_map, ensure_ascii=False)}'
    )
    return [note] if alikes else []


def _words(label: str) -> Words:
    letters = unicodedata.normalize("NFKD", label_key(label))
    plain = re.sub("[\u0300-\u036f]", "", letters)
    words = _WORD.findall(unicodedata.normalize("NFC", plain))
    return tuple(word for word in words if word not in _JOINERS)


def _pairs(words: Mapping[str, Words], keys: Keys, test: Test) -> list[tuple[str, str]]:
    """Each label with the commoner ones that it is like. Only those that share a key are tested."""
    sharing: dict[str, list[str]] = defaultdict(list)
    pairs = []
    for label, own in words.items():
        for key in sorted(keys(own)):
            rivals = sharing[key][:_MOST_COMPARED]
            pairs += [(label, r) for r in rivals if test(own, words[r]) or test(words[r], own)]
            sharing[key].append(label)
    return list(dict.fromkeys(pairs))


def _numbers(words: Words) -> list[str]:
    return [word for word in words if not word.isalpha()]


def _initials(words: Words) -> str:
    return "".join(word[0] for word in words)


def _with_a_letter_dropped(words: Words) -> set[str]:
    """Two labels share one of these if a letter was added, lost, changed or moved."""
    text = " ".join(words)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)) if text[at].isalpha())}


def _is_typo(one: Words, other: Words) -> bool:
    """Not where the word is short, as in `Tier A` and `Tier B`, or is not in Latin letters."""
    changed = set(one) ^ set(other)
    is_plain = all(word.isascii() and word.isalpha() for word in changed)
    return is_plain and max(map(len, changed), default=0) >= _TYPO_LETTERS


def _is_initials_of(short: Words, long: Words) -> bool:
    return len(long) > 1 and not _numbers(long) and "".join(short) == _initials(long)


def _abbreviates(short: Words, long: Words) -> bool:
    """Word for word: `Ent` and `Enterprise`, or `Mid Mkt` and `Mid-Market`."""

    def shortens(part: str, word: str) -> bool:
        is_long_enough = len(part) >= 3 and len(word) >= len(part) + 2 and word.isalpha()
        letters = iter(word)
        is_skeleton = not set(part[1:]) & set("aeiou") and all(c in letters for c in part)
        return part == word or (is_long_enough and (word.startswith(part) or is_skeleton))

    return len(short) == len(long) and short != long and all(map(shortens, short, long))


_TESTS: dict[Likeness, tuple[Keys, Test]] = {
    "punctuation": (lambda words: {"".join(words)}, lambda a, b: _numbers(a) == _numbers(b)),
    "typo": (_with_a_letter_dropped, _is_typo),
    "abbreviation": (lambda words: {_initials(words) + repr(_numbers(words))}, _abbreviates),
    "initials": (lambda words: {_initials(words), "".join(words)}, _is_initials_of),
}
