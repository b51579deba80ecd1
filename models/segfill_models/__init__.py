"""Statistics for incomplete tables: a frame and a spec in, a frozen fitted model out.

>>> model = segfill_models.fit(frame, {"kind": "segment", "segment": "Industry"})
>>> model.impute(frame).to_frame()
"""

import importlib

from segfill_models.errors import FitError, SpecError
from segfill_models.kinds import Model, fit, fit_table, load, save
from segfill_models.specs import Spec, parse_spec


def warm_up() -> None:
    """Imports JAX and NumPyro now, so that the first fit does not wait for them."""
    importlib.import_module("segfill_models.segment.regression.fit")


__all__ = [
    "FitError",
    "Model",
    "Spec",
    "SpecError",
    "fit",
    "fit_table",
    "load",
    "parse_spec",
    "save",
    "warm_up",
]
