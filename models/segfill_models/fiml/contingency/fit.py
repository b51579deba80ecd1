"""Fits an incomplete table, and sets the complete records' answer and the bounds beside it."""

import itertools

import numpy as np

from segfill_models.base import Diagnostics, ModelOnTable, Progress
from segfill_models.columns.meaning import TypedFrame
from segfill_models.fiml.contingency.findings import ignoring_mechanism, with_mechanism
from segfill_models.fiml.contingency.ignorable import solve_ignorable
from segfill_models.fiml.contingency.model import CellBounds, TableModel, TableSummary
from segfill_models.fiml.contingency.notes import fit_notes, label_notes
from segfill_models.fiml.contingency.solution import table_parameters
from segfill_models.fiml.contingency.spec import TableSpec


# Trial steps overflow on purpose: the line search rejects what is not finite.
@np.errstate(all="ignore")
def fit(table: TypedFrame, spec: TableSpec, progress: Progress) -> ModelOnTable:
    frame = table.frame
    rows, columns, counts = spec.tabulate(frame)
    progress(0.2, "fitting")
    if mechanism := spec.modelled_mechanism:
        found = with_mechanism(counts, mechanism, spec.largest_odds_ratio, rows, columns)
    else:
        found = ignoring_mechanism(counts, completely_at_random=spec.mechanism != "mar")
    solution, identified = found.solution, found.identification.identified
    parameters = table_parameters(solution if identified else None, rows, columns)
    cells = parameters[: counts.complete.size]
    undetermined = np.reshape([cell.estimate is None for cell in cells], counts.shape)
    summary = TableSummary(
        parameters=parameters,
        log_likelihood=found.log_likelihood,
        tests=found.tests,
        diagnostics=Diagnostics(
            converged=solution.converged,
            method="em+newton" if mechanism else "em",
            iterations=solution.iterations,
        ),
        notes=[*label_notes(frame, spec, rows, columns), *fit_notes(found, spec, counts, cells)],
        row_levels=rows,
        column_levels=columns,
        counts=counts.cells.tolist(),
        deviance=found.deviance,
        deviance_df=found.deviance_df,
        identification=found.identification,
        on_boundary=identified and found.on_boundary,
        missingness=found.missingness if identified else [],
        bounds=[
            CellBounds(row=row, column=column, lower=lower, upper=upper)
            for (row, column), lower, upper in zip(
                itertools.product(rows, columns), *map(np.ravel, counts.bounds()), strict=True
            )
        ],
        complete_case=table_parameters(solve_ignorable(counts.complete_only()), rows, columns),
        independence_by_ratio=found.by_ratio,
    )
    joint = np.where(undetermined, np.nan, solution.joint)
    model = TableModel(spec=spec, summary=summary, joint=joint)
    return model.on(frame)
