"""The latent-segment regression as a NumPyro model."""

from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from segfill_models.inference.variational import LIKELIHOOD, Program, Sites
from segfill_models.segment.regression import coordinates
from segfill_models.segment.regression.data import Labelled, Unlabelled
from segfill_models.segment.regression.forward import (
    Coefficients,
    log_normal,
    residual_and_variance,
)


class Data(NamedTuple):
    labelled: Labelled
    unlabelled: Unlabelled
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
    labelled = _labelled(at, log_theta[0], data.labelled)
    numpyro.factor(LIKELIHOOD, labelled + _unlabelled(at, log_theta[-1], data.unlabelled))


def _labelled(at: Coefficients, log_theta: jax.Array, rows: Labelled) -> Any:
    residual, variance = residual_and_variance(at, rows.cells)
    between = rows.weight @ log_normal(jnp, residual - at.means[rows.segment], variance)
    contrast = jnp.concatenate([jnp.ones(1), -at.coef])
    within = contrast @ rows.scatter @ contrast / (2 * at.sigma**2)
    return rows.counts @ log_theta + between - within


def _unlabelled(at: Coefficients, log_theta: jax.Array, chunks: Unlabelled) -> Any:
    def summed_out(chunk: Unlabelled) -> Any:
        residual, variance = residual_and_variance(at, chunk.rows)
        joint = log_theta[:, None] + log_normal(jnp, residual - at.means[:, None], variance)
        return chunk.weight @ jax.nn.logsumexp(joint, axis=0)

    if len(chunks.weight) == 1:
        return summed_out(jax.tree.map(lambda part: part[0], chunks))
    return jax.lax.map(jax.checkpoint(summed_out), chunks).sum()


def _sites(xp: ModuleType, point: Any, data: Data) -> tuple[Sites, Any]:
    return coordinates.sites(xp, point, data.pilot)


PROGRAM = Program(model, _sites)
