"""How large a table, and a fit on it, may be."""

import polars as pl
from pydantic import Field

from segfill.tables.errors import TableError, TooLarge
from segfill_models.base import BaseSpec
from segfill_models.records import Record


class Limits(Record):
    """Sizes past which a table or a fit is refused."""

    upload_bytes: int = Field(default=512 * 2**20, gt=0)
    """Size of one file, before and after decompression."""
    rows: int = Field(default=5_000_000, gt=0)
    columns: int = Field(default=2_000, gt=0)
    segments: int = Field(default=5_000, gt=0)
    """Different labels in the label column."""
    probabilities: int = Field(default=200_000_000, gt=0)
    """Unlabelled rows times segments."""

    def check_bytes(self, size: int) -> None:
        if size > self.upload_bytes:
            raise TooLarge(
                f"The file holds more than {self.upload_bytes:,} bytes, the limit before and "
                "after decompression. Leave out some rows or columns."
            )

    @property
    def lines(self) -> int:
        """Rows, and as many titles, totals and footers as could go with them."""
        return self.rows + self.rows // 10 + 200

    def check_grid(self, lines: int, width: int) -> None:
        """Refuses early, allowing for lines that are not data and for a separator at each end."""
        self.check_shape(rows=lines if lines > self.lines else 0, columns=width - 1)
        self.check_bytes(lines * width)

    def check_shape(self, rows: int = 0, columns: int = 0) -> None:
        for size, limit, unit in [(rows, self.rows, "rows"), (columns, self.columns, "columns")]:
            if size > limit:
                raise TooLarge(f"The table has more than {limit:,} {unit}, which is the limit.")


def check_size(frame: pl.DataFrame, spec: BaseSpec, limits: Limits) -> None:
    """Refuses a resolved spec whose fit would have too many segments or probabilities."""
    unlabelled, segments = spec.output_shape(frame)
    if segments > limits.segments:
        raise TableError(
            f"Column {spec.label_column!r} has {segments:,} different labels, and the limit is "
            f"{limits.segments:,}. Check that it is the label column, or merge rare labels."
        )
    if segments * unlabelled > limits.probabilities:
        raise TableError(
            f"{unlabelled:,} unlabelled rows times {segments:,} segments is past the limit of "
            f"{limits.probabilities:,} probabilities. Fit on fewer unlabelled rows, then score "
            "the rest as predictions."
        )
