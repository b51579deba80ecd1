"""The kinds of model: where each is fitted, and how its fitted half is stored."""

import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any

import polars as pl
from pydantic import Field, TypeAdapter

from segfill_models.base import BaseSpec, Progress
from segfill_models.fiml.contingency.model import TableModel, TableSummary
from segfill_models.fiml.lifetime.model import LifetimeModel, LifetimeSummary
from segfill_models.fiml.normal.model import NormalModel, NormalSummary
from segfill_models.records import pack, unpack
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import SegmentSummary
from segfill_models.specs import Spec, parse_spec
from segfill_models.threads import one_blas_thread

Model = SegmentModel | LifetimeModel | NormalModel | TableModel
AnySummary = SegmentSummary | LifetimeSummary | NormalSummary | TableSummary

# Named rather than imported, because the fitting halves are slow to load, and some load JAX.
FITTERS = {
    "segment": "segfill_models.segment.stacking.fit:fit",
    "segment_regression": "segfill_models.segment.regression.fit:fit",
    "lifetime": "segfill_models.fiml.lifetime.fit:fit",
    "normal": "segfill_models.fiml.normal.fit:fit",
    "table": "segfill_models.fiml.contingency.fit:fit",
}
_MODEL: TypeAdapter[Model] = TypeAdapter(Annotated[Model, Field(discriminator="family")])


def check(frame: pl.DataFrame, spec: BaseSpec | Mapping[str, Any]) -> Spec:
    """The spec with the table's own column names. Raises `SpecError` if it cannot work."""
    resolved = parse_spec(spec).resolve(frame.columns)
    resolved.check(frame)
    return resolved


def fit(
    frame: pl.DataFrame,
    spec: BaseSpec | Mapping[str, Any],
    progress: Progress = lambda done, stage: None,
) -> Model:
    """Fits a model. Raises `SpecError` for a spec that cannot work, `FitError` if the fit fails."""
    resolved = check(frame, spec)
    fitter = pkgutil.resolve_name(FITTERS[resolved.kind])
    with one_blas_thread():
        model: Model = fitter(frame, resolved, progress)
    return model


def save(model: Model) -> bytes:
    return pack(model)


def load(saved: bytes) -> Model:
    return unpack(saved, _MODEL)
