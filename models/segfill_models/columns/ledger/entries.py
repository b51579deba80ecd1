"""One line of a ledger."""

from enum import StrEnum

import polars as pl


class Event(StrEnum):
    GUESSED = "guessed"
    """A guess was handed out."""
    RELAYED = "relayed"
    """A person's label that the CRM lacked was handed out."""
    CLEARED = "cleared"
    """A retraction was handed out."""
    ECHOED = "echoed"
    """The cell was seen to hold our guess."""
    ANSWERED = "answered"
    """It was seen to hold a person's label."""
    DISPUTED = "disputed"
    """It was seen to hold what may be either."""
    BLANK = "blank"
    """It was seen to be empty again."""


ENTRY = pl.Schema(
    {
        "id": pl.String,
        "label": pl.String,
        "event": pl.String,
        "confidence": pl.Float64,
        "previous": pl.String,
        "reason": pl.String,
    }
)
"""`previous` is the cell that a label was handed out to replace, and `reason` quotes others."""


def is_event(*events: Event) -> pl.Expr:
    return pl.col("event").is_in([event.value for event in events])


IS_HANDOUT = is_event(Event.GUESSED, Event.RELAYED, Event.CLEARED)
