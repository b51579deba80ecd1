"""The same model with NumPyro's stock parts: a mean-field guide and 2,000 steps of Adam."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import SVI, Trace_ELBO, init_to_median
from numpyro.infer.autoguide import AutoNormal

from benchmarks.peers.case import DRAWS, SEGMENTS, Answer, Case, answer_from_draws

_STEPS = 2_000


def model(labelled: jax.Array, segment: jax.Array, unlabelled: jax.Array) -> None:
    with numpyro.plate("segments", SEGMENTS):
        concentration = numpyro.sample("concentration", distributions.Gamma(1, 1))
        effect_scale = numpyro.sample("effect_scale", distributions.InverseGamma(5, 5))
        effect = numpyro.sample("effect", distributions.Normal(0, effect_scale))
    shares = numpyro.sample("shares", distributions.Dirichlet(concentration))
    slope_scale = numpyro.sample("slope_scale", distributions.InverseGamma(5, 5))
    slope = numpyro.sample("slope", distributions.Normal(0, slope_scale))
    intercept = numpyro.sample("intercept", distributions.Normal(0, 10))
    sigma = numpyro.sample("sigma", distributions.HalfNormal(10))
    levels, log_shares = intercept + effect - effect.mean(), jnp.log(shares)
    noise = distributions.Normal(0, sigma)

    x, y = labelled
    known = log_shares[segment] + noise.log_prob(y - slope * x - levels[segment])
    numpyro.factor("labelled", known.sum())
    x, y = unlabelled
    options = log_shares + noise.log_prob((y - slope * x)[:, None] - levels)
    numpyro.factor("unlabelled", jax.nn.logsumexp(options, axis=1).sum())


def fit(case: Case, folder: Path) -> Answer:
    values, known = np.stack([case.x, case.y]), ~case.blank
    data = map(jnp.asarray, (values[:, known], case.segment[known] - 1, values[:, ~known]))
    # From the default, random, start these steps can end far from the optimum.
    guide = AutoNormal(model, init_loc_fn=init_to_median)
    fit_key, draw_key = jax.random.split(jax.random.key(0))
    svi = SVI(model, guide, numpyro.optim.Adam(0.02), Trace_ELBO())
    fitted = svi.run(fit_key, _STEPS, *data, progress_bar=False)
    draws = guide.sample_posterior(draw_key, fitted.params, sample_shape=(DRAWS,))
    effects = np.asarray(draws["effect"])
    effects = effects - effects.mean(axis=1, keepdims=True)
    points = np.column_stack([draws["intercept"], draws["slope"], effects[:, :2], draws["sigma"]])
    return answer_from_draws(case, points.astype(float), np.asarray(draws["shares"]))
