import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from tests.support.markup import COLUMN, LABELS, deals

import segfill_models
from segfill.display import percent, promised
from segfill.report import render_report

REGRESSION = {"kind": "segment_regression", "segment": COLUMN, "outcome": "Amount"}
LONG = [f"Professional, scientific_and_technical_services 情報通信業 {n}" for n in range(30)]
DEALS = deals().with_columns(
    Ended=pl.col("Seats") < 20,
    Size=pl.when(pl.col("Seats") > 3).then((pl.col("Seats") > 15).cast(pl.String)),
    **{"<b>Score</b>": pl.when(pl.col("Amount") > 0).then(pl.col("Amount") + pl.col("Seats") ** 2)},
)
CASES = {
    "regression": (DEALS, REGRESSION),
    "many segments": (deals(LONG, 600), REGRESSION),
    "nothing missing": (DEALS.drop_nulls(COLUMN), REGRESSION),
    "few rows": (DEALS.head(8), REGRESSION),
    "no signal": (DEALS, REGRESSION | {"outcome": "Seats"}),
    "lifetime": (
        DEALS.drop_nulls(COLUMN),
        {"kind": "lifetime", "time": "Seats", "event": "Ended", "covariates": [COLUMN]},
    ),
    "normal": (DEALS, {"kind": "normal", "columns": ["Seats", "Amount", "<b>Score</b>"]}),
    "table": (DEALS, {"kind": "table", "row": COLUMN, "column": "Size"}),
}


@pytest.fixture(scope="module")
def fitted():
    return {name: segfill_models.fit(*case).on(case[0]) for name, case in CASES.items()}


@pytest.mark.parametrize("name", CASES)
def test_a_report_is_self_contained_text_that_fits_a_phone(name, fitted, page):
    report = render_report(fitted[name])
    assert not re.search(r"\b(nan|None|inf)\b(?! of them)", re.sub(r"<svg.*?</svg>", "", report))
    requests = []
    page.on("request", requests.append)
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(report)
    assert requests == []
    assert page.locator("img, script, h1 b").count() == 0
    assert "<b>" in page.text_content("main")
    assert page.locator("svg").count() >= 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_segment_report_opens_with_the_verdict_and_names_every_label(fitted, page):
    model = fitted["regression"].model
    page.set_content(render_report(fitted["regression"]))
    assert page.inner_text(".verdict") == model.evaluation.verdict
    assert page.locator("svg").count() == 6
    assert set(page.locator(".led .label").all_inner_texts()) == {"Macro average", *LABELS}
    cells = page.locator(".matrix td").all_inner_texts()
    assert sum(map(int, cells)) == model.evaluation.held_out.rows


def test_many_segments_are_cut_down_in_the_charts_but_all_listed(fitted):
    report = render_report(fitted["many segments"])
    assert "The 15 largest of 30 segments are shown." in report
    assert all(f">{label}</th>" in report for label in LONG)


def test_reports_drawn_at_once_do_not_disturb_each_other(fitted):
    with ThreadPoolExecutor(3) as threads:
        reports = set(threads.map(lambda _: render_report(fitted["lifetime"]), range(3)))
    assert len(reports) == 1


def test_rounding_never_overstates():
    assert [percent(p) for p in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [promised(p) for p in (0.899, 0.29)] == ["89%", "29%"]


def test_the_page_needs_no_matplotlib_and_the_report_no_jax():
    script = (
        "import sys, segfill.web; assert 'matplotlib' not in sys.modules; "
        "import segfill.report; assert 'jax' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
