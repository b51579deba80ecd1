"""Keeps text that begins like a formula from being run when a spreadsheet opens a CSV file."""

import polars as pl

from segfill.tables.columns.numbers import is_number
from segfill_models.threads import in_parallel

_GUARD = "'"
_FORMULA_START = r"(?:[\t\r]|\s*[=@＝＠]|\s*[-+－＋]\s*\S)"
_PLAIN_NUMBER = r"^[-+][0-9]+(?:\.[0-9]+)?$"


def guarded(text: pl.Series) -> pl.Series:
    """Puts an apostrophe before each cell that a spreadsheet would evaluate."""
    formulas = _formulas_among(text)
    return text.replace(formulas, [_GUARD + cell for cell in formulas]) if formulas else text


def without_guards(cells: pl.DataFrame) -> pl.DataFrame:
    """Undoes `guarded`, in the header too, so that a file we wrote reads as it did before."""
    names = _unguarded(pl.Series(cells.columns)).to_list()
    if len(set(names)) < len(names):
        names = cells.columns
    return pl.DataFrame(dict(zip(names, in_parallel(_unguarded, cells), strict=True)))


def _unguarded(text: pl.Series) -> pl.Series:
    formulas = _formulas_among(text.filter(text.str.starts_with(_GUARD)).str.slice(1))
    return text.replace([_GUARD + cell for cell in formulas], formulas) if formulas else text


def _formulas_among(text: pl.Series) -> list[str]:
    suspects = text.filter(text.str.contains(f"^{_FORMULA_START}"))
    suspects = suspects.filter(~suspects.str.contains(_PLAIN_NUMBER)).unique()
    return [cell for cell in suspects if cell[0] in "\t\r" or not is_number(cell)]
