"""Using a finished fit: its reports, its predictions, and what it says about a table."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from segfill.errors import ConflictError, InvalidError, NotFoundError
from segfill.services.context import Context
from segfill.services.data.frames import FitInput, load_table
from segfill.store import datasets, fits, models, results
from segfill.store.results import DocumentName
from segfill.store.schema import Status
from segfill.tables import CsvOptions, Format, Output, Reading, write_filled
from segfill_models import Model, parse_spec
from segfill_models.base import FillOptions, ModelOnTable
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import Totals, TotalsQuery


@dataclass(frozen=True)
class LoadedFit:
    """A fitted model, with the way that its table was read."""

    fit_id: str
    model: Model
    reading: Reading

    @property
    def segment_model(self) -> SegmentModel:
        if not isinstance(self.model, SegmentModel):
            raise InvalidError("Only a fit of kind `segment` or `segment_regression` has this.")
        return self.model

    @cached_property
    def input_reading(self) -> Reading:
        """How to read the columns that a prediction uses. Faults in any other do not matter."""
        used = {*self.segment_model.inputs, self.segment_model.spec.id_column}
        return Reading(columns=[column for column in self.reading.columns if column.name in used])


def _require_success(session: Session, fit_id: str) -> None:
    if (status := fits.status(session, fit_id)) != Status.SUCCEEDED:
        raise ConflictError(
            f"The fit has no results, since its status is `{status}`. See /v1/fits/{fit_id}."
        )


def _cached(context: Context, session: Session, fit_id: str) -> LoadedFit:
    def load() -> tuple[LoadedFit, int]:
        model, size = results.read_model(session, fit_id)
        version = datasets.used_by(session, fits.get(session, fit_id))
        return LoadedFit(fit_id, model, Reading.model_validate(version.reading)), size

    return context.cache.fetch(fit_id, load)


def load_fit(context: Context, fit_id: str) -> LoadedFit:
    with context.database.read() as session:
        _require_success(session, fit_id)
        return _cached(context, session, fit_id)


def load_current(context: Context, name: str) -> LoadedFit:
    with context.database.read() as session:
        fit_id = models.current_fit_id(session, name)
        if fit_id is None:
            raise ConflictError(
                f"Model {name!r} has no current fit yet. POST /v1/models/{name}/refits makes one."
            )
        return _cached(context, session, fit_id)


def dataset_name(context: Context, fit_id: str) -> str | None:
    with context.database.read() as session:
        return fits.get(session, fit_id).dataset_name


def document(context: Context, fit_id: str, name: DocumentName) -> str:
    with context.database.read() as session:
        _require_success(session, fit_id)
        document = results.read_document(session, fit_id, name)
    if document is None:
        raise NotFoundError(f"report of {name} for fit", fit_id)
    return document


def imputations(
    context: Context, loaded: LoadedFit, start: int = 0, count: int | None = None
) -> Predictions:
    segments = loaded.segment_model.summary.segments
    with context.database.read() as session:
        return results.read_imputed(session, loaded.fit_id, segments, start, count)


@dataclass(frozen=True)
class FitOnTable:
    """A fit together with a table: its own, or a newer version."""

    context: Context
    loaded: LoadedFit
    given: FitInput
    is_own_table: bool

    @classmethod
    def to_own_table(cls, context: Context, fit_id: str) -> "FitOnTable":
        loaded = load_fit(context, fit_id)
        with context.database.read() as session:
            fit = fits.get(session, fit_id)
        return cls(context, loaded, FitInput.of(context, fit), is_own_table=True)

    @classmethod
    def to_latest(cls, context: Context, name: str) -> "FitOnTable":
        loaded = load_current(context, name)
        with context.database.read() as session:
            model, fit = models.get(session, name), fits.get(session, loaded.fit_id)
        spec = parse_spec(fit.spec)
        given = FitInput.latest(context, model.dataset_id, spec, name)
        # Resolving the spec again changes what it names only if a column is spelled otherwise.
        if any(value and value != getattr(given.spec, field) for field, value in spec):
            raise ConflictError(
                "The model's dataset spells a column otherwise than the current fit's did. "
                f"POST /v1/models/{name}/refits fits the new one."
            )
        return cls(context, loaded, given, is_own_table=False)

    @property
    def dataset_name(self) -> str | None:
        return self.given.version.dataset.name

    def _imputed(self) -> Predictions | None:
        has_stored = self.is_own_table and self.loaded.model.spec.label_column
        return imputations(self.context, self.loaded) if has_stored else None

    def applied(self) -> ModelOnTable:
        return self.loaded.model.on(self.given.table(self.context).frame, self._imputed())

    def segments(self, *, whole: bool = False) -> SegmentsOnTable:
        """`whole` adds the columns that the fit did not read."""
        frame = self.given.table(self.context, whole=whole).frame
        return self.loaded.segment_model.on(frame, self._imputed())

    def totals(self, query: TotalsQuery) -> Totals:
        if query.column is not None:
            load_table(self.context, self.given.version).check_currency(query.column)
        return self.segments(whole=True).totals(query)

    def filled(self, options: FillOptions, format: Format, csv: CsvOptions) -> Output:
        table = load_table(self.context, self.given.version)
        with self.context.database.read() as session:
            book = datasets.load_workbook(session, self.given.version) if format == "xlsx" else None
        return write_filled(book, table, self.applied().fill(options), format, csv)
