"""What a person looks at before a fit, and before taking its file."""

from typing import Annotated

from fastapi import APIRouter, Query

from segfill.advice import Advice, advise
from segfill.api.admission import HEAVY
from segfill.api.paging import PagerDep
from segfill.api.parameters import ContextDep, DatasetId, FitId
from segfill.api.resources import Resource
from segfill.services.data import gaps
from segfill.services.data.gaps import ColumnLabels, Gaps
from segfill.services.fitting import preview
from segfill.services.fitting.preview import Guess
from segfill.services.fitting.results import FitOnTable

router = APIRouter(prefix="/v1", dependencies=[HEAVY])


class Guesses(Resource):
    """One page of the rows that match."""

    items: list[Guess]
    total: int
    """On all pages."""
    next: str | None
    """Send it as `cursor` to get the next page. It is null on the last."""


@router.get("/datasets/{dataset_id}/gaps", tags=["datasets"])
def get_gaps(context: ContextDep, dataset_id: DatasetId) -> Gaps:
    """How many labels each column of the latest version lacks, and which could be its ids."""
    return gaps.of_dataset(context, dataset_id)


@router.get("/datasets/{dataset_id}/labels", tags=["datasets"])
def get_labels(
    context: ContextDep,
    dataset_id: DatasetId,
    column: Annotated[str, Query(description="The label column.", examples=["Industry"])],
) -> ColumnLabels:
    """One column's gaps, its placeholders, and its labels that look alike."""
    return gaps.of_column(context, dataset_id, column)


@router.get("/fits/{fit_id}/advice", tags=["results"])
def get_advice(context: ContextDep, fit_id: FitId) -> Advice:
    """The report's answer about the blank rows, and the thresholds worth choosing between."""
    applied = FitOnTable.to_own_table(context, fit_id).segments()
    return advise(applied.model.evaluation, applied.missingness())


@router.get("/fits/{fit_id}/guesses", tags=["results"])
def get_guesses(
    context: ContextDep,
    fit_id: FitId,
    pager: PagerDep,
    search: Annotated[str, Query(description="Text in a cell or in the guess, in any case.")] = "",
) -> Guesses:
    """The rows whose label was missing, each with its cells, its best guess and the reason."""
    items, total = preview.guesses(context, fit_id, search.strip(), pager.positions)
    return Guesses(items=items, total=total, next=pager.next_within(total))
