"""The reference case, by segfill and four peers. Run: python -m benchmarks.reference_case"""

import argparse
import io
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import optimize, special
from tests.support.server import serve

from benchmarks.measuring import (
    NotInstalledError,
    empty_compilation_cache,
    peak_memory,
    print_table,
    require_python_package,
    require_r_package,
    run_watched,
    skipping,
    timed,
)
from benchmarks.peers.case import (
    EFFECTS,
    SEGMENTS,
    SPEC,
    Answer,
    Array,
    Case,
    memberships,
    simulate,
)
from benchmarks.peers.in_process import posterior_of
from segfill_models.base import Parameter

_WARM_FITS = 5
_PLAIN = "plain NumPyro"
_OVER_HTTP = "segfill over HTTP"


def _require_cmdstan() -> None:
    if not os.environ.get("CMDSTAN"):
        raise NotInstalledError("the variable CMDSTAN does not name a CmdStan folder")


# Each peer's module, how many warm fits to time, and its check for being installed.
PEERS: dict[str, tuple[str, int, Callable[[], None]]] = {
    "CmdStan ADVI": ("cmdstan", 1, _require_cmdstan),
    _PLAIN: ("plain_numpyro", 2, partial(require_python_package, "numpyro")),
    "R mice": ("mice", 1, partial(require_r_package, "mice")),
    "LightGBM": ("boosting", _WARM_FITS, partial(require_python_package, "lightgbm")),
}


@dataclass(frozen=True)
class Run:
    from_launch: float
    """Seconds from starting the process to its first result."""
    first: float
    warm: float
    megabytes: float
    answer: Answer


def in_own_process(module: str, rows: int, warm_fits: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        launched = time.time()
        peak = run_watched(
            [sys.executable, "-m", "benchmarks.peers", module, rows, warm_fits, folder]
        )
        with np.load(Path(folder) / "result.npz") as result:
            answer = Answer(result["probabilities"], result["posterior"])
            first, warm, answered_at = (float(result[k]) for k in ("first", "warm", "answered_at"))
    return Run(answered_at - launched, first, warm, peak, answer)


def over_http(rows: int) -> Run:
    # Every upload differs, so that nothing but compiled code can be reused.
    cases = [simulate(rows + seed, seed) for seed in range(1 + _WARM_FITS)]
    files = [pl.DataFrame(vars(case)).write_csv().encode() for case in cases]
    launched = time.perf_counter()
    with serve() as server, peak_memory(server.process) as peak:

        def round_trip(file: bytes) -> tuple[str, Array]:
            fit = f"/v1/fits/{server.fit(server.upload(file), SPEC)}"
            table = server.call("GET", f"{fit}/probabilities?format=csv").content
            return fit, pl.read_csv(io.BytesIO(table))[:, -SEGMENTS:].to_numpy()

        first, (fit, probabilities) = timed(partial(round_trip, files[0]))
        from_launch = time.perf_counter() - launched
        warm = statistics.median(timed(partial(round_trip, file))[0] for file in files[1:])
        parameters = map(Parameter.model_validate, server.read(f"{fit}/summary")["parameters"])
    answer = Answer(probabilities, posterior_of(parameters))
    return Run(from_launch, first, warm, peak.megabytes, answer)


def exact_posterior(case: Case) -> Array:
    """Means and sds from the likelihood's mode and curvature: at 100,000 rows, priors and skew are
    negligible. It shares no code with segfill."""
    weights = np.eye(SEGMENTS)[case.segment - 1]

    def score(point: Array) -> Array:
        # The score is the complete-data score, averaged over the missing labels.
        (intercept, slope, first, second, sigma), logits = point[:5], np.append(point[5:], 0)
        shares = special.softmax(logits)
        weights[case.blank] = memberships(case.x[case.blank], case.y[case.blank], point[:5], shares)
        residuals = (case.y - intercept - slope * case.x)[:, None] - [
            first,
            second,
            -first - second,
        ]
        pulls = weights * residuals / sigma**2
        by_segment, spread = pulls.sum(axis=0), ((pulls * residuals).sum() - len(pulls)) / sigma
        line = [by_segment.sum(), case.x @ pulls.sum(axis=1)]
        imbalance = weights.sum(axis=0) - len(pulls) * shares
        return np.array([*line, *(by_segment[:2] - by_segment[2]), spread, *imbalance[:2]])

    mode = optimize.fsolve(score, [1.2, -0.5, *EFFECTS[:2], 1, 0.01, 0.01])
    sds = np.sqrt(np.diag(np.linalg.inv(-optimize.approx_fprime(mode, score, 1e-6))))
    return np.array([mode[:5], sds[:5]])


def quality(answer: Answer, case: Case, exact: Array) -> list[object]:
    """Macro F1, log loss, and the worst errors in the posterior's means and sds."""
    truth, guess = case.truth[case.blank] - 1, answer.probabilities.argmax(axis=1)
    hits, sizes = (
        np.bincount(v, minlength=SEGMENTS) for v in (truth[guess == truth], [*truth, *guess])
    )
    chosen = answer.probabilities[np.arange(len(truth)), truth]
    scores = [f"{np.mean(2 * hits / sizes):.4f}", f"{-np.log(chosen.clip(1e-6)).mean():.4f}"]
    if not answer.posterior.size:
        return [*scores, None, None]
    means, sds = answer.posterior
    bias, width = np.abs([(means - exact[0]) / exact[1], sds / exact[1] - 1]).max(axis=1)
    return [*scores, f"{bias:.2f}", f"{width:.0%}"]


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args(arguments)
    rows = options.rows

    with empty_compilation_cache():
        starts = {"segfill, empty cache": in_own_process("in_process", rows, 0)}
        runs = {"segfill in process": in_own_process("in_process", rows, _WARM_FITS)}
        starts["segfill, restarted"] = runs["segfill in process"]
        starts["segfill, restarted, 60% more rows"] = in_own_process("in_process", rows * 8 // 5, 0)
        runs[_OVER_HTTP] = starts[f"{_OVER_HTTP}, restarted"] = over_http(rows)
    for name in options.peers:
        module, warm_fits, require = PEERS[name]
        with skipping(name):
            require()
            runs[name] = in_own_process(module, rows, warm_fits)

    case = simulate(rows)
    exact, ours = exact_posterior(case), runs[_OVER_HTTP].warm
    header = [f"{rows:,} rows", "first, s", "warm, s", "over segfill's HTTP", "peak MB", "macro F1"]
    print_table(
        [*header, "log loss", "means off, in sds", "sds off"],
        (
            [name, r.first, r.warm, r.warm / ours, r.megabytes, *quality(r.answer, case, exact)]
            for name, r in runs.items()
        ),
    )
    if plain := runs.get(_PLAIN):
        starts[_PLAIN] = plain
    print_table(
        ["process start to first result", "seconds", f"over {_PLAIN}'s"],
        (
            [name, run.from_launch, plain and run.from_launch / plain.from_launch]
            for name, run in starts.items()
        ),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
