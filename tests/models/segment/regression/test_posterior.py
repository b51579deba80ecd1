"""The posterior against NUTS on a plainly written model, a closed form and simulated truth."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import polars as pl
import pytest
from numpyro.infer import MCMC, NUTS
from tests.models.support import (
    EFFECTS,
    NAMES,
    REGRESSION,
    best_possible,
    blanks,
    labelled,
    log_loss,
    parameters,
    shifted,
)

from segfill_models import fit
from segfill_models.inference.runtime import configure, jit
from segfill_models.segment.regression import fit as fitting

configure()


def row_by_row(x, y, z, level, levels):
    alpha = numpyro.sample("alpha", dist.Gamma(1, 1).expand([3]))
    theta = numpyro.sample("theta", dist.Dirichlet(alpha))
    scales = numpyro.sample("scales", dist.InverseGamma(5, 5).expand([4]))
    # Independent normals, given a sum of zero: their joint density over that of the sum.
    free = numpyro.sample("free", dist.Normal(0, scales[:2]))
    effect = numpyro.deterministic("effect", jnp.append(free, -free.sum()))
    numpyro.factor("last", dist.Normal(0, scales[2]).log_prob(effect[2]))
    numpyro.factor("sum", -dist.Normal(0, jnp.linalg.norm(scales[:3])).log_prob(0))
    mean = numpyro.sample("intercept", dist.Normal(0, 10))
    mean += numpyro.sample("coef", dist.Normal(0, scales[3])) * x
    if levels:
        spread = numpyro.sample("spread", dist.HalfNormal(1))
        mean += spread * numpyro.sample("levels", dist.Normal(0, 1).expand([levels]))[level]
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    joint = jnp.log(theta)[:, None] + dist.Normal(mean + effect[:, None], sigma).log_prob(y)
    known, blank = np.flatnonzero(z >= 0), np.flatnonzero(z < 0)
    numpyro.factor("known", joint[z[known], known].sum())
    numpyro.factor("blank", jax.nn.logsumexp(joint[:, blank], axis=0).sum())


def nuts_draws(*data):
    """Compiled as a whole, since NumPyro would compile each step of its set-up on its own."""

    def run(key):
        kernel = NUTS(lambda: row_by_row(*data))
        sampler = MCMC(kernel, num_warmup=300, num_samples=2000, progress_bar=False)
        sampler.run(key)
        return sampler.get_samples()

    return jax.device_get(jit(run)(jax.random.key(0)))


def simulate(rows, levels):
    rng = np.random.default_rng(rows)
    x, z, level = rng.normal(size=rows), rng.integers(3, size=rows), np.arange(rows) % (levels or 1)
    y = x + np.array([-1.5, 0, 1.5])[z] + rng.normal(0, 0.8, levels or 1)[level]
    y += rng.normal(size=rows)
    x, y = ((v - v.mean()) / v.std() for v in (x, y))
    missing = rng.random(rows) < 0.25
    frame = labelled({"x": x, "y": y, "rep": [f"{v:03}" for v in level]}, z, missing)
    return frame, (x, y, np.where(missing, -1, z), level)


@pytest.mark.parametrize(("rows", "levels"), [(80, 0), (1500, 500)])
def test_agrees_with_nuts(rows, levels):
    frame, arrays = simulate(rows, levels)
    model = fit(frame, REGRESSION | {"covariates": ["x", "rep"] if levels else ["x"]})
    draws = nuts_draws(*arrays, levels)
    exact = {"intercept": draws["intercept"], "coef[x]": draws["coef"], "sigma": draws["sigma"]}
    for k, name in enumerate(NAMES[:3]):
        exact |= {f"effect[{name}]": draws["effect"][:, k], f"theta[{name}]": draws["theta"][:, k]}
    if levels:
        exact["scale[rep]"] = draws["spread"]
        exact |= {f"coef[rep={j:03}]": draws["spread"] * draws["levels"][:, j] for j in range(5)}
    found = parameters(model)
    assert model.summary.diagnostics.converged
    for name, sample in exact.items():
        assert abs(found[name].estimate - sample.mean()) < 0.2 * sample.std(), name
        assert found[name].sd == pytest.approx(float(sample.std()), rel=0.12), name


def test_few_joint_coordinates_give_the_same_posterior(monkeypatch):
    frame, _ = simulate(1500, 500)
    spec = REGRESSION | {"covariates": ["x", "rep"]}
    dense = parameters(fit(frame, spec))
    monkeypatch.setattr(fitting, "_MOST_JOINT", 200)
    model = fit(frame, spec)
    assert "16 of" in model.summary.diagnostics.method
    for name in ("intercept", "coef[x]", "effect[Energy]", "sigma", "scale[rep]", "coef[rep=001]"):
        found = parameters(model)[name]
        assert abs(found.estimate - dense[name].estimate) < 0.2 * dense[name].sd, name
        assert found.sd == pytest.approx(dense[name].sd, rel=0.12), name


def test_equals_least_squares_when_every_label_is_known():
    frame = shifted(5000, missing=0)
    model = fit(frame, REGRESSION | {"covariates": ["x"]})
    design = np.column_stack([frame["x"], frame["truth"].to_dummies().to_numpy()])
    coef, (squares,), *_ = np.linalg.lstsq(design, frame["y"].to_numpy())
    sd = np.sqrt(squares / 4996 * np.linalg.inv(design.T @ design)[0, 0])
    counts = design[:, 1:].sum(axis=0)
    maximum = counts @ np.log(counts / 5000) - 2500 * (np.log(2 * np.pi * squares / 5000) + 1)
    assert parameters(model)["coef[x]"].estimate == pytest.approx(coef[0], abs=0.05 * sd)
    assert parameters(model)["coef[x]"].sd == pytest.approx(sd, rel=0.03)
    assert model.summary.log_likelihood == pytest.approx(maximum, abs=0.2)


def test_intervals_cover_the_truth():
    truth = {
        "intercept": 1.2,
        "coef[x]": -0.5,
        "sigma": 1,
        "effect[Energy]": -1,
        "theta[Health]": 1 / 3,
    }
    covered = []
    for seed in range(80):
        frame = shifted(300, seed, effects=np.array([-1, 0, 1.0]))
        found = parameters(fit(frame, REGRESSION | {"covariates": ["x"], "seed": seed}))
        covered += [
            found[name].lower <= value <= found[name].upper for name, value in truth.items()
        ]
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / len(covered)))


def test_recovers_labels_that_are_missing_because_of_the_outcome():
    frame = shifted(30_000, missing=0)
    frame = frame.with_columns(segment=pl.when(pl.col("y") < 3.5).then("truth"))
    model = fit(frame, REGRESSION | {"covariates": ["x"]})
    found = parameters(model)
    assert abs(found["effect[Health]"].estimate - EFFECTS[2]) < 4 * found["effect[Health]"].sd
    true_share = (frame["truth"] == "Health").mean()
    assert found["share[Health]"].estimate == pytest.approx(true_share, abs=0.002)
    assert model.on(frame).missingness().outside_range == len(blanks(frame))
    assert model.evaluation.trade_off[0].precision_lower is None


def test_hundreds_of_segments_come_close_to_the_best_possible():
    effects = np.random.default_rng(1).normal(0, 20, 500)
    names = np.arange(500).astype(str)
    frame = shifted(40_000, effects=effects, missing=0.05, names=names)
    model = fit(frame, REGRESSION | {"covariates": ["x"]})
    best = log_loss(best_possible(blanks(frame), effects), blanks(frame)["truth"], names)
    assert model.summary.diagnostics.converged
    assert model.evaluation.truth.log_loss < 1.01 * best
