import polars as pl
import pytest

from segfill_models import fit, load
from segfill_models.records import pack
from segfill_models.upgrades import FORMAT


def test_a_model_from_a_newer_release_is_refused():
    model = fit(pl.DataFrame({"x": [1.5, 2.0, None, 4.0]}), {"kind": "normal", "columns": ["x"]})
    with pytest.raises(ValueError, match="newer release"):
        load(pack(model, FORMAT + 1, None))
