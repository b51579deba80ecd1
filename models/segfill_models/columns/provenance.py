"""Which labels are guesses: the columns that a filling adds, and what they say when they return."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Literal, get_args

import numpy as np
import polars as pl

from segfill_models.base import Booleans
from segfill_models.columns.spelling import fold, folded
from segfill_models.columns.values import as_text

Addition = Literal["confidence", "source", "suggested", "reason", "sd"]
"""What a column that a filling adds says about the filled one."""

RECORDED, IMPUTED = "recorded", "imputed"

_CUSTOM_FIELD = "__c"  # Salesforce loads a field of the user's own only under this ending.


def _suffixed(column: str, suffix: object) -> str:
    stem = column.removesuffix(_CUSTOM_FIELD)
    return f"{stem}_{suffix}{column[len(stem) :]}"


def added_name(column: str, addition: Addition) -> str:
    return _suffixed(column, addition)


def _is_named_after(column: str, added: str) -> bool:
    """Whether the names agree but for a number that made one unique, and Salesforce's ending."""
    ours, theirs = (fold(name).replace(_CUSTOM_FIELD, "") for name in (added, column))
    return bool(re.fullmatch(rf"{re.escape(ours)}(_\d+)?", theirs))


def added_columns(label: str, columns: Sequence[str], *additions: Addition) -> list[str]:
    """Those that an earlier filling may have added for a label: of these sorts, or of any."""
    names = [added_name(label, addition) for addition in additions or get_args(Addition)]
    return [column for column in columns if any(_is_named_after(column, name) for name in names)]


def source_column(column: str, recorded: Booleans, imputed: Booleans) -> pl.Series:
    """`recorded`, `imputed` or null for each row of a filled column."""
    marks = pl.Series(added_name(column, "source"), [None, RECORDED, IMPUTED])
    return marks.gather(np.where(recorded, 1, 2 * imputed))


def guesses_in(frame: pl.DataFrame, label: str) -> Booleans:
    """Rows that an earlier filling marked as imputed. They must never become training rows."""
    marked = np.zeros(len(frame), bool)
    for column in added_columns(label, frame.columns, "source"):
        marked |= folded(as_text(frame[column])).eq_missing(IMPUTED).to_numpy()
    return marked


def without_echoes(
    frame: pl.DataFrame, label: str, ids: pl.Series, sent: pl.DataFrame
) -> pl.DataFrame:
    """Blanks the labels that only echo a guess in `sent`, and trusts those that a person changed.

    `sent` has the columns `id` and `label`.
    """
    sources = added_columns(label, frame.columns, "source")
    here = pl.DataFrame({"id": ids, "label": folded(as_text(frame[label]))}).with_row_index()
    echoes = here.join(sent.with_columns(folded(sent["label"])), on=["id", "label"], how="semi")
    echoed = here["index"].is_in(echoes["index"].implode())
    changed = ids.is_in(sent["id"].implode()).fill_null(False) & ~echoed
    # A row with a confidence comes from a filled file, whose guess may well be a newer one.
    for confidence in added_columns(label, frame.columns, "confidence"):
        changed &= frame[confidence].is_null()
    for source in sources:
        echoed &= folded(as_text(frame[source])).ne_missing(RECORDED)
    return frame.with_columns(
        frame[label].set(echoed, None),
        *(as_text(frame[source]).set(changed, RECORDED) for source in sources),
    )


def place_additions(added: Sequence[str], cells: pl.DataFrame) -> dict[str, str]:
    """The name that each added column takes in a user's table.

    One that an earlier filling added is refreshed where it stands. One whose name the user has
    taken gets the suffix `_2`, `_3` and so on.
    """
    places, taken = _earlier_places(added, cells), set(map(fold, cells.columns))
    for name in added:
        if name not in places:
            candidates = (_suffixed(name, n) if n > 1 else name for n in count(1))
            places[name] = next(free for free in candidates if fold(free) not in taken)
            taken.add(fold(places[name]))
    return places


def _earlier_places(added: Sequence[str], cells: pl.DataFrame) -> dict[str, str]:
    """A source column is known by its values, and the others by standing beside it as they were
    added. A column of the user's that merely has such a name is therefore safe.
    """
    earlier: dict[str, str] = {}
    for place, source in enumerate(added):
        if not source.removesuffix(_CUSTOM_FIELD).endswith("_source"):
            continue
        for position, column in enumerate(cells):
            if _is_named_after(column.name, source) and _holds_sources(column):
                block = dict(enumerate(added, position - place))
                earlier |= {
                    block[index]: name
                    for index, name in enumerate(cells.columns)
                    if index in block and _is_named_after(name, block[index])
                }
    return earlier


def _holds_sources(column: pl.Series) -> bool:
    marks = set(map(fold, as_text(column).drop_nulls().unique()))
    return bool(marks) and marks <= {RECORDED, IMPUTED, ""}
