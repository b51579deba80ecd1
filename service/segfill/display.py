"""Numbers as the report and the terminal show them."""

import math

ABSENT = "–"


def percent(share: float | None, decimals: int = 0) -> str:
    """Never rounds to all or nothing what is neither."""
    if share is None:
        return ABSENT
    text = f"{share:.{decimals}%}"
    step = 10**-decimals
    if float(text[:-1]) == 100 and share < 1 - 1e-9:
        return f">{100 - step:g}%"
    return f"<{step:g}%" if float(text[:-1]) == 0 and share > 1e-9 else text


def promised(share: float | None) -> str:
    """A lower bound, rounded down so that it stays one."""
    return ABSENT if share is None else f"{math.floor(100 * share + 1e-9)}%"


def fixed(value: float | None, decimals: int = 2) -> str:
    return ABSENT if value is None else f"{value:z,.{decimals}f}"


def number(value: float | None) -> str:
    """Four significant digits, or all of the whole part."""
    if value is None or math.isnan(value):
        return ABSENT
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else fixed(p, 3)
