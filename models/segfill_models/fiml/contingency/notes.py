"""What a reader must know before trusting a table's numbers."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import chdtrc

from segfill_models.base import Parameter
from segfill_models.fiml.columns import listed
from segfill_models.fiml.contingency.counts import Counts, ratio
from segfill_models.fiml.contingency.findings import Findings
from segfill_models.fiml.contingency.spec import TableSpec

_LEVEL = 0.05
_SPARSE_CELL = 5


def label_notes(
    frame: pl.DataFrame, spec: TableSpec, rows: list[str], columns: list[str]
) -> Iterator[str]:
    for rule in spec.label_rules:
        if placeholders := rule.placeholders_in(frame):
            yield (
                f"Read as missing in {rule.column!r}: {listed(placeholders)}. List under "
                "`keep_labels` any that is a real level."
            )
    yield (
        f"An odds ratio above 1 means that {spec.row} = {rows[0]} goes with "
        f"{spec.column} = {columns[0]}."
    )


def fit_notes(
    found: Findings, spec: TableSpec, counts: Counts, cells: list[Parameter]
) -> Iterator[str]:
    if found.identification.identified:
        yield from _estimate_notes(found, counts, cells)
    else:
        yield _why_unidentified(found)
    if found.by_ratio:
        yield (
            "The independence test is the least significant one when the odds of being missing "
            f"differ between levels by a factor of up to {spec.largest_odds_ratio:g}."
        )
    if not (counts.complete.any(axis=0).all() and counts.complete.any(axis=1).all()):
        yield (
            "Some levels occur in no complete record, so the data say next to nothing about how "
            "they divide among their cells. Merge them with others, or use the bounds."
        )
    if counts.complete.mean() < _SPARSE_CELL:
        yield "The table is sparse, so its intervals and p-values are rough."
    if found.deviance_df and chdtrc(found.deviance_df, found.deviance) < _LEVEL:
        yield (
            f"This mechanism fits poorly: its deviance is {found.deviance:.1f} on "
            f"{found.deviance_df} degrees of freedom."
        )


def _why_unidentified(found: Findings) -> str:
    rank, parameters = found.identification.rank, found.identification.parameters
    reason = (
        f"its Jacobian has rank {rank} for {parameters} parameters"
        if rank < parameters
        else "different tables fit the data equally well"
    )
    return (
        f"This model is not identified: {reason}, so no estimates are given. Blanks that depend on "
        "a variable's own value need the two variables to be associated, and the other to have at "
        "least as many levels. Use a simpler mechanism, or the bounds."
    )


def _estimate_notes(found: Findings, counts: Counts, cells: list[Parameter]) -> Iterator[str]:
    if not found.solution.converged:
        yield "The fit did not converge, so the estimates are approximate."
    if unknown := [cell.name for cell in cells if cell.estimate is None]:
        yield f"Too few records are complete, so these are not identified: {listed(unknown)}."
    if found.on_boundary:
        zeros = [p.name for p in (*found.missingness, *cells) if p.estimate == 0]
        where = f", with {listed(zeros)} at zero" if zeros else ""
        yield f"The maximum is on a boundary{where}. Errors that do not hold there are left out."
    if found.by_ratio and _weakest_association(counts) > _LEVEL:
        yield (
            "This model is only weakly identified: it rests on an association that the complete "
            "records do not clearly show. Trust the bounds rather than the estimates."
        )


def _weakest_association(counts: Counts) -> float:
    """The p-value for the last canonical correlation being zero; Pearson's test if 2 by 2."""
    table = counts.complete
    scaled = ratio(table, np.sqrt(np.outer(table.sum(axis=1), table.sum(axis=0))))
    weakest = np.linalg.svd(scaled, compute_uv=False)[-1]
    return float(chdtrc(np.ptp(counts.shape) + 1, table.sum() * weakest**2))
