"""The latent-segment regression as a NumPyro model."""

from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from segfill_models.base import Floats
from segfill_models.inference.chunking import Chunked, sum_over
from segfill_models.inference.variational import LIKELIHOOD, Program, Sites
from segfill_models.segment.regression import coordinates
from segfill_models.segment.regression.forward import (
    Coefficients,
    log_normal,
    residual_and_variance,
)


class Data(NamedTuple):
    cells: Chunked
    """Of `Labelled`: the cells, their segments and their weights."""
    scatter: Floats
    counts: Floats
    unlabelled: Chunked
    """The rows, each with a weight of 1."""
    pilot: coordinates.Pilot
    priors: dict[str, Any]


def model(data: Data) -> None:
    prior, sizes = data.priors, coordinates.layout(data.pilot)

    def sample(name: str, law: dist.Distribution, size: int) -> Any:
        return numpyro.sample(name, law.expand([size]).to_event())

    segments = sizes["means"]
    alpha = sample("alpha", dist.Gamma(*prior["concentration"]), segments)
    # Under `by_segment` the unlabelled rows have a second vector of shares, their own.
    log_theta = jnp.log(sample("theta", dist.Dirichlet(alpha), len(data.pilot.segment_rows)))

    effect_scale = sample("effect_scale", dist.InverseGamma(*prior["effect_scale"]), segments)
    effect = sample("effect", dist.Normal(0, effect_scale), segments)
    numpyro.factor("effects_sum_to_zero", jnp.log(jnp.sum(effect_scale**2)) / 2)
    intercept = sample("intercept", dist.Normal(0, prior["intercept_sd"]), 1)

    coef_scale = sample("coef_scale", dist.InverseGamma(*prior["coef_scale"]), 1)
    coef = sample("coef", dist.Normal(0, coef_scale), sizes["coef"])
    level_scale = sample("level_scale", dist.HalfNormal(prior["level_scale"]), sizes["level_scale"])
    levels = sample("levels", dist.Normal(0, level_scale[data.pilot.level_owner]), sizes["levels"])
    sigma = sample("sigma", dist.HalfNormal(prior["sigma_scale"]), 1)

    at = Coefficients(intercept + effect, coef, levels, sigma[0])
    contrast = jnp.concatenate([jnp.ones(1), -coef])
    within_cells = contrast @ data.scatter @ contrast / (2 * at.sigma**2)
    labelled = data.counts @ log_theta[0] + sum_over(_at_cell_means, at, data.cells) - within_cells
    unlabelled = sum_over(_summed_out, (at, log_theta[-1]), data.unlabelled)
    numpyro.factor(LIKELIHOOD, labelled + unlabelled)


def _at_cell_means(at: Coefficients, chunk: Any) -> Any:
    cells, segment, weight = chunk
    residual, variance = residual_and_variance(at, cells)
    return weight @ log_normal(jnp, residual - at.means[segment], variance)


def _summed_out(parameters: tuple[Coefficients, jax.Array], chunk: Any) -> Any:
    (at, log_theta), (rows, weight) = parameters, chunk
    residual, variance = residual_and_variance(at, rows)
    joint = log_theta[:, None] + log_normal(jnp, residual - at.means[:, None], variance)
    return weight @ jax.nn.logsumexp(joint, axis=0)


def _sites(xp: ModuleType, point: Any, data: Data) -> tuple[Sites, Any]:
    return coordinates.sites(xp, point, data.pilot)


PROGRAM = Program(model, _sites)
