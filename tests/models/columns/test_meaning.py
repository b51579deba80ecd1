from datetime import date

import numpy as np
import polars as pl
import pytest

from segfill.tables import read_table
from segfill_models import fit, fit_table, parse_spec
from segfill_models.columns.meaning import TypedFrame

ROWS = 40
FRAME = pl.DataFrame(
    {
        "Owner ID": ["001A000001xQZ", "001A000002bRT"] * (ROWS // 2),
        "Region": ["North", "South", "north ", "South"] * (ROWS // 4),
        "Zip": [94103, 10001] * (ROWS // 2),
        "Amount": np.arange(ROWS) * 1.5,
        "Closed": [date(2026, 1, 1 + row % 28) for row in range(ROWS)],
        "Name": [f"Firm {row}" for row in range(ROWS)],
        "Segment": ["a", "b"] * (ROWS // 2),
    }
)
SPEC = {
    "kind": "segment_regression",
    "segment": "Segment",
    "outcome": "Amount",
    "covariates": ["Owner ID", "Region"],
}


def uploaded(spec):
    return read_table(FRAME.write_csv().encode())[0].frame_for(parse_spec(spec))


def test_a_bare_frame_means_what_its_upload_does():
    expected = ["id", "category", "id", "number", "date", "text"]
    for table in TypedFrame.of(FRAME), uploaded({"kind": "segment", "segment": "Segment"}):
        assert [table.meanings[name] for name in FRAME.columns[:-1]] == expected
        assert table.frame["Zip"][0] == "94103"


def test_a_meaning_can_be_given():
    assert TypedFrame.of(FRAME, {"Zip": "number"}).frame["Zip"].dtype.is_numeric()


@pytest.mark.parametrize("bare", [True, False], ids=["bare frame", "upload"])
def test_case_tells_ids_apart_but_not_categories(bare):
    if bare:
        model = fit(FRAME, SPEC)
    else:
        model = fit_table(uploaded(SPEC), parse_spec(SPEC), lambda *_: None).model
    new = pl.DataFrame({"Owner ID": ["001A000001XqZ"], "Region": ["NORTH"], "Amount": [3.0]})
    assert list(model.predict(new).unseen) == ["Owner ID"]
