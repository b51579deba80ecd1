"""Numbers and lists as the report and the terminal show them."""

import math
from collections.abc import Iterable

from segfill_models import percentages

ABSENT = "–"


def percent(share: float | None, decimals: int = 0) -> str:
    return ABSENT if share is None else percentages.percent(share, decimals)


def fixed(value: float | None, decimals: int = 2) -> str:
    return ABSENT if value is None else f"{value:z,.{decimals}f}"


def number(value: float | None) -> str:
    """Four significant digits, or all of the whole part."""
    if value is None or math.isnan(value):
        return ABSENT
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else fixed(p, 3)


def quoted(text: str) -> str:
    return f"“{text}”"


def listed(words: Iterable[str]) -> str:
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last
