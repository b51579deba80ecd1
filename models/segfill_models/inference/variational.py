"""NumPyro SVI, started from the Laplace approximation and run in the coordinates that it whitens.

With the path-derivative gradient (Roeder, Wu and Duvenaud, 2017) and antithetic noise, the updates
have no variance once the guide equals the posterior. Large tables, whose posteriors are nearly
normal, therefore need a few dozen steps; small ones take more, but theirs are cheap.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.handlers import replay
from numpyro.infer import ELBO, SVI
from numpyro.infer.util import log_density

from segfill_models.base import Diagnostics, Floats
from segfill_models.errors import FitError
from segfill_models.inference.importance import pareto_k
from segfill_models.inference.runtime import configure, jit
from segfill_models.inference.whitening import Gradient, Whitening, descend, whiten

configure()

Sites = dict[str, Any]

LIKELIHOOD = "likelihood"  # The name of the factor that holds a model's log likelihood.

_BLOCK = 32  # Steps in one compiled call.
_MOST_BLOCKS = 48
_CHEAP_WORK = 2_000_000  # Likelihood terms that are worth spending on precision alone.
_SETTLED = 0.15  # Root mean square drift of the guide, in posterior standard deviations.


class Program(NamedTuple):
    """A NumPyro model with coordinates in which its posterior has roughly unit spread."""

    model: Callable[[Any], None]
    sites: Callable[[ModuleType, Any, Any], tuple[Sites, Any]]
    """From an array namespace, coordinates and data: the model's sites and the log Jacobian."""


class Guide(NamedTuple):
    """Independent normals in white coordinates; the whitening supplies their correlations."""

    shift: Any
    log_scale: Any

    def draw(self, xp: ModuleType, noise: Any) -> Any:
        return self.shift + noise * xp.exp(self.log_scale)

    def log_prob(self, white: jax.Array) -> Any:
        return dist.Normal(self.shift, jnp.exp(self.log_scale)).log_prob(white).sum()


class _OrderedELBO(ELBO):  # type: ignore[misc]
    """The one-draw ELBO, with its terms in the model's order.

    `Trace_ELBO` adds them up in the order of a set, which differs between processes. That changes
    the last digits of a fit, and the compiled code, so that the cache on disk would miss.
    """

    def loss(self, rng_key: Any, param_map: Sites, model: Any, guide: Any, *args: Any) -> Any:
        log_q, drawn = log_density(guide, args, {}, param_map)
        return log_q - log_density(replay(model, drawn), args, {}, {})[0]


@partial(jit, static_argnums=0)
def _potential(program: Program, point: jax.Array, data: Any) -> Any:
    """The negative log density and the log likelihood, then the gradient of the first."""

    def loss(point: jax.Array) -> Any:
        sites, log_jacobian = program.sites(jnp, point, data)
        log_joint, trace = log_density(program.model, (data,), {}, sites)
        return -log_joint - log_jacobian, trace[LIKELIHOOD]["fn"].log_factor

    with numpyro.validation_enabled(False):
        return jax.value_and_grad(loss, has_aux=True)(point)


@partial(jit, static_argnums=0)
def _run_block(
    program: Program, start: Guide, rate: float, noises: jax.Array, whitening: Whitening, data: Any
) -> tuple[Guide, Guide, jax.Array]:
    """One block of SVI steps: the last guide, the average guide and each step's loss."""

    def guide(noise: jax.Array) -> None:
        current = Guide(*map(numpyro.param, Guide._fields, start))
        white = current.draw(jnp, noise)
        sites, log_jacobian = program.sites(jnp, whitening.place(white), data)
        log_prob = jax.lax.stop_gradient(current).log_prob(white) - log_jacobian
        for name, value in sites.items():
            numpyro.sample(name, dist.Delta(value, log_prob, event_dim=value.ndim))
            log_prob = 0.0  # The joint density is counted once.

    def step(state: Any, noise: jax.Array) -> tuple[Any, Any]:
        state, loss = svi.stable_update(state, noise)
        return state, (Guide(**svi.get_params(state)), loss)

    # With eps = 1 this is plain gradient descent, the natural method in white coordinates, except
    # that it tames large gradients. Ordinary Adam would blow tiny ones up into noise.
    optimiser = numpyro.optim.ClippedAdam(rate, b1=0.0, eps=1.0, clip_norm=30.0)
    svi = SVI(lambda noise: program.model(data), guide, optimiser, _OrderedELBO())
    with numpyro.validation_enabled(False):
        _, (path, losses) = jax.lax.scan(step, svi.init(jax.random.key(0), noises[0]), noises)
    return Guide(*(part[-1] for part in path)), Guide(*(part.mean(0) for part in path)), losses


def _gradient_of(program: Program, data: Any) -> Gradient:
    on_device = jax.device_put(data)

    def gradient(point: Floats) -> tuple[float, Floats]:
        (loss, _), slope = _potential(program, point, on_device)
        return float(loss), np.asarray(slope)

    return gradient


def _antithetic(rng: np.random.Generator, count: int, size: int) -> Floats:
    half = rng.standard_normal((count // 2, 1, size))
    return np.concatenate([half, -half], axis=1).reshape(count, size)


def _average(guides: list[Guide]) -> Guide:
    return Guide(*(np.mean(parts, axis=0) for parts in zip(*guides, strict=True)))


def _drift(guides: list[Guide]) -> float:
    """How far the guide moved between the third and the last quarter of the run."""
    recent = guides[min(len(guides) // 2, len(guides) - 2) :]
    before, after = _average(recent[: len(recent) // 2]), _average(recent[len(recent) // 2 :])
    moves = [(after.shift - before.shift) / np.exp(after.log_scale)]
    return float(np.sqrt(np.mean(np.square([*moves, after.log_scale - before.log_scale]))))


@dataclass(frozen=True)
class Posterior:
    program: Program
    data: Any
    whitening: Whitening
    guide: Guide
    diagnostics: Diagnostics

    def draws(self, count: int, seed: int) -> Sites:
        """Antithetic draws of every site, along a leading axis."""
        noise = _antithetic(np.random.default_rng(seed), count, len(self.guide.shift))
        points = self.whitening.place(self.guide.draw(np, noise / noise.std(axis=0)))
        return self.program.sites(np, points, self.data)[0]

    def log_likelihood(self) -> float:
        """At the mode."""
        return float(
            _potential(self.program, self.whitening.centre, jax.device_put(self.data))[0][1]
        )

    def moved_to(self, data: Any) -> "Posterior":
        """This posterior, shifted to the mode under slightly different data."""
        whitening = descend(_gradient_of(self.program, data), self.whitening, tolerance=0.1)
        return Posterior(self.program, data, whitening, self.guide, self.diagnostics)


def approximate(
    program: Program, data: Any, *, size: int, leading: int, work: int, seed: int
) -> Posterior:
    """Fits `size` coordinates, the `leading` ones jointly; one step touches `work` terms."""
    whitening = whiten(_gradient_of(program, data), size, leading)
    guide: Guide = jax.device_put(Guide(np.zeros(size), np.zeros(size)))
    arguments = jax.device_put((whitening, data))
    rng = np.random.default_rng(seed)
    fewest = int(np.clip(_CHEAP_WORK // (_BLOCK * (work + size * leading // 8)), 2, 16))
    averages: list[Guide] = []
    losses, converged = [], False
    while not converged and len(averages) < _MOST_BLOCKS:
        rate = 0.2 / (1 + len(averages)) ** 0.5
        noises = _antithetic(rng, _BLOCK, size)
        guide, average, block_losses = _run_block(program, guide, rate, noises, *arguments)
        averages.append(Guide(*map(np.asarray, average)))
        losses.append(np.asarray(block_losses))
        converged = len(averages) >= fewest and _drift(averages) < _SETTLED
    # Each loss is minus the log importance ratio of that step's draw.
    log_ratios = -np.concatenate(losses[len(losses) // 3 :])
    if np.isfinite(log_ratios).mean() < 0.9:
        raise FitError("The posterior density overflows near its mode. Try less extreme priors.")
    diagnostics = Diagnostics(
        converged=converged,
        method=f"SVI, with {leading:,} of {size:,} parameters at full rank",
        iterations=_BLOCK * len(averages),
        pareto_k=pareto_k(log_ratios[np.isfinite(log_ratios)]),
    )
    final = _average(averages[len(averages) // 2 :])
    return Posterior(program, data, whitening, final, diagnostics)
