"""Published incomplete tables. The last row and column of each count the missing values."""

import numpy as np
import polars as pl
from tests.models.fiml.support import fit

# Attendance by independence (yes, no) in the Slovenian plebiscite survey of Rubin, Stern and
# Vehovar (1995), quoted from Table 18.1 of Gelman et al., Bayesian Data Analysis, 3rd edition.
SLOVENIA = [[1439, 78, 159], [16, 16, 32], [144, 54, 136]]
# Victimisation (no, yes) at two visits, from Kadane (1985), quoted from the R package cvam.
CRIME = [[392, 55, 33], [76, 38, 9], [31, 7, 115]]

OWN_VALUES = {"row_missing": "row", "column_missing": "column"}
SPEC = {"kind": "table", "row": "a", "column": "b"}


def as_frame(counts):
    """A line for each cell; the levels are numbered from 0."""
    rows, columns = np.shape(counts)
    lines = [
        (j if j < rows - 1 else None, k if k < columns - 1 else None, float(count))
        for (j, k), count in np.ndenumerate(counts)
    ]
    return pl.DataFrame(lines, ["a", "b", "n"], orient="row", infer_schema_length=None)


def fit_counts(counts, mechanism="mar", **spec):
    return fit(as_frame(counts), **SPEC, count="n", mechanism=mechanism, **spec)


def cells(parameters, field="estimate"):
    return [getattr(p, field) for p in parameters if p.name.startswith("p[")]


def observed_shares(table, alpha, beta, gamma):
    """What is seen of a table whose four patterns have odds 1 : alpha : beta : alpha beta gamma."""
    complete = np.asarray(table) / (1 + alpha + beta + alpha * beta * gamma)
    shares = np.pad(complete, (0, 1))
    shares[-1, :-1], shares[:-1, -1] = (complete * alpha).sum(axis=0), (complete * beta).sum(axis=1)
    shares[-1, -1] = (complete * alpha * beta * gamma).sum()
    return shares


def draw(rng, records, shares):
    return rng.multinomial(records, shares.ravel()).reshape(shares.shape)
