"""A caller's table as a file to read or upload, and results in the form that the table had.

A frame travels as Parquet, so that one reader decides what every column means.
"""

import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from segfill.library.queries import Query
from segfill.tables import Limits
from segfill_models.columns.provenance import all_additions, filled_columns

Frame: TypeAlias = Any
"""A pandas or a Polars `DataFrame`. pandas is optional, so its type cannot be named."""
AnyPath: TypeAlias = str | os.PathLike[str]
AnyTable: TypeAlias = AnyPath | Query | Frame


@dataclass(frozen=True)
class Input:
    """A file or a query, whose results are Polars frames."""

    content: Path | bytes = b""

    @property
    def name(self) -> str | None:
        return self.content.name if isinstance(self.content, Path) else None

    def read_bytes(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def restored(self, filled: pl.DataFrame) -> Frame:
        """The caller's table, with what a filling changed and added."""
        return filled

    def alike(self, frame: pl.DataFrame) -> Frame:
        """Another table, as the caller's kind of frame. A column `row` counts the caller's rows."""
        return frame


def as_parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
    return file.getvalue()


def positions_filled(filled: pl.DataFrame, width: int) -> list[int]:
    """Of the caller's `width` columns, those that a filling may have written to."""
    ours = {*filled_columns(filled.columns), *all_additions(filled.columns)}
    return [position for position, name in enumerate(filled.columns[:width]) if name in ours]


@dataclass(frozen=True, kw_only=True)
class PolarsInput(Input):
    frame: pl.DataFrame

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "PolarsInput":
        columns = [
            pl.Series(c.name, [None if cell is None else str(cell) for cell in c], pl.String)
            if c.dtype == pl.Object
            else c
            for c in frame
        ]
        return cls(as_parquet(pl.DataFrame(columns)), frame=frame.clone())

    def restored(self, filled: pl.DataFrame) -> pl.DataFrame:
        columns = self.frame.get_columns()
        for position in positions_filled(filled, len(columns)):
            before, after = columns[position], filled.to_series(position)
            if isinstance(before.dtype, pl.Enum):
                labels = pl.concat([before.dtype.categories, after.drop_nulls().cast(pl.String)])
                after = after.cast(pl.String).cast(pl.Enum(labels.unique(maintain_order=True)))
            elif before.dtype == pl.Categorical:
                after = after.cast(before.dtype)
            columns[position] = after.alias(before.name)
        return pl.DataFrame(columns + filled.get_columns()[len(columns) :])


def input_of(table: AnyTable, limits: Limits | None = None) -> Input:
    if isinstance(table, str | os.PathLike):
        return Input(Path(table).expanduser().absolute())
    if isinstance(table, Query):
        return Input(table.fetch(limits or Limits()))
    if isinstance(table, pl.DataFrame):
        return PolarsInput.of(table)
    if "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame):
        from segfill.library.pandas_input import PandasInput

        return PandasInput.of(table)
    raise TypeError(
        "The table must be a path, a `Query`, or a pandas or Polars `DataFrame`, "
        f"not {type(table).__name__}."
    )
