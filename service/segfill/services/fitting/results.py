"""Using a finished fit: its documents, its predictions, and what it says about a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy.orm import Session

from segfill.errors import ConflictError, InvalidError, NotFoundError
from segfill.services.context import Context
from segfill.services.data.frames import FitInput, load_table
from segfill.services.named_models.review import Review, optional_columns, shrinkage
from segfill.store import datasets, fits, models, results
from segfill.store.results import DocumentName
from segfill.store.schema import Fit, Status
from segfill.tables import CsvOptions, Format, Output, Reading, write_filled
from segfill_models import Model, SpecError, parse_spec
from segfill_models.base import FillOptions, ModelOnTable
from segfill_models.segment.evaluation.vetting import objection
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
    optional_columns: Sequence[str] = ()
    """Those that callers of the model's earlier fits had no need to send."""

    @property
    def segment_model(self) -> SegmentModel:
        if not isinstance(self.model, SegmentModel):
            raise InvalidError("Only a fit of kind `segment` or `segment_regression` has this.")
        return self.model

    @cached_property
    def input_reading(self) -> Reading:
        """How to read the columns that a prediction uses. Faults in any other do not matter."""
        return self.reading.only({*self.segment_model.inputs, self.segment_model.spec.id_column})


def _require_success(session: Session, fit_id: str) -> None:
    if (status := fits.status(session, fit_id)) != Status.SUCCEEDED:
        raise ConflictError(
            f"The fit has no results, since its status is `{status}`. See /v1/fits/{fit_id}."
        )


def _cached(context: Context, session: Session, fit_id: str) -> LoadedFit:
    def load() -> tuple[LoadedFit, int]:
        model, size = results.read_model(session, fit_id)
        fit = fits.get(session, fit_id)
        reading = Reading.model_validate(datasets.used_by(session, fit).reading)
        return LoadedFit(fit_id, model, reading, optional_columns(fit)), size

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
    fitted: FitInput
    """What the fit was made from."""

    @classmethod
    def to_own_table(cls, context: Context, fit_id: str) -> "FitOnTable":
        loaded = load_fit(context, fit_id)
        with context.database.read() as session:
            fit = fits.get(session, fit_id)
        given = FitInput.of(context, fit)
        return cls(context, loaded, given, given)

    @classmethod
    def to_latest(cls, context: Context, name: str) -> "FitOnTable":
        """The one way from a model to its data. It refuses data that the fit cannot vouch for."""
        loaded = load_current(context, name)
        with context.database.read() as session:
            model, fit = models.get(session, name), fits.get(session, loaded.fit_id)
            newest = models.newest_succeeded(session, name)
        try:
            given = FitInput.latest(context, model.dataset_id, parse_spec(fit.spec), name)
            applied = cls(context, loaded, given, FitInput.of(context, fit))
            reason = applied._objection(fit, newest)
        except SpecError as error:
            reason = str(error)
        if reason:
            raise ConflictError(
                f"The current fit cannot vouch for the dataset's latest version. {reason} Mend the "
                f"data if need be, and POST /v1/models/{name}/refits. /v1/fits/{fit.id} still "
                "answers for the version that was fitted."
            )
        return applied

    @property
    def dataset_name(self) -> str | None:
        return self.given.version.dataset.name

    def _objection(self, fit: Fit, newest: Fit | None) -> str | None:
        version, spec = self.given.version, self.given.spec
        if (version.dataset_id, version.number) == (fit.dataset_id, fit.dataset_version):
            return None
        # Resolving the spec again changes what it names only if a column is spelled otherwise.
        if any(value and value != getattr(spec, field) for field, value in self.fitted.spec):
            return "It spells a column otherwise."
        if newest and newest.id != fit.id:
            review = Review.model_validate(newest.review)
            if review.data_rejected:
                return f"The last refit was held back. {review.reason}"
        reason = shrinkage("rows", self.fitted.version.rows, version.rows)
        if reason is None and spec.label_column:
            return objection(self.own.segments(), self.segments())
        return reason

    @cached_property
    def own(self) -> "FitOnTable":
        """The same fit with the table that it was made from."""
        return replace(self, given=self.fitted)

    @cached_property
    def applied(self) -> ModelOnTable:
        model, frame, stored = self.loaded.model, self.given.table(self.context).frame, None
        if self.given is self.fitted and model.spec.label_column:
            stored = imputations(self.context, self.loaded)
            # An old fit may have taken for labels what are now known to be guesses.
            if len(stored.rows) != model.spec.output_shape(frame)[0]:
                stored = None
        return model.on(frame, stored)

    def segments(self, *, whole: bool = False) -> SegmentsOnTable:
        """`whole` adds the columns that the fit did not read."""
        model, applied = self.loaded.segment_model, self.applied
        frame = self.given.table(self.context, whole=True).frame if whole else applied.frame
        return model.on(frame, applied.imputed)

    def totals(self, query: TotalsQuery) -> Totals:
        if query.column is not None:
            load_table(self.context, self.given.version).check_currency(query.column)
        return self.segments(whole=True).totals(query)

    def filled(self, options: FillOptions, format: Format, csv: CsvOptions) -> Output:
        table = load_table(self.context, self.given.version)
        with self.context.database.read() as session:
            book = datasets.load_workbook(session, self.given.version) if format == "xlsx" else None
        return write_filled(book, table, self.applied.fill(options), format, csv)
