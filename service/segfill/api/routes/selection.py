"""A calculation that needs no dataset."""

from fastapi import APIRouter
from pydantic import ConfigDict

from segfill_models.fiml.selection import SelectionCorrection, SelectionQuery, correct_for_selection

router = APIRouter(prefix="/v1", tags=["results"])


class SelectionRequest(SelectionQuery):
    """A correlation among those selected, and how hard the selection was."""

    model_config = ConfigDict(
        defer_build=False, json_schema_extra={"examples": [{"correlation": 0.3, "pass_rate": 0.2}]}
    )


@router.post("/selection-correction")
async def correct_correlation(request: SelectionRequest) -> SelectionCorrection:
    """The correlation in a whole population, from the correlation among those selected from it."""
    return correct_for_selection(request)
