import gzip

import polars as pl
import pytest

from segfill.tables import (
    MEDIA_TYPES,
    Limits,
    TableError,
    TooLarge,
    check_size,
    read_table,
    write_table,
)
from segfill_models import parse_spec

FRAME = pl.DataFrame({"x": range(500), "y": 1.5, "label": ["a", "b", "c", None, None] * 100})


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_each_limit_is_inclusive_in_every_format(format):
    content = b"".join(write_table(FRAME, format))
    assert read_table(content, limits=Limits(rows=500, columns=3))[0].cells.shape == (500, 3)
    for limits, message in [
        (Limits(rows=499), "499 rows"),
        (Limits(rows=10), "10 rows"),
        (Limits(columns=2), "2 columns"),
        (Limits(upload_bytes=len(content) - 1), "bytes"),
    ]:
        with pytest.raises(TooLarge, match=message):
            read_table(content, limits=limits)


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_the_size_limit_holds_after_decompression(format):
    content = b"".join(write_table(pl.DataFrame({"x": range(200), "y": "z" * 1000}), format))
    content = gzip.compress(content) if format == "csv" else content
    assert len(content) < 20_000
    with pytest.raises(TooLarge):
        read_table(content, limits=Limits(upload_bytes=20_000))


def test_segments_and_probabilities_are_limited():
    spec = parse_spec({"kind": "segment", "segment": "label"})
    check_size(FRAME, spec, Limits(segments=3, probabilities=600))
    with pytest.raises(TableError, match="'label' has 3 different labels"):
        check_size(FRAME, spec, Limits(segments=2))
    with pytest.raises(TableError, match="200 unlabelled rows times 3 segments"):
        check_size(FRAME, spec, Limits(probabilities=599))
