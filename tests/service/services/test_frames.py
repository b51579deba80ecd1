from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from segfill.services.context import Cache
from segfill.services.data.frames import keep_table
from segfill.services.fitting import explanations
from segfill.tables import read_table


@pytest.mark.parametrize(("megabytes", "kept"), [(3, False), (8, True)])
def test_a_table_of_short_cells_is_cached_only_if_it_really_fits(megabytes, kept):
    """Its text takes 0.2 MB, but each of its 200,000 cells takes 16 bytes more."""
    table, _ = read_table(b"A,B\n" + b"1,x\n2,y\n" * 50_000)
    context = SimpleNamespace(cache=Cache(megabytes * 2**20))
    keep_table(context, SimpleNamespace(dataset_id="d", number=1), table)
    assert (context.cache.get(("d", 1)) is table) == kept


@pytest.mark.parametrize(("megabytes", "kept"), [(3, False), (8, True)])
def test_a_fit_that_is_kept_for_explaining_is_weighed_alike(megabytes, kept, monkeypatch):
    frame = pl.DataFrame({str(column): ["x"] * 100 for column in range(2000)})
    applied = SimpleNamespace(frame=frame, imputed=SimpleNamespace(probabilities=np.empty(0)))
    fit = SimpleNamespace(segments=lambda: applied)
    monkeypatch.setattr(explanations, "load_fit", lambda *_: None)
    monkeypatch.setattr(explanations.FitOnTable, "to_own_table", lambda *_: fit)
    context = SimpleNamespace(cache=Cache(megabytes * 2**20))
    assert explanations.explainable(context, "f") is applied
    assert (context.cache.get(("f", "explainable")) is applied) == kept
