"""The page and the API's documentation, in real browsers against a real server."""

import io
import re

import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect
from tests.support.browser import Network, answer, assert_accessible, assert_fits, drop
from tests.support.markup import COLUMN, LABELS, deals
from tests.support.server import serve

KEY = "a-key-for-these-tests"
DEALS = deals(rows=200)
SIZES = {"kind": "normal", "columns": ["Seats", "Amount"]}
MESSY = b"Id,Size,Tier\n" + b"".join(
    b"D%d,%d,%s\n" % (row, row % 5, tier)
    for row, tier in enumerate([b"Mid-Market", b"Small"] * 6 + [b"MM", b"unknown", b"Unknown", b""])
)

expect.set_options(timeout=120_000)
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)


@pytest.fixture(scope="module")
def server():
    with serve(api_key=KEY) as started:
        started.headers["Authorization"] = f"Bearer {KEY}"
        yield started


@pytest.fixture(scope="module")
def earlier_fit(server):
    dataset_id = server.upload(DEALS.write_csv().encode(), name="earlier.csv")
    spec = {"kind": "segment", "segment": COLUMN, "exclude": ["Seats"]}
    return server.read(f"/v1/fits/{server.fit(dataset_id, spec)}")


@pytest.fixture
def network(page):
    return Network(page)


@pytest.fixture
def home(page, network, server, earlier_fit):
    hosts = set()
    page.on("request", lambda request: hosts.update(re.findall(r"^https?://([^/]+)", request.url)))
    page.goto(str(server.base_url))
    give_key(page, KEY)
    expect(page.locator("#fits")).to_be_visible()
    yield page
    assert hosts == {server.base_url.netloc.decode()}


def give_key(page, key):
    page.get_by_label("API key", exact=True).fill(key)
    page.keyboard.press("Enter")


def choose(page, content, name="deals.csv"):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": content})


def press(page, name):
    page.get_by_role("button", name=name).click()


def open_fit(page, fit):
    page.evaluate("id => { location.hash = `fit=${id}` }", fit["id"])


def download(page):
    with page.expect_download() as saved:
        press(page, "Download")
    return saved.value.suggested_filename, pl.read_csv(saved.value.path(), infer_schema=False)


def submitted(page, server):
    """The fit that the page goes on to show."""
    expect(page).to_have_url(re.compile("#fit="))
    return server.read(f"/v1/fits/{page.url.split('#fit=')[1]}")


def test_from_upload_to_download_by_keyboard(home):
    choose(home, b"Open deals\n\n" + DEALS.write_csv().encode())
    expect(home.locator("#notes")).to_contain_text("Skipped 1 title line")
    expect(home.locator("#dataset-heading")).to_be_focused()
    for key in ("Tab", "End", "Tab", "Tab", "Enter"):  # The label is the last column.
        home.keyboard.press(key)

    expect(home.locator("#result-heading")).to_be_focused()
    report = home.frame_locator("#report")
    expect(report.locator(".answer")).to_have_text(home.inner_text("#answer"))
    expect(report.locator(".byline")).to_contain_text("deals.csv")
    expect(home.locator("#guesses tr").first).to_contain_text("00000, line 4")
    assert_accessible(home)
    assert_fits(home, 360)
    for key in ("Tab", "End", "Tab", "Tab", "Space"):  # The surest choice, with its reasons.
        home.keyboard.press(key)
    promised = int(home.inner_text("#promise").split()[1])
    name, filled = download(home)

    assert name == "deals-filled.csv"
    assert 0 < promised == (filled[f"{COLUMN}_source"] == "imputed").sum() < 50
    assert set(filled[COLUMN]) == {*LABELS, None}
    assert f"{COLUMN}_reason" in filled
    assert home.locator("main img, main b").count() == 0
    expect(home.locator("#fits-rows tr").first).to_have_text(re.compile("in deals.csv.*Done"))


@in_both_browsers
def test_choices_survive_slow_and_failed_readings_and_are_the_ones_fitted(home, network, server):
    network.once("POST datasets", answer(502))
    choose(home, MESSY)
    press(home, "Try again")
    home.get_by_label("Column to fill").select_option("Size")
    expect(home.locator("#gaps")).to_have_text("Size has no gaps to fill.")
    expect(home.locator("#fill")).to_be_hidden()

    home.get_by_label("Column to fill").select_option(label="Tier (3 gaps)")
    home.get_by_label("Count “Unknown” as a gap (2 rows)").uncheck()
    home.get_by_label("Merge “MM” into “Mid-Market”").check()
    expect(home.locator("#gaps")).to_have_text("1 gap to fill.")
    home.get_by_label("Rows are named by").select_option(label="None")
    home.get_by_label("Learn from Id").uncheck()
    home.get_by_label("Type of Tier").select_option("number")
    expect(home.locator("#problem")).to_contain_text("Tier")
    expect(home.get_by_label("Type of Tier")).to_have_value("category")

    with network.holding("POST fits$"):
        with network.holding("types=Size%3Atext"):
            home.get_by_label("Type of Size").select_option("text")
            with network.holding("types=Size%3Acategory"):
                home.get_by_label("Type of Size").select_option("category")
                press(home, "Fill the gaps")
            network.wait(lambda: network.count("POST fits$"))
        home.locator("#fill").dispatch_event("click")
    fit = submitted(home, server)

    wanted = {"exclude": ["Id"], "keep_labels": ["Unknown"], "label_map": {"MM": "Mid-Market"}}
    assert fit["spec"] == fit["spec"] | wanted
    assert server.read(f"/v1/datasets/{fit['dataset_id']}")["columns"][1]["type"] == "category"
    assert network.count("POST fits$") == 1
    network.wait(lambda: network.count("DELETE datasets") == 2)  # The two readings not fitted.


@in_both_browsers
def test_a_result_is_only_ever_shown_with_its_own_file_and_choices(home, network, earlier_fit):
    choose(home, MESSY, "messy.csv")
    home.get_by_label("Column to fill").select_option("Tier")
    running = earlier_fit | {"status": "running", "stage": "learning", "progress": 0.5}
    busy = answer(503, {"Retry-After": "0"})
    network.once(f"GET fits/{earlier_fit['id']}$", answer(200, **running), drop, answer(500))
    network.once("/report$", busy, busy)
    open_fit(home, earlier_fit)
    expect(home.locator("#result")).to_be_visible()
    expect(home.locator("#problem")).to_be_hidden()
    expect(home.locator("#file-name")).to_have_text("earlier.csv")
    expect(home.get_by_label("Learn from Seats")).not_to_be_checked()

    home.get_by_label("Learn from Seats").check()
    expect(home.locator("#result")).to_be_hidden()
    with network.holding("/advice$"):
        home.evaluate("history.back()")
        expect(home.get_by_label("Learn from Seats")).not_to_be_checked()
        network.wait(lambda: network.count("/advice$") == 2)
        choose(home, MESSY, "another.csv")
    expect(home.locator("#file-name")).to_have_text("another.csv")
    expect(home.locator("#result")).to_be_hidden()
    expect(home.locator("#running")).to_be_hidden()


@in_both_browsers
def test_a_spot_check_loses_no_answer_and_narrows_the_promise(home, network, server, earlier_fit):
    open_fit(home, earlier_fit)
    with network.holding("search=1"):
        expect(home.locator("#matches")).to_have_text("10 of 50 rows.")
        home.get_by_label("Search the rows").fill("1")
        network.wait(lambda: network.count("search=1"))
        home.get_by_label("Search the rows").fill("00196")
    expect(home.locator("#guesses tr")).to_have_text([re.compile("00196, line 198.*Amount is")])

    press(home, "Run a spot check")
    expect(home.locator("#check-heading")).to_be_focused()
    expect(home.locator("#preview")).to_be_hidden()
    check_id = server.read("/v1/spot-checks")["items"][0]["id"]
    items, keys = server.read(f"/v1/spot-checks/{check_id}")["items"], []
    for number, item in enumerate(items[:12], 1):
        expect(home.locator("#position")).to_contain_text(f"Record {number} of {len(items)}")
        shown = [text[2:] for text in home.locator("#suggestions button").all_inner_texts()]
        keys.append(str(1 + shown.index(item["top"][0]["segment"])))
        home.keyboard.press(keys[-1])
    assert len(set(keys)) > 1
    # Wilson's one-sided bound for 12 of 12 is 12 / (12 + 1.645²).
    expect(home.locator("#evidence")).to_contain_text("between 81% and 100%")

    network.once("/answers$", drop)
    home.keyboard.press("0")
    expect(home.locator("#position")).to_contain_text("Record 13")
    with network.holding("/answers$"):
        press(home, "Try again")
        home.locator("#suggestion-1").click()
    expect(home.locator("#position")).to_contain_text("Record 14")
    home.get_by_label("Another label").fill("Public 3")
    home.keyboard.press("Enter")
    expect(home.locator("#new-labels")).to_contain_text("Public 3")
    assert_accessible(home)
    press(home, "Go on later")
    press(home, "Run a spot check")
    expect(home.locator("#position")).to_contain_text("Record 15")
    check = server.read(f"/v1/spot-checks/{check_id}")
    assert (check["answered"], check["cannot_tell"], check["skipped"]) == (13, 1, 0)


def test_a_refusal_can_be_corrected_and_a_new_fit_replaces_the_last(home, network, server):
    choose(home, MESSY + b"D99\n")
    expect(home.locator("#problem")).to_contain_text("Line 18 has 1 cell")
    home.get_by_text("Read it differently", exact=True).click()
    home.get_by_label("Short rows").select_option("true")
    home.get_by_label("Column to fill").select_option("Tier")
    expect(home.locator("#problem")).to_be_hidden()
    press(home, "Fill the gaps")
    first = submitted(home, server)

    home.get_by_label("Learn from Size").uncheck()
    expect(home.locator("#outdated")).to_be_visible()
    home.get_by_label("Also means missing").fill("Small")
    press(home, "Fill the gaps")
    expect(home.get_by_label("Learn from Size")).not_to_be_checked()
    second = submitted(home, server)
    assert network.count(f"POST fits/{first['id']}/cancel") == 1
    assert second["dataset_id"] != first["dataset_id"]
    assert second["spec"]["exclude"] == ["Size"]


def test_another_sheet_is_picked_from_a_list(home):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, column in [(book.active, "Tier"), (book.create_sheet("Leads"), "Source")]:
        for line in [["Id", column], *([f"D{row}", "ab"[row % 2]] for row in range(6))]:
            sheet.append(line)
    book.save(file)
    choose(home, file.getvalue(), "book.xlsx")
    home.get_by_label("Column to fill").select_option("Tier")
    home.locator("#sheet").select_option("Leads")
    expect(home.get_by_label("Type of Source")).to_be_visible()
    expect(home.get_by_label("Column to fill")).to_have_value("")


def test_the_lists_keep_up_and_a_model_gives_its_latest_table(home, network, server, earlier_fit):
    dataset_id = server.upload(DEALS.write_csv().encode())
    server.call("PUT", "/v1/models/sizes", json={"dataset_id": dataset_id, "spec": SIZES})
    refit = server.wait(server.call("POST", "/v1/models/sizes/refits").json()["id"])
    server.call("PUT", f"/v1/datasets/{dataset_id}", content=deals(rows=210).write_csv().encode())
    held = refit | {"review": {"promoted": False, "reason": "Skill fell."}}
    failed = held | {"id": "other", "status": "failed"}
    network.once("GET fits.limit=10", answer(200, items=[held | {"status": "running"}], next=None))
    network.once("GET fits.limit=10", answer(200, items=[held, failed], next="more"))
    home.reload()
    expect(home.locator("#fits-rows td:last-child")).to_have_text(["Held back", "Failed"])
    with network.holding("GET fits.limit=12"):
        press(home, "Show more fits")
        network.wait(lambda: network.count("limit=12"))
        press(home, "Show more fits")
    expect(home.locator("#fits-rows tr")).to_have_count(
        len(server.read("/v1/fits", limit=12)["items"])
    )

    home.get_by_role("link", name="sizes", exact=True).click()
    expect(home.frame_locator("#report").locator("h1")).to_contain_text("Means and correlations")
    expect(home.locator("#precision")).to_be_hidden()
    assert len(download(home)[1]) == 210


def test_the_key_can_be_refused_put_off_and_changed(page, server, earlier_fit):
    page.goto(str(server.base_url))
    give_key(page, "not-the-key")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    assert_accessible(page)
    page.keyboard.press("Escape")
    press(page, "Change the key")
    give_key(page, KEY)
    expect(page.locator("#fits")).to_be_visible()
    expect(page.locator("#problem")).to_be_hidden()


def test_the_documentation_loads_from_this_host_and_its_example_fits(home, server):
    home.get_by_role("link", name="API documentation").click()
    expect(home.get_by_text("/v1/datasets", exact=True).first).to_be_visible()
    assert "default-src 'none'" in server.get("/docs").headers["content-security-policy"]
    assert server.get("/static/..%2Fpages.py").status_code == 404

    document = server.read("/openapi.json")
    table = document["paths"]["/v1/datasets"]["post"]["requestBody"]["content"]["text/csv"]
    [request] = document["components"]["schemas"]["FitRequest"]["examples"]
    fit_id = server.fit(server.upload(table["example"].encode()), request["spec"])
    assert server.read(f"/v1/fits/{fit_id}/guesses")["total"] == 1
