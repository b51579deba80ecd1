import errno
import tempfile
import tracemalloc

import numpy as np
import polars as pl
import pytest

from segfill.api.downloads import download
from segfill.api.routes.probabilities import _as_file, _ranked
from segfill.services.fitting.results import LoadedFit
from segfill_models.segment.predictions import Predictions


def test_a_file_that_cannot_be_written_fails_before_its_status_is_sent(monkeypatch):
    def full_disk():
        raise OSError(errno.ENOSPC, "no room")

    monkeypatch.setattr(tempfile, "TemporaryFile", full_disk)
    with pytest.raises(OSError, match="no room"):
        download(pl.DataFrame({"a": [1]}), "filled", "parquet")


def test_the_top_of_many_segments_needs_no_copy_of_all_probabilities(monkeypatch):
    chances = np.random.default_rng(0).random((5_000, 500), np.float32)
    scored = Predictions(list(map(str, range(500))), np.arange(5_000), None, chances)
    monkeypatch.delattr(Predictions, "to_frame")
    tracemalloc.start()
    _as_file(LoadedFit("fit", None, None), scored, 2, "csv")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < chances.nbytes
    assert np.array_equal(_ranked(scored, 2)[1], np.sort(chances)[:, :-3:-1])
