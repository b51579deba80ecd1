"""Numbers as people write them: `$1,200.50`, `1.200,50 €`, `25%`, `(300)`."""

import re
from functools import lru_cache
from typing import NamedTuple

from segfill.tables.options import DecimalMark
from segfill_models.columns.spelling import fold

_SYMBOLS = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "₹": "inr", "₩": "krw", "r$": "brl"}
# Japanese Windows draws the backslash as a yen sign, and saves it as one.
_SYMBOLS |= dict.fromkeys(["¥", "円", "\\"], "jpy")
_CURRENCY = (
    r"[a-z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₱円元\\]|zł|kč|kr\.?|usd|eur|gbp|jpy|cny|inr|krw|brl|cad|aud|nzd"
    r"|chf|sek|nok|dkk|pln|czk|huf|mxn|sgd|hkd|twd|zar|aed|ils|thb"
)
_SPELLING = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+−–▲△])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-−(])? ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9.])?)(?P<exponent>e[-+]?[0-9]{1,3})?"
    rf"(?P<trailing>-)?(?P<close>\))? ?(?:(?P<after>{_CURRENCY})|(?P<percent>%))?(?P<end>\))?"
)


def _digits_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{grouping}'’ ]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    return re.compile(rf"(?:\d*|{thousands}|{lakhs})(?:[{mark}]\d*)?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ",'’ "), ",": str.maketrans(",", ".", ".'’ ")}
_INFINITY = re.compile(r"[-+]?inf(inity)?")


class Amount(NamedTuple):
    value: float
    unit: str | None = None
    """A currency's code, or `%`."""


@lru_cache(maxsize=1024)  # Guessing a column asks about the same sample several times.
def parse_amount(text: str, decimal: DecimalMark) -> Amount | None:
    """The number that a cell spells, if it spells one. `25%` is 25."""
    text = fold(text)
    parts = _SPELLING.fullmatch(text)
    if parts is None:
        return Amount(float(text)) if _INFINITY.fullmatch(text) else None
    brackets = text.count("(")
    signs = [sign for sign in parts.group("open", "sign", "inner", "trailing") if sign]
    if len(signs) > 1 or brackets != text.count(")"):
        return None
    if not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    value = float(parts["digits"].translate(_TO_PLAIN[decimal]) + (parts["exponent"] or ""))
    unit = parts["percent"] or parts["after"] or parts["before"]
    return Amount(-value if signs and signs != ["+"] else value, unit and _SYMBOLS.get(unit, unit))


def parse_number(text: str, decimal: DecimalMark) -> float | None:
    amount = parse_amount(text, decimal)
    return None if amount is None else amount.value


def is_number(text: str) -> bool:
    """Whether a cell spells a number under either decimal mark."""
    return parse_amount(text, ".") is not None or parse_amount(text, ",") is not None


def sheet_format(text: str, decimal: DecimalMark) -> str:
    """The number format under which a spreadsheet shows an amount much as it was typed."""
    parts = _SPELLING.fullmatch(fold(text))
    if parts is None or parts["exponent"]:
        return "General"
    whole, _, decimals = parts["digits"].partition(decimal)
    digits = ("0" if whole.isdigit() or not whole else "#,##0") + "." * bool(decimals)
    before, after = (
        f'"{unit.upper()}"'.replace("\\", "¥") if unit else ""
        for unit in (parts["before"], parts["after"] or parts["percent"])
    )
    return before + digits + "0" * min(len(decimals), 30) + after
