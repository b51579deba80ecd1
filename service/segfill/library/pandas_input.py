"""pandas frames, there and back. Polars' own conversion refuses mixed types and repeated names."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

from segfill.library.inputs import Input, as_parquet, positions_filled
from segfill.tables import TableError
from segfill.tables.layout.names import named_uniquely
from segfill_models.columns.values import as_text

_OF_ONE_TYPE = {"string", "integer", "floating", "mixed-integer-float", "decimal", "boolean"}


def _cells(column: pd.Series) -> pl.Series:
    """Objects of mixed or unusual types become text, and are read as a file's cells are."""
    name = " ".join(map(str, column.name)) if isinstance(column.name, tuple) else str(column.name)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        column = column.dt.as_unit("us") if column.dtype.kind in "mM" else column
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if pd.api.types.infer_dtype(cells) in _OF_ONE_TYPE:
        return pl.Series(name, cells, strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _rewritten(column: pd.Series, before: pl.Series, after: pl.Series) -> pd.Series:
    """Keeps the column's type if that can hold the new values, and its other cells as they are."""
    rows = as_text(before).ne_missing(as_text(after)).arg_true().to_numpy()
    values, cells = after.gather(rows), column.astype(object).to_numpy(copy=True)
    cells[rows] = values.to_list()
    loose, dtype = pd.Series(cells, column.index, dtype=object), column.dtype
    written = values.drop_nulls().to_list()
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(written) if value not in dtype.categories]
        dtype = column.cat.add_categories(new).dtype if new else dtype
    with contextlib.suppress(TypeError, ValueError):
        kept = loose.astype(dtype)
        if kept.iloc[rows].dropna().tolist() == written:
            return kept
    return loose.where(loose.notna(), np.nan).infer_objects()


@dataclass(frozen=True, kw_only=True)
class PandasInput(Input):
    frame: pd.DataFrame
    cells: pl.DataFrame
    """The named levels of the index, such as an id, and then the columns."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "PandasInput":
        frame = frame.copy()
        named = [name for name in frame.index.names if name is not None and name not in frame]
        columns = [frame.index.get_level_values(name).to_series() for name in named]
        columns += [column for _, column in frame.items()]
        cells = named_uniquely([_cells(column) for column in columns])
        return cls(as_parquet(cells), frame=frame, cells=cells)

    def restored(self, filled: pl.DataFrame) -> pd.DataFrame:
        frame, width = self.frame.copy(), self.cells.width
        levels = width - len(frame.columns)
        for position in positions_filled(filled, width):
            before, after = self.cells.to_series(position), filled.to_series(position)
            if before.equals(after):
                continue
            if position < levels:
                raise TableError(f"{before.name!r} is in the index. Call `reset_index()` first.")
            column = frame.iloc[:, position - levels]
            frame.isetitem(position - levels, _rewritten(column, before, after))
        for added in filled.get_columns()[width:]:
            frame[added.name] = added.to_numpy(writable=True)
        return frame

    def alike(self, frame: pl.DataFrame) -> pd.DataFrame:
        index = self.frame.index[frame["row"].to_numpy()] if "row" in frame else None
        return pd.DataFrame({column.name: column.to_numpy() for column in frame}, index)
