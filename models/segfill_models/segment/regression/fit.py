"""Fits the regression, and refits it without each fold of the labels."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from segfill_models.base import Floats, Integers, Parameter, Progress
from segfill_models.columns.encoding import Encoded, Inputs
from segfill_models.columns.labels import MISSING, Labels
from segfill_models.columns.meaning import TypedFrame
from segfill_models.inference.chunking import in_chunks
from segfill_models.inference.draws import parameters
from segfill_models.inference.padding import pad
from segfill_models.inference.variational import Sites, approximate
from segfill_models.segment.assembly import assemble
from segfill_models.segment.evaluation.held_out import most_rows
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.regression import coordinates
from segfill_models.segment.regression.data import Labelled, collapse, take
from segfill_models.segment.regression.forward import (
    Draws,
    RegressionScorer,
    Roles,
    design,
    level_offsets,
)
from segfill_models.segment.regression.program import PROGRAM, Data
from segfill_models.segment.scorer import Findings
from segfill_models.segment.spec import Missingness, Priors, RegressionSpec
from segfill_models.segment.spot_checks.sample import Sample

_FOLDS = 10
_STORED_DRAWS = 128
_MOST_JOINT = 1500  # Coordinates whose full curvature is worth a dense matrix.
_CURVATURE_WORK = 1e9
_PREDICTION_WORK = 10_000_000
_ROWS_FOR_POINT_ESTIMATE = 1000  # With so many rows for each parameter, the draws hardly differ.


def _leading(pilot: coordinates.Pilot, work: int) -> int:
    """As many blocks of coordinates as the curvature can be afforded for."""
    few, more, every = accumulate(sum(block.values()) for block in coordinates.blocks(pilot))
    # With trailing coordinates, each leading one takes about ten gradients instead of one.
    if every <= max(min(_MOST_JOINT, _CURVATURE_WORK / work), 10 * few):
        return every
    return more if more <= _MOST_JOINT and more * work <= _CURVATURE_WORK else few


def _labelled_data(labelled: Labelled) -> dict[str, Any]:
    cells = in_chunks((labelled.cells, labelled.segment, labelled.weight), 1)
    return {"cells": cells, "scatter": labelled.scatter, "counts": labelled.counts}


class Regression:
    """A mixture of regressions with partly known components (Hosmer 1973), fitted by SVI."""

    def __init__(
        self,
        inputs: Inputs,
        outcome: str,
        encoded: Encoded,
        labels: Labels,
        priors: Priors,
        missingness: Missingness,
        seed: int,
    ) -> None:
        self._inputs, self._labels, self._seed = inputs, labels, seed
        self._roles = Roles.of(inputs, outcome)
        outcomes, covariates = self._roles.split(encoded)
        self._observed = ~np.isnan(outcomes)
        self._indicated = np.flatnonzero(np.isnan(covariates).any(axis=1)).tolist()
        self._rows = design(inputs, self._roles, self._indicated, encoded)
        if not self._indicated:
            self._rows = self._rows._replace(blank=self._rows.blank[:0])
        segments = len(labels.segments)
        labelled = collapse(self._rows, labels.codes, self._observed, segments)
        latent = np.flatnonzero(~labels.known & self._observed)
        pilot = coordinates.pilot(
            labelled, len(latent), level_offsets(inputs), missingness == "by_segment"
        )
        data = Data(
            **_labelled_data(labelled),
            unlabelled=in_chunks((take(self._rows, latent), np.ones(len(latent))), segments),
            pilot=pilot,
            priors={name: np.array(value, float) for name, value in priors},
        )
        self._size = sum(coordinates.layout(pilot).values())
        work = (len(latent) + 1000) * segments + len(labelled.weight) * len(inputs.row_names)
        self.posterior = approximate(
            PROGRAM, data, size=self._size, leading=_leading(pilot, work), work=work, seed=seed
        )
        settled = len(encoded) > _ROWS_FOR_POINT_ESTIMATE * self._size
        affordable = _PREDICTION_WORK // (len(encoded) * segments) // 2 * 2
        self._averaged = 1 if settled or affordable < 8 else min(affordable, 32)

    def scorer(
        self, without: Integers | None = None, draws: int = _STORED_DRAWS
    ) -> RegressionScorer:
        """The scorer of the whole fit, or of one that never saw the rows in `without`."""
        posterior, segments = self.posterior, len(self._labels.segments)
        if without is not None:
            codes = self._labels.codes.copy()
            codes[without] = MISSING
            labelled = collapse(self._rows, codes, self._observed, segments)
            posterior = posterior.moved_to(posterior.data._replace(**_labelled_data(labelled)))
        sites, levels = posterior.draws(draws, self._seed), level_offsets(self._inputs)[-1]
        return RegressionScorer(
            inputs=self._inputs,
            segment_count=segments,
            outcome=self._roles.outcome.name,
            indicated=self._indicated,
            averaged=self._averaged if self._averaged <= draws else 1,
            draws=Draws(
                means=sites["intercept"] + sites["effect"],
                coef=sites["coef"],
                levels=pad(sites["levels"][:, :levels], draws, levels + 1),
                sigma=sites["sigma"],
                level_scale=sites["level_scale"],
                log_theta=np.log(sites["theta"][:, 0]),
            ),
        )

    def log_likelihood(self) -> float:
        rescaling = self._observed.sum() * np.log(self._roles.outcome.scale)
        return self.posterior.log_likelihood() - float(rescaling)

    def parameters(self) -> list[Parameter]:
        """In the user's units."""
        count = int(np.clip(2_000_000 // self._size, 200, 1000)) * 2
        sites: Sites = self.posterior.draws(count, self._seed)
        outcome, numbers, _ = self._roles
        coef, shifts = np.split(sites["coef"] * outcome.scale, [len(numbers)], axis=1)
        coef = coef / [number.scale for number in numbers]
        intercept = outcome.centre + outcome.scale * sites["intercept"][:, 0]
        intercept = intercept - coef @ [number.centre for number in numbers]
        rows = self.posterior.data.pilot.segment_rows.sum(axis=1)
        segments, categories = self._labels.segments, self._inputs.categories
        blocks: list[tuple[Sequence[str], Floats]] = [
            (["intercept"], intercept),
            ([f"coef[{number.name}]" for number in numbers], coef),
            ([f"blank[{numbers[j].name}]" for j in self._indicated], shifts),
            ([f"effect[{segment}]" for segment in segments], sites["effect"] * outcome.scale),
            (["sigma"], sites["sigma"] * outcome.scale),
            ([f"theta[{segment}]" for segment in segments], rows / rows.sum() @ sites["theta"]),
            ([f"scale[{c.name}]" for c in categories], sites["level_scale"] * outcome.scale),
        ]
        for column, span in zip(categories, pairwise(level_offsets(self._inputs)), strict=True):
            names = [f"coef[{column.name}={level or ''}]" for level in column.levels]
            blocks.append((names, sites["levels"][:, slice(*span)] * outcome.scale))
        return parameters(
            [name for names, _ in blocks for name in names],
            np.column_stack([draws for _, draws in blocks]),
        )


def _blank_notes(inputs: Inputs, encoded: Encoded, outcome: str) -> list[str]:
    return [
        f"{number.name!r} is blank in {count:,} rows; "
        + ("they inform the shares alone." if number.name == outcome else "it is summed out there.")
        for number, count in zip(inputs.numbers, np.isnan(encoded.numbers).sum(axis=1), strict=True)
        if count
    ]


def fit(whole: TypedFrame, spec: RegressionSpec, progress: Progress) -> SegmentsOnTable:
    table = spec.to_learn_from(whole)
    frame, labels = table.frame, spec.label_rule.read(table.frame)
    inputs = Inputs.learn(table, [spec.outcome, *spec.covariates])
    encoded = inputs.encode(frame)
    progress(0.1, "fitting the posterior")
    regression = Regression(
        inputs, spec.outcome, encoded, labels, spec.priors, spec.missingness, spec.seed
    )

    progress(0.6, "scoring held-out labels")
    keys = encoded.keys(labels.codes, spec.seed)
    labelled = np.flatnonzero(labels.known)
    shuffled = labelled[np.argsort(keys[labelled])]
    first = np.arange(len(shuffled)) < most_rows(len(labels.segments), 10_000)
    held = shuffled[first | Sample.of(frame).drawn[shuffled]]
    folds = np.array_split(held, min(round(_FOLDS * len(held) / len(shuffled)) or 1, len(held)))
    findings = Findings(
        held_out_rows=held,
        held_out_probabilities=np.vstack(
            [regression.scorer(without=fold).probabilities(encoded[fold]) for fold in folds]
        ),
        held_out_draws=np.zeros(len(held), int),  # One row hardly moves a regression.
        parameters=regression.parameters(),
        log_likelihood=regression.log_likelihood(),
        diagnostics=regression.posterior.diagnostics,
        notes=_blank_notes(inputs, encoded, spec.outcome),
        left_out=[],
    )
    progress(0.8, "evaluating")
    return assemble(whole.frame, spec, labels, encoded, keys, regression.scorer(), findings)
