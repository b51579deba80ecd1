"""CmdStan's ADVI with its defaults. The first fit includes compiling the model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.peers.case import DRAWS, SEGMENTS, Answer, Case, answer_from_draws


def fit(case: Case, folder: Path) -> Answer:
    program, data, output = folder / "segments", folder / "data.json", folder / "draws.csv"
    if not program.exists():
        shutil.copy(Path(__file__).with_name("segments.stan"), folder)
        subprocess.run(["make", "STANCFLAGS=--O1", program], cwd=os.environ["CMDSTAN"], check=True)
    known, blank = ~case.blank, case.blank
    inputs = {
        "K": SEGMENTS,
        "N": known.sum(),
        "x": case.x[known, None],
        "y": case.y[known],
        "segment": case.segment[known],
        "M": blank.sum(),
        "x_unlabelled": case.x[blank],
        "y_unlabelled": case.y[blank],
        "truth": case.truth[blank],
    }
    data.write_text(
        json.dumps({name: np.asarray(value).tolist() for name, value in inputs.items()})
    )
    options = f"variational output_samples={DRAWS} random seed=1".split()
    subprocess.run(
        [program, *options, "data", f"file={data}", "output", f"file={output}"], check=True
    )

    header, _mean, *lines = (x for x in output.read_text().splitlines() if not x.startswith("#"))
    columns = dict(zip(header.split(","), np.loadtxt(lines, delimiter=",").T, strict=True))
    draws = [columns[name] for name in ("intercept", "slope", "effect.1", "effect.2", "sigma")]
    shares = [columns[f"theta.{k + 1}"] for k in range(SEGMENTS)]
    return answer_from_draws(case, np.transpose(draws), np.transpose(shares))
