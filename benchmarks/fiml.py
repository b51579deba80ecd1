"""Full-information fits beside lifelines and lavaan. Run: python -m benchmarks.fiml"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tests.support.server import serve

import segfill_models
from benchmarks.measuring import (
    print_table,
    require_python_package,
    require_r_package,
    skipping,
    timed,
    warm_timed,
)

LIFETIME = {"kind": "lifetime", "time": "time", "event": "event", "covariates": ["x1", "x2", "x3"]}
TABLE = {"kind": "table", "row": "first", "column": "second"}
OWN_VALUES = {"row_missing": "row", "column_missing": "column"}


def lifetimes(rows: int, seed: int = 0) -> pl.DataFrame:
    """Weibull lifetimes with three covariates; about 40% are still open."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, rows))
    lifetime = np.exp(3 + [0.5, -0.3, 0.1] @ x) * rng.weibull(1.4, rows)
    cut = rng.uniform(0, 50, rows)
    columns = {"time": np.minimum(lifetime, cut), "event": (lifetime < cut).astype(float)}
    return pl.DataFrame(columns | {"x1": x[0], "x2": x[1], "x3": x[2]})


def measurements(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Correlated normal columns with 10% of the cells blank."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    values[rng.random(values.shape) < 0.1] = np.nan
    return pl.from_numpy(values, [f"y{j}" for j in range(columns)], orient="row").fill_nan(None)


def answers(rows: int, seed: int = 0) -> pl.DataFrame:
    """Two associated questions, each of which is skipped more often when the answer is no."""
    rng = np.random.default_rng(seed)
    yes = rng.normal(size=(2, rows)) + rng.normal(size=rows) > 0
    codes = np.where(rng.random((2, rows)) < np.where(yes, 0.1, 0.25), 2, yes)
    words = pl.Series(["no", "yes", None])
    return pl.DataFrame({"first": words.gather(codes[0]), "second": words.gather(codes[1])})


def with_lifelines(frame: pl.DataFrame, fitter: str) -> tuple[float, float]:
    require_python_package("lifelines")
    lifelines, pd = map(importlib.import_module, ("lifelines", "pandas"))
    table = pd.DataFrame(frame.to_numpy(), columns=frame.columns)
    getattr(lifelines, fitter)().fit(table.head(1000), "time", "event")
    seconds, model = timed(lambda: getattr(lifelines, fitter)().fit(table, "time", "event"))
    return seconds, model.log_likelihood_


def with_lavaan(frame: pl.DataFrame) -> tuple[float, float]:
    require_r_package("lavaan")
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(data := Path(folder) / "data.csv")
        script = Path(__file__).with_name("peers") / "lavaan.R"
        printed = subprocess.check_output(["Rscript", script, data], text=True)
    seconds, log_likelihood = map(float, printed.split())
    return seconds, log_likelihood


def compare(
    frame: pl.DataFrame,
    spec: dict[str, Any],
    peer: str,
    run_peer: Callable[[pl.DataFrame], tuple[float, float]],
) -> list[object]:
    ours, model = warm_timed(lambda: segfill_models.fit(frame, spec))
    found = model.summary.log_likelihood or np.nan
    with skipping(peer):
        theirs, log_likelihood = run_peer(frame)
        return [len(frame), ours, peer, theirs, theirs / ours, f"{found - log_likelihood:+.1e}"]
    return [len(frame), ours, peer, None, None, None]


def beside_peers(rows: int) -> None:
    results, frame = [], lifetimes(rows)
    for law, fitter in (("weibull", "WeibullAFTFitter"), ("lognormal", "LogNormalAFTFitter")):
        spec, peer = LIFETIME | {"distribution": law}, partial(with_lifelines, fitter=fitter)
        results.append([f"{law}, 3 covariates", *compare(frame, spec, "lifelines", peer)])
    frame = measurements(rows // 10, columns=20)
    spec = {"kind": "normal", "columns": frame.columns}
    results.append(["normal, 20 columns, 10% blank", *compare(frame, spec, "lavaan", with_lavaan)])
    header = [
        "fit",
        "rows",
        "segfill, s",
        "peer",
        "peer, s",
        "ratio",
        "our log-likelihood - theirs",
    ]
    print_table(header, results)


def over_http() -> None:
    cases: dict[str, tuple[Callable[[int], pl.DataFrame], dict[str, Any]]] = {
        "lifetime": (lifetimes, LIFETIME),
        "normal": (
            partial(measurements, columns=4),
            {"kind": "normal", "columns": ["y0", "y1", "y2", "y3"]},
        ),
        "table, missing at random": (answers, TABLE),
        "table, not at random": (answers, TABLE | {"mechanism": OWN_VALUES}),
    }
    with serve() as server:

        def round_trip(content: bytes, spec: dict[str, Any]) -> None:
            server.read(f"/v1/fits/{server.fit(server.upload(content), spec)}/summary")

        results = []
        for name, (make, spec) in cases.items():
            # Each table is of a size that the server has not seen.
            files = [make(rows).write_csv().encode() for rows in range(200, 260, 10)]
            first, *later = (timed(partial(round_trip, file, spec))[0] for file in files)
            results.append([name, first, float(np.median(later))])
    print_table(["about 200 rows, upload to summary", "first, s", "warm, s"], results)


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="lifetimes; the normal fit gets a tenth as many"
    )
    beside_peers(parser.parse_args(arguments).rows)
    over_http()


if __name__ == "__main__":
    main(sys.argv[1:])
