"""Keeps a cell from running anything when a spreadsheet opens a CSV file."""

import re
import unicodedata

import polars as pl

from segfill.tables.columns.numbers import is_number
from segfill_models.threads import in_parallel

_GUARD = "'"
_SIGNED = r"'*\s*[-+=@－＋＝＠]"
_PLAIN_NUMBER = r"^[-+][0-9]+(?:\.[0-9]+)?$"
# After `+`, `-` or `@`, which also begin phone numbers, lists and handles, it takes one of these.
_CODE = re.compile(
    r"""
    ^\s*=
    | [^\W\d][\w.]{0,40} (\( | \s+\( (?![^\W\d]+([ ][^\W\d]+)*\)) )  # a function, not a remark
    | \| | \[ | !\S | '\#                                       # another program or file
    | \d \s* [+*^&] \s* \w                                      # arithmetic
    """,
    re.VERBOSE,
)


def needs_guard(text: pl.Series) -> pl.Series:
    """Which cells could run something, or begin with an apostrophe that an upload would remove."""
    suspects = text.filter(text.str.contains(f"^{_SIGNED}") & ~text.str.contains(_PLAIN_NUMBER))
    found = [cell for cell in suspects.unique() if _is_guarded(cell) or _is_code(cell)]
    return text.is_in(found).fill_null(False)


def guarded(text: pl.Series, needed: pl.Series) -> pl.Series:
    return (_GUARD + text).zip_with(needed, text).alias(text.name) if needed.any() else text


def without_guards(cells: pl.DataFrame) -> pl.DataFrame:
    """Undoes `guarded`, and the guards that other programs put before any sign."""

    def unguarded(text: pl.Series) -> pl.Series:
        found = list(filter(_is_guarded, text.filter(text.str.starts_with(_GUARD)).unique()))
        return text.replace(found, [cell[1:] for cell in found]) if found else text

    return pl.DataFrame(in_parallel(unguarded, cells))


def _is_code(cell: str) -> bool:
    text = unicodedata.normalize("NFKC", cell)
    return not text.startswith(_GUARD) and bool(_CODE.search(text)) and not is_number(text)


def _is_guarded(cell: str) -> bool:
    return bool(re.match(_GUARD + _SIGNED, cell)) and not is_number(cell[1:])
