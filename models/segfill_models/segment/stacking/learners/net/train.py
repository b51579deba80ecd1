"""Trains the network in JAX, with dropout, averaged weights and early stopping."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.optim import Adam
from scipy.special import log_softmax

from segfill_models.base import Floats, Integers
from segfill_models.inference.padding import bucket, pad
from segfill_models.inference.runtime import configure, jit
from segfill_models.segment.scorer import chunks
from segfill_models.segment.stacking.learners.net.model import Expansion, Net, logits
from segfill_models.segment.stacking.learners.training import Training, best_stage

configure()

Weights = dict[str, Any]

_WIDTH = 128
_BATCH = 256
_STEPS = 8  # In one compiled call.
_DROPOUT = 0.25
_AVERAGING = 5  # The average leans on about the last fifth of the steps.
_MOST_LEVELS = 600
_MOST_RAMPS = 600
_MOST_CELLS = 80_000_000
_ADAM = Adam(0.005, b2=0.99, eps=3e-4)


def _expansion(training: Training) -> Expansion:
    sample = training.rows[:20_000]
    cuts = np.linspace(0, 1, int(np.clip(_MOST_RAMPS // max(len(sample.ranks), 1), 1, 8)) + 1)
    ramps: list[tuple[int, float, float]] = []
    for j, ranks in enumerate(sample.ranks):
        seen = ranks[~np.isnan(ranks)]
        edges = np.unique(np.quantile(seen, cuts, method="nearest")) if len(seen) else seen
        if len(edges) > 2:
            ramps += zip([j] * len(edges), edges, 1 / np.diff(edges), strict=False)
    levels: list[tuple[int, int, int]] = []
    for j, codes in enumerate(sample.encoded.codes):
        counts = np.bincount(codes)
        common = np.flatnonzero(counts >= 3)
        common = common[:1] if np.count_nonzero(counts) == 2 else common
        levels += [(counts[level], j, level) for level in common.tolist()]
    columns, starts, slopes = np.array(ramps, np.float32).reshape(-1, 3).T
    _, owners, kept = np.array(sorted(levels)[-_MOST_LEVELS:], np.int32).reshape(-1, 3).T
    uncentred = Expansion(
        ramp_columns=columns.astype(np.int32),
        ramp_starts=starts,
        ramp_slopes=slopes,
        blank_columns=np.flatnonzero(np.isnan(sample.ranks).any(axis=1)),
        level_columns=owners,
        levels=kept,
        means=np.zeros(1, np.float32),
    )
    return uncentred.model_copy(update={"means": uncentred(sample[:4000]).mean(axis=0)})


def _log_loss(found: Floats, labels: Integers) -> float:
    return float(-log_softmax(found, axis=1)[np.arange(len(labels)), labels].mean())


@jit
def _run_steps(state: Any, inputs: Floats, labels: Integers, kept: Floats) -> Any:
    def loss(weights: Weights, inputs: jax.Array, labels: jax.Array, kept: jax.Array) -> Any:
        log_probabilities = jax.nn.log_softmax(logits(jnp, weights, inputs, kept))
        return -(
            log_probabilities
            * jax.nn.one_hot(labels, len(weights["last_bias"]), dtype=inputs.dtype)
        ).sum() / len(labels)

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        count, optimiser, average = state
        optimiser = _ADAM.update(jax.grad(loss)(_ADAM.get_params(optimiser), *batch), optimiser)
        rate = _AVERAGING / (count + 1 + _AVERAGING)
        average = jax.tree.map(
            lambda a, w: a + rate * (w - a), average, _ADAM.get_params(optimiser)
        )
        return (count + 1, optimiser, average), None

    return jax.lax.scan(step, state, (inputs, labels, kept))[0]


def _initial(inputs: Floats, base_rates: Floats, rng: np.random.Generator) -> Weights:
    size, outputs = inputs.shape[1], bucket(len(base_rates), 8)
    spread = np.sqrt(inputs[:2000].var(axis=0).sum()) + 1e-3
    weights = {
        "first": rng.standard_normal((size, _WIDTH)) / spread,
        "first_bias": np.zeros(_WIDTH),
        "second": rng.standard_normal((_WIDTH, _WIDTH)) * np.sqrt(2 / _WIDTH),
        "second_bias": np.zeros(_WIDTH),
        "last": np.zeros((_WIDTH, outputs)),
        "skip": np.zeros((size, outputs)),
        "last_bias": pad(np.log(base_rates) + 30, outputs) - 30,
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def _trimmed(weights: Weights, size: int, segments: int) -> Weights:
    """Without the padding of inputs and segments."""
    return weights | {
        "first": weights["first"][:size],
        "skip": weights["skip"][:size, :segments],
        "last": weights["last"][:, :segments],
        "last_bias": weights["last_bias"][:segments],
    }


def _batches(rows: Integers, rng: np.random.Generator) -> Iterator[Integers]:
    size = _STEPS * _BATCH
    while True:
        order = np.concatenate([rng.permutation(rows) for _ in range(size // len(rows) + 1)])
        yield from order[: len(order) // size * size].reshape(-1, _STEPS, _BATCH)


def train(training: Training, folds: range) -> Net:
    expansion = _expansion(training)
    size = len(expansion.means)
    width = bucket(size, 32)
    rows = training.rows[: _MOST_CELLS // width]
    inputs, labels = np.zeros((len(rows), width), np.float32), training.labels.astype(np.int32)
    for part in chunks(len(rows), width):
        inputs[part, :size] = expansion(rows[part])
    # Rows meet the masks in a new order each time, so one set serves the whole run.
    masks = training.rng(0, 1).random((_STEPS, 2, _BATCH, _WIDTH), np.float32) > _DROPOUT
    kept = jax.device_put(masks / np.float32(1 - _DROPOUT))
    calls = 1 + len(rows) // 8000  # Between two looks at the held-out loss.

    def run(fold: int) -> Iterator[tuple[float, Weights]]:
        rng, outside = training.rng(fold), training.outside(fold)
        held = training.validation(fold, folds)
        held_inputs = expansion(training.rows[held])
        weights = _initial(inputs, training.base_rates[fold], rng)
        state = jax.device_put((np.float32(0), _ADAM.init(weights), weights))
        batches = _batches(outside[outside < len(rows)], rng)
        while True:
            for _, batch in zip(range(calls), batches, strict=False):
                state = _run_steps(state, inputs[batch], labels[batch], kept)
            average = _trimmed(jax.device_get(state[2]), size, training.segments)
            yield _log_loss(logits(np, average, held_inputs), labels[held]), average

    models = best_stage([run(fold) for fold in folds], most=40, patience=2)
    return Net(outputs=["net"], expansion=expansion, fold_models=models)
