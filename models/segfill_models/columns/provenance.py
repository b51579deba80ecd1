"""Which labels are guesses: the columns that a filling adds, and what they say when they return."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Literal, get_args

import numpy as np
import polars as pl

from segfill_models.base import Booleans
from segfill_models.columns.spelling import fold, folded, label_key
from segfill_models.columns.values import as_text

Addition = Literal["confidence", "source", "suggested", "reason", "sd"]
"""What a column that a filling adds says about the filled one."""

RECORDED, IMPUTED = "recorded", "imputed"

_CUSTOM_FIELD = "__c"  # Salesforce loads a field of the user's own only under this ending.
_BULK = 10  # So many rows moving together may be a rename that has missed one of them.
_FEWEST_RENAMED = 3
_SPLIT = 0.2  # The share of a vanished value's rows that makes another value its heir.


def _suffixed(column: str, suffix: object) -> str:
    stem = column.removesuffix(_CUSTOM_FIELD)
    return f"{stem}_{suffix}{column[len(stem) :]}"


def is_custom(column: str) -> bool:
    return column.endswith(_CUSTOM_FIELD)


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


def is_addition(column: str) -> bool:
    """Whether a filling may have added this column, for whichever label."""
    return bool(re.search(rf"_({'|'.join(get_args(Addition))})(_\d+)?({_CUSTOM_FIELD})?$", column))


def source_column(column: str, recorded: Booleans, imputed: Booleans) -> pl.Series:
    """`recorded`, `imputed` or null for each row of a filled column."""
    marks = pl.Series(added_name(column, "source"), [None, RECORDED, IMPUTED])
    return marks.gather(np.where(recorded, 1, 2 * imputed))


def filled_columns(columns: Sequence[str]) -> list[str]:
    """Those beside which a filling, or a CRM, marks the guesses."""
    marks = [column for column in columns if "_source" in column.lower()]
    return [column for column in columns if marks and added_columns(column, marks, "source")]


def all_additions(columns: Sequence[str]) -> list[str]:
    """Every column that a filling of any other may have added."""
    return [name for filled in filled_columns(columns) for name in added_columns(filled, columns)]


def marked(frame: pl.DataFrame, label: str, mark: str) -> Booleans:
    found = np.zeros(len(frame), bool)
    for column in added_columns(label, frame.columns, "source"):
        found |= folded(as_text(frame[column])).eq_missing(mark).to_numpy()
    return found


def _marks_in(column: pl.Series) -> set[str]:
    return set(map(fold, as_text(column).drop_nulls().unique()))


def only_confirms(marks: pl.Series, columns: Sequence[str]) -> bool:
    """Whether it is the source column of one of these, and marks nothing as a guess."""
    is_source = any(added_columns(column, [marks.name], "source") for column in columns)
    return is_source and _marks_in(marks) <= {RECORDED, ""}


def label_keys(labels: pl.Series) -> pl.Series:
    """The form in which a guess and a cell are compared."""
    text = as_text(labels)
    return text.replace({label: label_key(label) for label in text.drop_nulls().unique()})


def renames(guesses: pl.Series, labels: pl.Series) -> pl.DataFrame:
    """The guesses whose value has been renamed or merged, rather than corrected row by row.

    Both series are `label_keys` and span the table. The result has each such `guess`, the
    `label` that it became, and whether enough rows agree for that to be `certain`.

    A correction leaves the old value on the rows that people labelled with it. A rename takes it
    out of the column, unless another value is renamed to it at the same time.
    """
    guess, label, rows = pl.col("guess"), pl.col("label"), pl.col("rows")
    left = pl.DataFrame({"guess": labels}).group_by(guess).len("left")
    moves = (
        pl.DataFrame({"guess": guesses, "label": labels})
        .drop_nulls("guess")
        .group_by(guess, label)
        .len("rows")
        .with_columns(most=rows > rows.sum().over(guess) / 2)
        .drop_nulls("label")
        .with_columns(share=rows / rows.sum().over(guess))
        .filter((rows == rows.max().over(guess)) | (pl.col("share") >= _SPLIT), guess != label)
        .join(left, on="guess", how="left")
        .with_columns(
            gone=pl.col("left").fill_null(0) <= rows // _BULK,
            certain=((pl.col("share") > 0.5) & (rows >= _BULK))
            | (pl.col("most") & (rows >= _FEWEST_RENAMED)),
        )
    )
    reused = (rows >= _BULK) & pl.col("certain") & guess.is_in(label.implode())
    while len(kept := moves.filter(pl.col("gone") | reused)) < len(moves):
        moves = kept
    return moves.select(guess, label, "certain")


def guesses_in(frame: pl.DataFrame, label: str) -> Booleans:
    """Rows marked as imputed that nobody has corrected. They must never become training rows."""
    guessed = marked(frame, label, IMPUTED)
    suggestions = added_columns(label, frame.columns, "suggested")
    if not suggestions or not guessed.any():
        return guessed
    labels = label_keys(frame[label])
    # Ours comes last, if the user had a column of that name.
    suggested = label_keys(frame[suggestions[-1]]).set(pl.Series(~guessed), None)
    renamed = renames(suggested, labels).select(pl.struct("guess", "label")).to_series()
    pairs = pl.DataFrame({"guess": suggested, "label": labels}).to_struct()
    corrected = (labels != suggested).fill_null(False) & ~pairs.is_in(renamed.implode())
    return np.asarray(guessed & ~corrected.to_numpy())


def without_other_guesses(frame: pl.DataFrame, label: str) -> pl.DataFrame:
    """Blanks the guesses in every other column, which are no evidence about this one."""
    others = [name for name in filled_columns(frame.columns) if name != label]
    blanked = [frame[name].set(pl.Series(guesses_in(frame, name)), None) for name in others]
    return frame.with_columns(blanked) if blanked else frame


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


def crm_field(label: str, addition: Addition, table: pl.DataFrame, salesforce: bool) -> str:
    """The field that takes an addition in a CRM: its own for the purpose, or else a legal name."""
    for name in added_columns(label, table.columns, addition):
        if addition != "source" or not table[name].count() or _holds_sources(table[name]):
            return name
    name = added_name(label + _CUSTOM_FIELD * (salesforce and not is_custom(label)), addition)
    return place_additions([name], table)[name]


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
    marks = _marks_in(column)
    return bool(marks) and marks <= {RECORDED, IMPUTED, ""}
