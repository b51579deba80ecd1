"""Why the rows of a fit got their labels."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from segfill.api.admission import HEAVY
from segfill.api.paging import PagerDep
from segfill.api.parameters import ContextDep, FitId
from segfill.api.resources import Resource
from segfill.services.fitting import explanations
from segfill_models.segment.explanation.schemas import Explanation

router = APIRouter(prefix="/v1/fits/{fit_id}", tags=["results"])

_MOST_ROWS = 10_000


class Explanations(Resource):
    """Some rows of a fit, each with its reasons."""

    items: list[Explanation]
    next: str | None
    """Send it as `cursor` to get the next page. It is null on the last."""


@router.get("/explanations", dependencies=[HEAVY])
def get_explanations(
    context: ContextDep,
    fit_id: FitId,
    pager: PagerDep,
    rows: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**31)]],
        Query(
            alias="row",
            max_length=_MOST_ROWS,
            default_factory=list,
            description="Counts data rows from 0.",
        ),
    ],
    ids: Annotated[
        list[str],
        Query(
            alias="id",
            max_length=_MOST_ROWS,
            default_factory=list,
            description="A value of the id column.",
        ),
    ],
) -> Explanations:
    """The reasons for some rows' labels, and the labelled rows most like them.

    With no `row` or `id`, it pages through the rows whose label was missing.
    """
    applied = explanations.explainable(context, fit_id)
    if rows or ids:
        asked = rows + explanations.rows_with(applied, ids)
        return Explanations(items=applied.explain(asked), next=None)
    blank = applied.imputed.rows
    items = applied.explain(blank[pager.positions])
    return Explanations(items=items, next=pager.next_within(len(blank)))
