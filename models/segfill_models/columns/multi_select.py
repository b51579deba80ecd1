"""Cells such as `API;Maps;SSO`, which list some of a few options."""

import polars as pl

from segfill_models.columns.values import as_text

_SEPARATOR = r"\s*[;|,；、\n]\s*"
_MOST_OPTIONS = 100
_FEWEST_ROWS = 3


def options_in(cells: pl.Series) -> pl.Series:
    """A list for each cell."""
    text = as_text(cells).str.strip_chars().str.to_lowercase()
    return text.str.replace_all(_SEPARATOR, ";").str.split(";")


def find_options(cells: pl.Series) -> list[str]:
    """The options of a multi-select; none if the column is not one.

    Few options combine into many different cells, where `Portland, OR` and its like do not.
    """
    different = as_text(cells).drop_nulls().unique()
    if 2 * different.str.contains(_SEPARATOR).sum() < len(different):
        return []
    if options_in(different).explode().n_unique() >= len(different):
        return []
    counts = options_in(cells).explode().drop_nulls().rename("option").value_counts()
    common = counts.filter(pl.col("count") >= _FEWEST_ROWS, pl.col("option") != "")
    return common.sort("count", "option", descending=True)["option"].head(_MOST_OPTIONS).to_list()
