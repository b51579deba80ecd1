"""Recover missing labels in business tables.

>>> result = segfill.fill(frame, "Segment")
>>> result = segfill.Client(url, key).fill(frame, "Segment")

Each name is imported when it is first used, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segfill.client import Client, ServerError
    from segfill.library import Query, Result, fill, fit, spot_check
    from segfill.tables import TableError
    from segfill_models import FitError, SpecError

__all__ = [
    "Client",
    "FitError",
    "Query",
    "Result",
    "ServerError",
    "SpecError",
    "TableError",
    "fill",
    "fit",
    "spot_check",
]

_HOMES = {
    "segfill.client": ["Client", "ServerError"],
    "segfill.library": ["Query", "Result", "fill", "fit", "spot_check"],
    "segfill.tables": ["TableError"],
    "segfill_models": ["FitError", "SpecError"],
}

if not TYPE_CHECKING:  # Or type checkers would accept any name.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(home), name)
        raise AttributeError(f"module 'segfill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
