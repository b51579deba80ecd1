"""The request for a multivariate normal fit."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from segfill_models.base import BaseSpec, Floats
from segfill_models.errors import SpecError
from segfill_models.fiml.columns import finite_numbers

MOST_COLUMNS = 100
"""The information matrix grows with the fourth power of the number of columns."""


class NormalSpec(BaseSpec):
    """Means, covariances and correlations of numeric columns, from every partial row."""

    column_fields = ("columns",)

    kind: Literal["normal"]
    columns: list[str] = Field(min_length=1, max_length=MOST_COLUMNS)
    """The numeric columns."""

    def values(self, frame: pl.DataFrame) -> Floats:
        """Rows by columns, with NaN for blanks."""
        return np.array([finite_numbers(frame[name], "columns") for name in self.columns]).T

    def check(self, frame: pl.DataFrame) -> None:
        for name in self.columns:
            values = finite_numbers(frame[name], "columns")
            if np.isnan(values).all():
                raise SpecError(f"Column {name!r} is blank throughout. Leave it out.", "columns")
            if np.nanmin(values) == np.nanmax(values):
                raise SpecError(
                    f"Column {name!r} is constant, so it has no variance. Leave it out.", "columns"
                )
