"""The kinds of model: where each is fitted, and how its fitted half is stored."""

import pkgutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

import polars as pl
from pydantic import Field, TypeAdapter

from segfill_models.base import BaseSpec, ModelOnTable, Progress
from segfill_models.columns.labels import refuse_amounts
from segfill_models.columns.meaning import Meaning, TypedFrame
from segfill_models.columns.provenance import without_other_guesses
from segfill_models.fiml.contingency.model import TableModel, TableSummary
from segfill_models.fiml.lifetime.model import LifetimeModel, LifetimeSummary
from segfill_models.fiml.normal.model import NormalModel, NormalSummary
from segfill_models.records import pack, unpack
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import SegmentSummary
from segfill_models.specs import Spec, parse_spec
from segfill_models.threads import one_blas_thread
from segfill_models.upgrades import FORMAT, upgraded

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
# A spec's `kind` says how to fit, a model's `family` what it is: two kinds make a `SegmentModel`.
_MODEL: TypeAdapter[Model] = TypeAdapter(Annotated[Model, Field(discriminator="family")])
# NumPyro's stack of handlers belongs to the whole process.
_ONE_AT_A_TIME = threading.RLock()


def fit_table(table: TypedFrame, spec: Spec, progress: Progress) -> ModelOnTable:
    """Fits a spec that has been resolved and checked against the table. Threads take turns."""
    if label := spec.label_column:
        table = replace(table, frame=without_other_guesses(table.frame, label))
    with _ONE_AT_A_TIME, one_blas_thread:
        fitted: ModelOnTable = pkgutil.resolve_name(FITTERS[spec.kind])(table, spec, progress)
    return fitted


def fit(
    frame: pl.DataFrame,
    spec: BaseSpec | Mapping[str, Any],
    progress: Progress = lambda done, stage: None,
    meanings: Mapping[str, Meaning] | None = None,
) -> Model:
    """Fits a model. `meanings` names the columns whose meaning is not to be worked out.

    Raises `SpecError` for a spec that cannot work, and `FitError` if the fit fails.
    """
    resolved = parse_spec(spec).resolve(frame.columns)
    needed = pl.DataFrame([frame[name] for name in resolved.needed_columns(frame.columns)])
    table = TypedFrame.of(needed, meanings)
    if (label := resolved.label_column) and table.meanings[label] == "number":
        refuse_amounts(table.frame[label])
    resolved.check(table.frame)
    return fit_table(table, resolved, progress).model


def save(model: Model, shared: dict[str, bytes] | None = None) -> bytes:
    """The whole model; or, given `shared`, all but its sentence encoder, whose files go there."""
    return pack(model, FORMAT, shared)


def load(saved: bytes, shared: Callable[[str], bytes] | None = None) -> Model:
    """`shared` gives, by name, the files that `save` kept apart."""
    return unpack(saved, _MODEL, upgraded, shared)
