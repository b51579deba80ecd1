"""Statistics for incomplete tables: a frame and a spec in, a frozen fitted model out.

>>> model = segfill_models.fit(frame, {"kind": "segment", "segment": "Industry"})
>>> model.impute(frame).to_frame()
"""

from segfill_models.errors import FitError, SpecError
from segfill_models.kinds import Model, check, fit, load, save
from segfill_models.specs import Spec, parse_spec

__all__ = ["FitError", "Model", "Spec", "SpecError", "check", "fit", "load", "parse_spec", "save"]
