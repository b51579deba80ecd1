"""The whole job in this process, for Python callers and for the command."""

from segfill.library.local import fill, fit, spot_check
from segfill.library.queries import Query
from segfill.library.result import Result

__all__ = ["Query", "Result", "fill", "fit", "spot_check"]
