"""Reasons in plain words."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time

from segfill_models.segment.explanation.schemas import Reason

_LONGEST = 60
_LONGEST_SENTENCE = 255
_YEARS = range(1800, 2101)


def as_value(cell: object) -> float | str | None:
    """A cell as JSON can hold it."""
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell) if math.isfinite(cell) else None
    return None if cell is None else str(cell)


def shown(value: float | str | None) -> str:
    if value is None:
        return "blank"
    if isinstance(value, str):
        text = " ".join(value.split())
        return f'"{text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"}"'
    return f"{value:.0f}" if value in _YEARS else f"{value:,.10g}"


def _clause(reason: Reason, segment: str) -> str:
    match reason.basis:
        case "words":
            return f"{reason.column} contains {' and '.join(map(shown, reason.words))}"
        case "value":
            return f"{reason.column} is {shown(reason.value)}"
        case "group":
            return f"Other rows with {reason.column} {shown(reason.value)} are labelled {segment}"
        case "missingness":
            return f"{segment} is left blank more often than other labels"
        case "base_rates":
            return f"Nothing in this row stands out, and {segment} is a common label"


def sentence(reasons: Sequence[Reason], segment: str) -> str:
    """Short enough for a CRM's text field, and never with a beginning that a spreadsheet runs."""
    first, *others = (_clause(reason, segment) for reason in reasons)
    text = first if first[0].isalnum() else f"Here {first}"
    for clause in others:
        if len(text) + len(clause) + 2 <= _LONGEST_SENTENCE:
            text += f"; {clause}"
    return text[:_LONGEST_SENTENCE]
