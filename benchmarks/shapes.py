"""Simulated sales tables of several shapes, each with columns for every kind of model."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from tests.support.firms import TRADES, nonsense

from segfill_models.base import Integers


@dataclass(frozen=True)
class Shape:
    measures: int = 4
    """Numeric columns, with a tenth of their cells blank."""
    products: int = 12
    segments: int = 5
    unlabelled: float = 0.2
    named: bool = False
    """Whether each row has a name of its own, which often tells the segment."""


SHAPES = {
    "usual": Shape(),
    "wide": Shape(measures=100),
    "named": Shape(named=True),
    "many-levels": Shape(products=1_000),
    "mostly-unlabelled": Shape(unlabelled=0.9),
    "many-segments": Shape(segments=200),
}


def _labels(prefix: str, codes: Integers) -> pl.Series:
    return prefix + pl.Series(codes).cast(pl.String)


def deals(shape: Shape, rows: int, seed: int) -> pl.DataFrame:
    """The segment shifts the amount, the measures, the choice of product and the time to close."""
    rng = np.random.default_rng(seed)
    segment = rng.integers(shape.segments, size=rows)
    favourite = rng.integers(shape.products, size=shape.segments)[segment]
    product = np.where(rng.random(rows) < 0.3, favourite, rng.integers(shape.products, size=rows))
    size = rng.normal(size=shape.segments)[segment] + rng.normal(0, 0.6, rows)
    to_close, age = 40 * np.exp(0.3 * size) * rng.weibull(1.4, rows), rng.uniform(0, 120, rows)
    columns = {
        "id": _labels("D", np.arange(rows)),
        "industry": _labels("Industry ", segment).set(
            pl.Series(rng.random(rows) < shape.unlabelled), None
        ),
        "amount": (5_000 + 1_000 * size).round(2),
        "opened": np.datetime64("2024-01-01") + rng.integers(730, size=rows),
        "product": _labels("Product ", product),
        "region": pl.Series(["Americas", "EMEA", "APAC", None]).gather(rng.integers(4, size=rows)),
        "days": np.ceil(np.minimum(to_close, age)),
        "closed": to_close < age,
    }
    for j in range(shape.measures):
        values = rng.normal(0, 0.4, shape.segments)[segment] + rng.normal(size=rows)
        columns[f"measure{j}"] = np.where(rng.random(rows) < 0.1, np.nan, values.round(3))
    if shape.named:
        trades = np.concatenate(list(TRADES.values()))
        trade = (3 * segment + rng.integers(4, size=rows)) % len(trades)
        columns["account"] = pl.Series(nonsense(rng, rows)) + " " + pl.Series(trades[trade])
    return pl.DataFrame(columns, nan_to_null=True)
