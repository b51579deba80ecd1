"""Shares in sentences, rounded so that they never claim too much."""

import math


def percent(share: float, decimals: int = 0) -> str:
    """Never rounds to all or nothing what is neither."""
    text = f"{share:.{decimals}%}"
    step = 10**-decimals
    if float(text[:-1]) == 100 and share < 1 - 1e-9:
        return f">{100 - step:g}%"
    return f"<{step:g}%" if float(text[:-1]) == 0 and share > 1e-9 else text


def promised_percent(bound: float | None) -> int:
    """A lower bound, rounded down so that it stays one. No bound promises nothing."""
    return math.floor(100 * (bound or 0) + 1e-9)
