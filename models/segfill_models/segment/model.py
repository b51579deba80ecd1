"""The fitted half of both segment kinds."""

from typing import Literal

import polars as pl

from segfill_models.base import Filling, Fitted
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.reports import (
    Evaluation,
    FillOptions,
    MissingnessReport,
    SegmentSummary,
    Totals,
    TotalsQuery,
)
from segfill_models.segment.specs import RegressionSpec, SegmentSpec


class SegmentModel(Fitted):
    family: Literal["segment"] = "segment"
    spec: SegmentSpec | RegressionSpec
    summary: SegmentSummary
    evaluation: Evaluation

    @property
    def inputs(self) -> list[str]:
        """The columns that predictions read."""
        raise NotImplementedError

    def predict(self, frame: pl.DataFrame) -> Predictions:
        """Scores every row. Raises `SpecError` if a column that the model relies on is absent."""
        raise NotImplementedError

    def impute(self, frame: pl.DataFrame) -> Predictions:
        """Scores the rows whose label is missing. Free for the frame that was just fitted."""
        raise NotImplementedError

    def fill(
        self,
        frame: pl.DataFrame,
        options: FillOptions | None = None,
        imputed: Predictions | None = None,
    ) -> Filling:
        """`imputed`, here and below, is `impute(frame)` if the caller has kept it."""
        raise NotImplementedError

    def totals(
        self, frame: pl.DataFrame, query: TotalsQuery, imputed: Predictions | None = None
    ) -> Totals:
        raise NotImplementedError

    def missingness(
        self, frame: pl.DataFrame, imputed: Predictions | None = None
    ) -> MissingnessReport:
        raise NotImplementedError
