"""Fits the normal model, and sets the complete rows' answer beside it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segfill_models.base import (
    Diagnostics,
    Floats,
    HypothesisTest,
    ModelOnTable,
    Parameter,
    Progress,
)
from segfill_models.columns.meaning import TypedFrame
from segfill_models.fiml.columns import listed, standardisation
from segfill_models.fiml.normal.estimation import Maximum, maximise
from segfill_models.fiml.normal.likelihood import Likelihood, Moments
from segfill_models.fiml.normal.model import BlankPattern, NormalModel, NormalSummary
from segfill_models.fiml.normal.patterns import Patterns
from segfill_models.fiml.normal.spec import NormalSpec
from segfill_models.inference.wald import chi_square_test, wald_parameters

_PATTERNS_SHOWN = 100
_FEW_ROWS_TOGETHER = 10


@dataclass(frozen=True)
class Units:
    """How the columns were standardised."""

    names: list[str]
    centres: Floats
    scales: Floats

    def report(self, moments: Moments, sds: Moments, correlation_sds: Floats) -> list[Parameter]:
        """Standardised estimates in the user's units. A covariance with a NaN error is unknown."""
        covariance = np.where(np.isnan(sds.covariance), np.nan, moments.covariance)
        units = np.outer(self.scales, self.scales)
        diagonal, above = np.diag_indices(len(self.names)), np.triu_indices(len(self.names), 1)
        own, pairs = (
            [f"[{self.names[i]},{self.names[j]}]" for i, j in zip(*cells, strict=True)]
            for cells in (diagonal, above)
        )
        estimates, errors = covariance * units, sds.covariance * units
        return [
            *wald_parameters(
                (f"mean[{name}]" for name in self.names),
                self.centres + self.scales * moments.mean,
                self.scales * sds.mean,
            ),
            *wald_parameters(
                (f"cov{pair}" for pair in own), estimates[diagonal], errors[diagonal], "positive"
            ),
            *wald_parameters((f"cov{pair}" for pair in pairs), estimates[above], errors[above]),
            *wald_parameters(
                (f"corr{pair}" for pair in pairs),
                _correlations(covariance)[above],
                correlation_sds[above],
                "correlation",
            ),
        ]


# What overflows in the user's units, or is 0/0 among the complete rows, is reported as null.
@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def fit(table: TypedFrame, spec: NormalSpec, progress: Progress) -> ModelOnTable:
    frame = table.frame
    values, names = spec.values(frame), spec.columns
    seen = ~np.isnan(values)
    centres, scales = np.transpose([standardisation(x[~np.isnan(x)]) for x in values.T])
    units = Units(names, centres, scales)
    values -= centres
    values /= scales
    informative = seen.any(axis=1)
    patterns, _ = Patterns.sort(values if informative.all() else values[informative])
    present = (~patterns.blank).astype(float)
    together = (present.T * patterns.sizes) @ present
    compressed = patterns.compressed()

    progress(0.2, "fitting")
    likelihood = Likelihood(compressed)
    maximum = maximise(likelihood, together > 0, names)
    progress(0.9, "summarising")
    # Little's (1988) test sets each pattern's means against the estimated ones.
    distance = Likelihood(compressed.means()).distance(maximum.moments)
    little = chi_square_test("little_mcar", distance, df=int(present.sum()) - len(names))
    complete, empty_rows = values[seen.all(axis=1)], int((~informative).sum())
    summary = NormalSummary(
        parameters=units.report(maximum.moments, *_standard_errors(likelihood, maximum)),
        log_likelihood=maximum.log_likelihood - np.diag(together) @ np.log(scales),
        tests=[little],
        diagnostics=Diagnostics(converged=True, method="em+newton", iterations=maximum.iterations),
        notes=list(_notes(names, together, empty_rows, little)),
        columns=names,
        rows=len(frame),
        complete_rows=len(complete),
        observed=dict(zip(names, np.diag(together).astype(int).tolist(), strict=True)),
        patterns=_commonest_patterns(patterns, empty_rows, names),
        pattern_count=len(patterns.sizes) + (empty_rows > 0),
        not_identified=[(names[i], names[j]) for i, j in np.argwhere(np.triu(together == 0))],
        complete_case=_complete_case(complete, units) if len(complete) > 1 else [],
    )
    model = NormalModel(
        spec=spec,
        summary=summary,
        means=centres + scales * maximum.moments.mean,
        sds=scales * np.sqrt(np.diag(maximum.moments.covariance)),
        correlations=_correlations(maximum.moments.covariance),
    )
    return model.on(frame)


def _correlations(covariance: Floats) -> Floats:
    sds = np.sqrt(np.diag(covariance))
    return np.asarray(np.clip(covariance / np.outer(sds, sds), -1, 1))


def _standard_errors(likelihood: Likelihood, maximum: Maximum) -> tuple[Moments, Floats]:
    """Of the moments, and of the correlations by the delta method."""
    root, covariance = maximum.error_root, maximum.moments.covariance
    position = likelihood.unpack(np.arange(len(root), dtype=float)).covariance.astype(int)
    variances, correlations = np.diag(covariance), _correlations(covariance)
    log_sd_errors = root[np.diag(position)] / (2 * variances[:, None])
    correlation_sds = [
        np.linalg.norm(
            root[position[i]] / np.sqrt(variances[i] * variances)[:, None]
            - correlations[i][:, None] * (log_sd_errors[i] + log_sd_errors),
            axis=1,
        )
        for i in range(len(variances))
    ]
    return likelihood.unpack(np.linalg.norm(root, axis=1)), np.array(correlation_sds)


def _complete_case(rows: Floats, units: Units) -> list[Parameter]:
    # Measuring from the first row leaves a constant column at exactly zero variance.
    covariance = np.atleast_2d(np.cov(rows - rows[0], rowvar=False, bias=True))
    variances, root_n = np.diag(covariance), np.sqrt(len(rows))
    sds = Moments(
        np.sqrt(variances) / root_n,
        np.sqrt(covariance**2 + np.outer(variances, variances)) / root_n,
    )
    correlation_sds = (1 - _correlations(covariance) ** 2) / root_n
    return units.report(Moments(rows.mean(axis=0), covariance), sds, correlation_sds)


def _commonest_patterns(
    patterns: Patterns, empty_rows: int, names: list[str]
) -> list[BlankPattern]:
    blank = np.vstack([patterns.blank, np.ones(len(names), bool)])
    sizes = np.append(patterns.sizes, empty_rows)
    return [
        BlankPattern(missing=[names[j] for j in np.flatnonzero(blank[at])], rows=int(sizes[at]))
        for at in np.argsort(-sizes, kind="stable")[:_PATTERNS_SHOWN]
        if sizes[at]
    ]


def _notes(
    names: list[str], together: Floats, empty_rows: int, little: HypothesisTest
) -> Iterator[str]:
    counts = {
        f"{names[i]} and {names[j]}": together[i, j]
        for i, j in zip(*np.triu_indices(len(names), 1), strict=True)
    }
    if empty_rows:
        yield f"Rows that are blank in every column, and so add nothing: {empty_rows:,}."
    if never := [pair for pair, rows in counts.items() if not rows]:
        yield (
            f"The correlation is not identified for {listed(never)}, since no row has both. "
            "Filling takes such columns to be unrelated, given the others."
        )
    if seldom := [pair for pair, rows in counts.items() if 0 < rows < _FEW_ROWS_TOGETHER]:
        yield (
            f"Fewer than {_FEW_ROWS_TOGETHER} rows have both of {listed(seldom)}, so those "
            "correlations and their errors are rough."
        )
    if little.p is not None and little.p < 0.05:
        yield (
            f"Little's test rejects blanks that are completely at random (p = {little.p:.2g}), so "
            "the complete rows are a biased sample. This fit stays valid as long as the blanks "
            "depend only on values that were recorded."
        )
