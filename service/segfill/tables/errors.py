"""The two ways in which a table is refused, and the wording that messages and notes share."""


class TableError(ValueError):
    """The table is broken or ambiguous. The message says where, and what to do."""


class TooLarge(TableError):  # noqa: N818 - reads as the condition that it reports
    """The table is past one of the limits."""


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
