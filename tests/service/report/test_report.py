import functools
import html
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from tests.support.browser import assert_accessible, assert_fits
from tests.support.markup import COLUMN, LABELS, deals

import segfill_models
from segfill.display import percent
from segfill.report import Source, render_report
from segfill.tables import read_table
from segfill_models.percentages import promised_percent

REGRESSION = {"kind": "segment_regression", "segment": COLUMN, "outcome": "Amount"}
LONG = [f"Professional, scientific_and_technical_services 情報通信業 {n}" for n in range(30)]
DEALS = deals().with_columns(
    Ended=pl.col("Seats") < 20,
    Size=pl.when(pl.col("Seats") > 3).then((pl.col("Seats") > 15).cast(pl.String)),
    **{"<b>Score</b>": pl.when(pl.col("Amount") > 0).then(pl.col("Amount") + pl.col("Seats") ** 2)},
)
NOISE = np.random.default_rng(0).normal(size=(3, 90))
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
    "wide table": (
        deals(LONG[:20], 600).with_columns(
            Size=pl.when(pl.col("Seats") > 3).then(pl.col("Seats") % 2)
        ),
        {"kind": "table", "row": "Size", "column": COLUMN},
    ),
    "no complete row": (
        pl.DataFrame(
            {
                f"<b>{name}</b>": np.where(np.arange(90) % 3 == place, np.nan, values)
                for place, (name, values) in enumerate(zip("abc", NOISE, strict=True))
            },
            nan_to_null=True,
        ),
        {"kind": "normal", "columns": ["<b>a</b>", "<b>b</b>", "<b>c</b>"]},
    ),
    "long tail": (
        pl.DataFrame(
            {
                "<b>Days</b>": [*np.exp(3 + NOISE[0, :80]), 1200, 3000, *[None] * 8],
                "Ended": [1] * 80 + [0] * 10,
            }
        ),
        {"kind": "lifetime", "time": "<b>Days</b>", "event": "Ended"},
    ),
}
FITTED_AT = datetime(2026, 4, 1, 9, 30, tzinfo=UTC)


@functools.cache
def fitted(name):
    frame, spec = CASES[name]
    table, notes = read_table(b"A title\n\n" + frame.write_csv().encode())
    frame = table.frame_for(segfill_models.parse_spec(spec)).frame
    source = Source(table, FITTED_AT, "<i>deals</i>.csv", notes, "a17")
    return segfill_models.fit(frame, spec).on(frame), source


@functools.cache
def report(name):
    return render_report(*fitted(name))


def text_of(name):
    bare = re.sub(r"<(svg|style).*?</\1>|<[^>]*>", " ", report(name), flags=re.DOTALL)
    return " ".join(html.unescape(bare).split())


@pytest.mark.parametrize("name", CASES)
def test_a_report_is_self_contained_text_that_fits_a_phone_and_paper(name, page):
    assert not re.search(r"\b(nan|None|inf)\b(?! of the| stands)", text_of(name))
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.set_content(report(name))
    assert requests == []
    assert page.locator("img, script, h1 b, i").count() == 0
    assert "<b>" in page.text_content("main")
    assert page.locator("svg").count() >= 1
    assert_fits(page, 360)
    if name in ("regression", "lifetime", "normal", "table"):
        assert_accessible(page)
    page.emulate_media(media="print")
    assert_fits(page, 700)
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(e => e.scrollHeight <= e.clientHeight + 1)"
    )


@pytest.mark.parametrize("name", ["regression", "lifetime"])
def test_a_report_names_its_file_date_fit_and_reading(name):
    assert re.search(r"deals</i>.csv · \d+ rows · 1 April 2026, 09:30 UTC · fit a17", text_of(name))
    assert "Skipped 1 title line" in text_of(name)
    assert "Zip id or code" in text_of(name)


@pytest.mark.parametrize("name", ["regression", "nothing missing", "few rows", "no signal"])
def test_above_the_analysts_part_there_is_no_jargon_and_no_rival_percentage(name):
    plain = text_of(name).split("For analysts")[0]
    assert re.findall(r"(?i)(?<!at least )\b\d+%", plain) == []
    assert re.findall(r"(?i)held-out|precision|posterior|F1|segment|min_\w+", plain) == []


def test_the_answer_agrees_with_the_filled_file_and_the_verdict(page):
    applied, _ = fitted("regression")
    page.set_content(report("regression"))
    rows, right = re.findall(r"(\d+) (?:of the \d+ )?gaps.* (\d+)%", page.inner_text(".answer"))[0]
    assert f"{rows} of them can be filled with a precision of at least {right}%" in (
        applied.model.evaluation.verdict
    )
    assert page.inner_text(".chosen").split()[:4] == [rows, "At", "least", f"{right}%"]
    by_label = page.locator(".stacks").first.locator("td:nth-child(3)").all_inner_texts()
    assert sum(map(int, by_label)) == int(rows)
    assert set(page.locator(".led .label").all_inner_texts()) == {"Macro average", *LABELS}
    cells = page.locator(".matrix td").all_inner_texts()
    assert sum(map(int, cells)) == applied.model.evaluation.held_out.rows


@pytest.mark.parametrize("has_reasons", [True, False])
def test_a_suspect_label_is_given_by_its_id_and_line_with_its_reason(has_reasons):
    applied, source = fitted("regression")
    evaluation = applied.model.evaluation
    suspect = evaluation.suspect_labels[0]
    if not has_reasons:  # As 0.1.0 stored it.
        evaluation = evaluation.changed(suspect_labels=[suspect.changed(reasons=[])])
        applied = applied.model.changed(evaluation=evaluation).on(applied.frame)
    row = rf'>{suspect.row:05}</td>\s*<td class="n">{suspect.row + 4}</td>\s*.*>Amount is \S+<'
    assert re.search(row, render_report(applied, source))


def test_nothing_is_said_of_gaps_or_complete_rows_where_there_are_none():
    assert not re.search("of the gaps|Gaps filled", report("nothing missing"))
    assert not re.search("Complete (rows|cases)|complete rows", report("no complete row"))


def test_a_long_tail_hides_neither_the_start_of_the_curve_nor_the_rows_left_out():
    curve = fitted("long tail")[0].model.summary.survival
    assert max(-np.diff([1, *(point.kaplan_meier for point in curve)])) < 0.12
    assert "rests on 82 of the 90 rows, and 2 of those are known only in part" in text_of(
        "long tail"
    )


def test_many_segments_are_cut_down_in_the_charts_but_all_listed():
    assert "The 15 largest of 30 segments are shown." in report("many segments")
    assert all(f">{label}</th>" in report("many segments") for label in LONG)


def test_columns_left_off_the_map_are_told_of_even_if_every_pattern_is_shown(monkeypatch):
    monkeypatch.setattr("segfill.report.fiml._MAPPED_COLUMNS", 2)
    text = " ".join(render_report(*fitted("normal")).split())
    assert "is a blank. The 2 columns with most blanks are shown." in text


def test_reports_drawn_at_once_do_not_disturb_each_other():
    lifetime = fitted("lifetime")
    with ThreadPoolExecutor(3) as threads:
        reports = set(threads.map(lambda _: render_report(*lifetime), range(3)))
    assert len(reports) == 1


def test_rounding_never_overstates():
    assert [percent(p) for p in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [promised_percent(p) for p in (0.899, 0.29, None)] == [89, 29, 0]


@pytest.mark.parametrize(
    ("package", "unneeded"), [("web", {"matplotlib"}), ("report", {"jax", "fastapi"})]
)
def test_the_page_and_the_report_load_only_what_they_need(package, unneeded):
    script = f"import sys, segfill.{package}; assert not {unneeded} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
