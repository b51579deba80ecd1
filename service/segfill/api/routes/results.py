"""What a fit found, and what it says about a table."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import ConfigDict

from segfill.api.admission import HEAVY
from segfill.api.downloads import download, file_formats, send_file
from segfill.api.file_names import content_disposition, named_after
from segfill.api.parameters import ContextDep, FitId, ModelName
from segfill.content_policies import REPORT_POLICY
from segfill.services.fitting import reports, results
from segfill.services.fitting.results import FitOnTable
from segfill.tables import CsvOptions, Format
from segfill.tables.totals import totals_table
from segfill_models.base import FillOptions
from segfill_models.kinds import AnySummary
from segfill_models.segment.evaluation.changes import Changes
from segfill_models.segment.schemas import Evaluation, MissingnessReport, Totals, TotalsQuery

of_fit = APIRouter(prefix="/v1/fits/{fit_id}", tags=["results"])
of_model = APIRouter(prefix="/v1/models/{name}", tags=["models"])

_ANY_FILE = file_formats("csv", "xlsx", "parquet", "json")


class FilledQuery(FillOptions, CsvOptions):
    model_config = ConfigDict(defer_build=False)

    format: Format = "csv"


class TotalsRequest(TotalsQuery):
    model_config = ConfigDict(defer_build=False)

    format: Literal["json", "csv"] = "json"


def _json(document: str, headers: dict[str, str] | None = None) -> Response:
    return Response(document, headers=headers, media_type="application/json")


def _filled(applied: FitOnTable, query: FilledQuery) -> Response:
    options = FillOptions(**query.model_dump(include=set(FillOptions.model_fields)))
    csv = CsvOptions(separator=query.separator, charset=query.charset)
    output = applied.filled(options, query.format, csv)
    name = named_after(applied.dataset_name, "filled")
    return send_file(output, name, query.format, {"Segfill-Fit-Id": applied.loaded.fit_id})


def _totals(applied: FitOnTable, query: TotalsRequest) -> Response:
    totals = applied.totals(TotalsQuery(**query.model_dump(exclude={"format"})))
    headers = {"Segfill-Fit-Id": applied.loaded.fit_id}
    if query.format == "json":
        return _json(totals.model_dump_json(), headers)
    name = named_after(applied.dataset_name, "totals")
    table = totals_table(totals, applied.loaded.segment_model.spec.segment)
    return download(table, name, "csv", headers)


@of_fit.get("/summary", response_model=AnySummary)
def get_summary(context: ContextDep, fit_id: FitId) -> Response:
    """Parameters with 95% intervals, tests and diagnostics."""
    return _json(results.document(context, fit_id, "summary"))


@of_fit.get("/evaluation", response_model=Evaluation)
def get_evaluation(context: ContextDep, fit_id: FitId) -> Response:
    """How far the imputed labels can be trusted."""
    return _json(results.document(context, fit_id, "evaluation"))


@of_fit.get("/changes", response_model=Changes)
def get_changes(context: ContextDep, fit_id: FitId) -> Response:
    """How a refit differs from the fit that was current before it. A first fit has none."""
    return _json(results.document(context, fit_id, "changes"))


@of_fit.get("/filled", response_class=Response, responses=_ANY_FILE, dependencies=[HEAVY])
def get_filled(
    context: ContextDep, fit_id: FitId, query: Annotated[FilledQuery, Query()]
) -> Response:
    """The file that came in, with the gaps filled and marked.

    `Segfill-Notes` says if it differs in any other way, and `Segfill-Guarded-Cells` how many cells
    of a CSV file got an apostrophe so that no spreadsheet runs them.
    """
    return _filled(FitOnTable.to_own_table(context, fit_id), query)


@of_fit.get("/totals", response_model=Totals, responses=file_formats("csv"), dependencies=[HEAVY])
def get_totals(
    context: ContextDep, fit_id: FitId, query: Annotated[TotalsRequest, Query()]
) -> Response:
    """Count, sum and mean by segment, with intervals, under both assumptions about the blanks."""
    return _totals(FitOnTable.to_own_table(context, fit_id), query)


@of_fit.get("/missingness", dependencies=[HEAVY])
def get_missingness(context: ContextDep, fit_id: FitId) -> MissingnessReport:
    """Why labels may be missing, and how much the shares depend on that."""
    return FitOnTable.to_own_table(context, fit_id).segments().missingness()


@of_fit.get("/report", response_class=HTMLResponse, dependencies=[HEAVY])
def get_report(context: ContextDep, fit_id: FitId) -> HTMLResponse:
    """The verdict and its plots, as one self-contained HTML file."""
    fit = FitOnTable.to_own_table(context, fit_id)
    headers = content_disposition(f"{named_after(fit.dataset_name, 'report')}.html", "inline")
    headers["Content-Security-Policy"] = REPORT_POLICY
    return HTMLResponse(reports.render(fit), headers=headers)


@of_model.get("/filled", response_class=Response, responses=_ANY_FILE, dependencies=[HEAVY])
def get_latest_filled(
    context: ContextDep, name: ModelName, query: Annotated[FilledQuery, Query()]
) -> Response:
    """The dataset's latest version, filled by the current fit."""
    return _filled(FitOnTable.to_latest(context, name), query)


@of_model.get("/totals", response_model=Totals, responses=file_formats("csv"), dependencies=[HEAVY])
def get_latest_totals(
    context: ContextDep, name: ModelName, query: Annotated[TotalsRequest, Query()]
) -> Response:
    """Totals of the dataset's latest version, by the current fit."""
    return _totals(FitOnTable.to_latest(context, name), query)
