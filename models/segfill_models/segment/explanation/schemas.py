"""The shapes of an explanation."""

from typing import Literal

from segfill_models.records import Record


class Reason(Record):
    """Something that moved a record towards its label."""

    basis: Literal["value", "words", "group", "missingness", "base_rates"]
    """A cell's value, or words in it; the labels of the record's group; how often the segment is
    left blank; or, where nothing else tells, how common the segment is."""
    column: str | None = None
    value: float | str | None = None
    effect: float
    """How much it widened the label's lead in probability over the runner-up, from 0 to 2."""
    words: list[str] = []


class SimilarRow(Record):
    """A row that a person labelled."""

    row: int
    id: str | None
    segment: str


class Explanation(Record):
    """Why one row got its label."""

    row: int
    id: str | None
    segment: str
    confidence: float
    reasons: list[Reason]
    """Strongest first."""
    sentence: str
    """The reasons in plain words."""
    similar: list[SimilarRow]
    """Most similar first."""


class Trait(Record):
    """A word, a value or a range that is far commoner in one segment than in the others."""

    column: str
    description: str
    share: float
    """Of the segment's labelled rows."""
    share_elsewhere: float
