import errno
import tempfile

import polars as pl
import pytest

from segfill.api.downloads import download


def test_a_file_that_cannot_be_written_fails_before_its_status_is_sent(monkeypatch):
    def full_disk():
        raise OSError(errno.ENOSPC, "no room")

    monkeypatch.setattr(tempfile, "TemporaryFile", full_disk)
    with pytest.raises(OSError, match="no room"):
        download(pl.DataFrame({"a": [1]}), "filled", "parquet")
