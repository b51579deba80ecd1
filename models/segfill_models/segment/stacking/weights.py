"""The weights of the evidence, as a NumPyro model of the held-out labelled rows.

Unlabelled rows stay out: the evidence is not a density, so summing their labels out would reward
ever larger weights.
"""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.special import softmax

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.inference.padding import bucket, pad, power_bucket
from segfill_models.inference.variational import LIKELIHOOD, Posterior, Program, Sites, approximate
from segfill_models.segment.stacking.scorer import stacked_logits

WEIGHT_SD = 0.3
OFFSET_SD = 0.1

_FULL_RANK_SEGMENTS = 32
_PADDING_LOGIT = -1e3


class Data(NamedTuple):
    evidence: Floats
    """Outputs by segments by rows."""
    log_base_rates: Floats
    labels: Integers
    counted: Floats
    """How much each row counts: 0 for padding and for rows being held out."""
    active: Floats
    """1 for each output that takes part."""
    prior_weights: Floats
    weight_step: Floats
    offset_step: Floats


def model(data: Data) -> None:
    weights = numpyro.sample("weights", dist.Normal(data.prior_weights, WEIGHT_SD).to_event())
    prior = dist.Normal(0, OFFSET_SD).expand(data.offset_step.shape)
    offsets = numpyro.sample("offsets", prior.to_event())
    baseline = data.log_base_rates + offsets[:, None]
    logits = stacked_logits(jnp, weights * data.active, baseline, data.evidence)
    chosen = jnp.arange(len(logits))[:, None] == data.labels
    log_probability = jnp.sum(logits * chosen, axis=0) - jax.nn.logsumexp(logits, axis=0)
    numpyro.factor(LIKELIHOOD, data.counted @ log_probability)


def _sites(xp: ModuleType, point: Any, data: Data) -> tuple[Sites, Any]:
    weights, offsets = xp.split(point, [len(data.active)], axis=-1)
    sites = {"weights": data.prior_weights + weights * data.weight_step}
    return sites | {"offsets": offsets * data.offset_step}, 0.0


PROGRAM = Program(model, _sites)


def _data(evidence: Floats, log_base_rates: Floats, labels: Integers, inflation: float) -> Data:
    outputs, rows, segments = evidence.shape
    # Coarse buckets, so that most tables find their shape already compiled.
    size, height = power_bucket(outputs, 2, 4), power_bucket(rows, 4, 512)
    width = power_bucket(segments, 2, 4) if segments <= 32 else bucket(segments, 16)
    alone = softmax(log_base_rates + evidence, axis=-1)[:, np.arange(rows), labels]
    # The prior shares a total weight of 1 among the outputs, most of it among the best ones.
    merit = (0.01 - np.log(np.maximum(alone, 1e-9)).mean(axis=1)) ** -4.0
    padding = (np.arange(width) >= segments)[:, None] * _PADDING_LOGIT
    spread = evidence.var(axis=2).mean(axis=1).clip(max=1) * rows / inflation
    counts = np.bincount(labels, minlength=width) / inflation
    return Data(
        evidence=pad(evidence.swapaxes(1, 2).astype(float), size, width, height),
        log_base_rates=pad(log_base_rates.T, width, height) + padding,
        labels=pad(labels.astype(np.int32), height),
        counted=pad(np.full(rows, 1 / inflation), height),
        active=pad(np.ones(outputs), size),
        prior_weights=pad(merit / merit.sum(), size).astype(float),
        weight_step=(pad(spread, size).astype(float) / 4 + WEIGHT_SD**-2) ** -0.5,
        offset_step=(counts + OFFSET_SD**-2) ** -0.5,
    )


@dataclass(frozen=True)
class StackWeights:
    posterior: Posterior
    outputs: int
    segments: int

    @classmethod
    def fit(
        cls, evidence: Floats, log_base_rates: Floats, labels: Integers, inflation: float, seed: int
    ) -> Self:
        """Uses the first rows, as many as a few weights need. `inflation` is a design effect."""
        outputs, _, segments = evidence.shape
        rows = slice(8192 if segments <= 8 else 2048)
        data = _data(evidence[:, rows], log_base_rates[rows], labels[rows], inflation)
        size = len(data.active) + len(data.offset_step)
        leading = size if segments <= _FULL_RANK_SEGMENTS else len(data.active)
        work = data.evidence.size
        posterior = approximate(PROGRAM, data, size=size, leading=leading, work=work, seed=seed)
        return cls(posterior, outputs, segments)

    @cached_property
    def log_loss(self) -> float:
        """For each row, at the mode."""
        return -self.posterior.log_likelihood() / float(self.posterior.data.counted.sum())

    def _changed(self, **changes: Floats) -> Self:
        posterior = self.posterior.moved_to(self.posterior.data._replace(**changes))
        return type(self)(posterior, self.outputs, self.segments)

    def without_rows(self, rows: Booleans) -> Self:
        counted = self.posterior.data.counted
        return self._changed(counted=counted * ~pad(rows[: len(counted)], len(counted)))

    def without_outputs(self, outputs: Booleans) -> Self:
        active = self.posterior.data.active
        return self._changed(active=active * ~pad(outputs, len(active)))

    def draws(self, count: int, seed: int) -> tuple[Floats, Floats]:
        """Of the weights, and of the offsets."""
        sites = self.posterior.draws(count, seed)
        weights, offsets = (
            sites["weights"][:, : self.outputs],
            sites["offsets"][:, : self.segments],
        )
        return weights.astype(np.float32), offsets.astype(np.float32)
