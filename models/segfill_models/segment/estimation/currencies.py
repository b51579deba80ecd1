"""Amounts whose currency has a column of its own must not be added across currencies."""

import re

import polars as pl

from segfill_models.base import Integers
from segfill_models.columns.meaning import words_of
from segfill_models.columns.spelling import folded
from segfill_models.errors import SpecError

_CODES = (
    "aed|ars|aud|brl|cad|chf|clp|cny|cop|czk|dkk|eur|gbp|hkd|huf|idr|ils|inr|jpy|krw|mxn|myr|ngn"
    "|nok|nzd|php|pln|ron|rub|sar|sek|sgd|thb|try|twd|usd|vnd|zar"
)
_CURRENCY = re.compile(r"currency|\bccy\b|währung|waehrung|devise|moneda|moeda|valuta|通貨|币种")
_ONE_CURRENCY = re.compile(rf"\b({_CODES}|converted)\b|\bcurrency$")
"""As in `Amount (converted)`, `Amount USD` and `Amount in company currency`."""
_NOT_MONEY = re.compile(r"\b(count|quantity|qty|units|seats|employees|staff|days|probability)\b")


def _names_currencies(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    if _CURRENCY.search(words_of(column.name)):
        return True
    values = column.drop_nulls().unique()
    return len(values) > 0 and values.str.contains(f"^(?i:{_CODES})$").all()


def _currency_columns(frame: pl.DataFrame, amount: str) -> list[str]:
    """The amount's own, such as `Amount Currency`, or else any that the whole row has."""
    found = [column.name for column in frame if _names_currencies(column)]
    words = words_of(amount)
    if own := [name for name in found if _CURRENCY.sub("", words_of(name)).strip() == words]:
        return own
    return [] if _ONE_CURRENCY.search(words) or _NOT_MONEY.search(words) else found


def refuse_mixed_currencies(frame: pl.DataFrame, amount: str, cells: Integers) -> None:
    """`cells` says which total each row goes into, or is -1."""
    summed = pl.Series(cells >= 0) & frame[amount].is_not_null()
    for name in _currency_columns(frame, amount):
        pairs = pl.DataFrame({"cell": cells, "currency": folded(frame[name])})
        if pairs.filter(summed).drop_nulls().unique()["cell"].is_duplicated().any():
            raise SpecError(
                f"Column {name!r} gives {amount!r} in several currencies, which cannot be added. "
                f"Split the totals with `by={name}`, or choose one with `where={name}=...`.",
                "column",
            )
