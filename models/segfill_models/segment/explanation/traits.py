"""The words and values that are most typical of each segment, among the labelled rows."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from segfill_models.base import Integers
from segfill_models.columns.encoding import Inputs
from segfill_models.columns.multi_select import options_in
from segfill_models.columns.values import as_text
from segfill_models.segment.explanation.schemas import Trait
from segfill_models.segment.explanation.wording import as_value, shown
from segfill_models.text.cleaning import typed_words

_MOST_TRAITS = 5
_MOST_WORDS = 4
_FEWEST_ROWS = 3
_LEAST_Z = 3.0


def _ranges(values: pl.Series) -> pl.Series:
    """Each value's quarter, in words."""
    values = values.fill_nan(None) if values.dtype.is_float() else values
    seen = values.drop_nulls().sort()
    if seen.n_unique() <= 4:
        return pl.Series([[f"is {shown(as_value(value))}"] for value in values])
    edges = seen.gather([len(seen) * quarter // 4 for quarter in (1, 2, 3)]).unique().sort()
    ends = [shown(as_value(edge)).strip('"') for edge in edges]
    inner = [f"is over {low}, up to {high}" for low, high in pairwise(ends)]
    names = pl.Series([f"is up to {ends[0]}", *inner, f"is over {ends[-1]}"])
    described = names.gather(edges.search_sorted(values)).set(values.is_null(), "is blank")
    return described.reshape((-1, 1)).arr.to_list()


def _descriptions(inputs: Inputs, cells: pl.DataFrame) -> Iterator[tuple[str, int, pl.Series]]:
    """For each column, how many traits it may give a segment, and a list for each row."""
    worded = [column.name for column in inputs.texts]
    options = {column.name for column in inputs.numbers if column.option is not None}
    for name in dict.fromkeys([*worded, *inputs.row_names]):
        if name in options:
            includes = pl.format('includes "{}"', pl.element())
            yield name, _MOST_WORDS, options_in(cells[name]).list.eval(includes)
        elif name in worded:
            words = [
                [f'contains "{word}"' for word in typed_words(cell or "")]
                for cell in as_text(cells[name])
            ]
            yield name, _MOST_WORDS, pl.Series(words, dtype=pl.List(pl.String))
        elif name in {column.name for column in inputs.numbers}:
            yield name, 1, _ranges(cells[name])
        else:
            yield name, 1, pl.Series([[f"is {shown(cell)}"] for cell in as_text(cells[name])])


def typical_traits(
    inputs: Inputs, labelled: pl.DataFrame, codes: Integers, segments: list[str]
) -> dict[str, list[Trait]]:
    """Ranked by the z statistic of a trait's share in the segment against its share elsewhere."""
    rows, sizes = len(codes), pl.Series(np.bincount(codes, minlength=len(segments)))
    size, everywhere = pl.lit(sizes).gather("code"), pl.col("len").sum().over("key")
    share, elsewhere = pl.col("len") / size, (everywhere - pl.col("len")) / (rows - size)
    overall = everywhere / rows
    z = (share - elsewhere) / (overall * (1 - overall) * (1 / size + 1 / (rows - size))).sqrt()
    found: list[tuple[float, int, Trait]] = []
    for name, most, descriptions in _descriptions(inputs, inputs.cells(labelled)):
        pairs = pl.DataFrame({"code": codes, "text": descriptions}).explode("text").drop_nulls()
        counts = pairs.group_by("code", key=pl.col("text").str.to_lowercase()).agg(
            pl.len().cast(pl.Float64), pl.col("text").min()
        )
        scored = counts.select(
            "code", "text", "len", z=z.fill_nan(0), share=share, elsewhere=elsewhere
        )
        clear = scored.filter(pl.col("len") >= _FEWEST_ROWS, pl.col("z") > _LEAST_Z)
        best = (
            clear.sort("z", "text", descending=True)
            .group_by("code", maintain_order=True)
            .head(most)
        )
        found += [
            (score, code, Trait(column=name, description=text, share=own, share_elsewhere=other))
            for code, text, _, score, own, other in best.iter_rows()
        ]
    found.sort(key=lambda trait: -trait[0])
    return {
        segment: [trait for _, code, trait in found if code == k][:_MOST_TRAITS]
        for k, segment in enumerate(segments)
    }
