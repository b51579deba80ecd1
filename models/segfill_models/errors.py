"""The two ways in which a fit can be refused or fail, each with a message for the user."""


class SpecError(ValueError):
    """The request cannot work on this table. `field` names the part of it at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class FitError(RuntimeError):
    """The numerical fit failed, so there are no numbers to report."""
