"""R's mice with its defaults. A label's probability is its share of the five imputations."""

import subprocess
from pathlib import Path

import numpy as np

from benchmarks.peers.case import SEGMENTS, Answer, Case


def fit(case: Case, folder: Path) -> Answer:
    data, output = folder / "data.csv", folder / "imputations.txt"
    table = np.column_stack([case.x, case.y, case.segment])
    np.savetxt(data, table, fmt="%.6f", delimiter=",", header="x,y,segment", comments="")
    seconds = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), data, output])
    imputations = np.loadtxt(output, dtype=int)
    return Answer(np.eye(SEGMENTS)[imputations - 1].mean(axis=1), seconds=float(seconds))
