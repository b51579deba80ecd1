import gzip
import tracemalloc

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


LONG = pl.Series(["x" * 1000] * 2000)


@pytest.mark.parametrize(
    "column",
    [
        LONG.cast(pl.Categorical),
        LONG.cast(pl.Binary),
        LONG.cast(pl.Categorical).implode(),
        LONG.to_frame("text").to_struct(),
        pl.DataFrame({"k" * 1000: [True] * 2000}).to_struct(),
        pl.zeros(2_000_000, pl.Int8, eager=True).implode(),
    ],
    ids=["category", "bytes", "list", "struct", "key", "zeros"],
)
def test_what_parquet_stores_once_counts_each_time(column):
    content = b"".join(write_table(column.to_frame("cells"), "parquet"))
    assert len(content) < 20_000
    with pytest.raises(TooLarge):
        read_table(content, limits=Limits(upload_bytes=1_000_000))


@pytest.mark.parametrize("item", [b'{"a":1},', b"[],", b'{"a":{"b":{}}},1,'])
def test_compressed_json_with_too_much_in_it_is_refused_before_it_is_held(item):
    content = gzip.compress(b'{"records": [' + item * (30_000_000 // len(item)) + b"{}]}", 1)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            read_table(content, limits=Limits(rows=100_000, upload_bytes=32_000_000))
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


def test_an_html_cell_cannot_span_more_than_the_limits():
    with pytest.raises(TooLarge, match="columns"):
        read_table(b"<table><tr><td colspan=9999999 rowspan=9999999>a</table>")
