"""When two spellings mean the same thing."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

from segfill_models.errors import SpecError

_DASHES = str.maketrans("‐‑–—−", "-----")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(?:\s+-\s+|\s+|[-_])(?=[^\W_])")
_ZERO_FRACTION = re.compile(r"(-?[0-9]+)\.00?")


def fold(text: str) -> str:
    """The same for spellings that differ only in case, width or outer spaces."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def folded(values: pl.Series) -> pl.Series:
    return values.replace({spelling: fold(spelling) for spelling in values.drop_nulls().unique()})


def label_key(label: str) -> str:
    """As `fold`, and also the same for `Mid-Market` and `Mid Market`, or `541511` and `541511.0`.

    Other marks count: `C`, `C++` and `C#` differ, as do `A` and `A-`, and `62.1` and `62.10`.
    """
    text = fold(label).translate(_DASHES)
    if whole := _ZERO_FRACTION.fullmatch(text):
        return whole[1]

    def joint(gap: re.Match[str]) -> str:
        is_range = text[gap.start() - 1].isdigit() and text[gap.end()].isdigit()
        return (gap[0].strip() or " ") if is_range else " "

    return _BETWEEN_WORDS.sub(joint, text)


def commonest_first(values: pl.Series) -> list[str]:
    """The different spellings in a text column."""
    counts = values.drop_nulls().rename("value").value_counts()
    return counts.sort("count", "value", descending=[True, False])["value"].to_list()


def respellings(values: pl.Series) -> dict[str, str]:
    """Maps each rarer or padded spelling in a text column to the commonest one, trimmed."""
    commonest: dict[str, str] = {}
    changes = {}
    for spelling in commonest_first(values):
        chosen = commonest.setdefault(fold(spelling), spelling.strip())
        if chosen != spelling:
            changes[spelling] = chosen
    return changes


def nearest_hint(name: str, names: Iterable[str]) -> str:
    """A sentence naming the nearest match, to end an error message with."""
    by_fold = {fold(candidate): candidate for candidate in names}
    if all(numbered := [by_fold.get(f"{fold(name)}_{number}") for number in (1, 2)]):
        return f" The header may repeat it: name {numbered[0]!r} or {numbered[1]!r}."
    matches = difflib.get_close_matches(fold(name), by_fold, n=1, cutoff=0)
    return f" The nearest match is {by_fold[matches[0]]!r}." if matches else ""


def find_column(name: str, columns: Sequence[str], field: str | None = None) -> str:
    """The table's own spelling of a column name."""
    if name in columns:
        return name
    for column in columns:
        if fold(column) == fold(name):
            return column
    raise SpecError(f"There is no column {name!r}.{nearest_hint(name, columns)}", field)
