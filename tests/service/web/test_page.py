"""The page and the API's documentation, in a real browser against a real server."""

import polars as pl
import pytest
from playwright.sync_api import expect
from tests.support.markup import COLUMN, LABELS, deals
from tests.support.server import serve

KEY = "a-key-for-these-tests"

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def server():
    with serve(api_key=KEY) as started:
        started.headers["Authorization"] = f"Bearer {KEY}"
        yield started


def give_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture
def home(page, server):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.removeprefix("blob:").split("/")[2]))
    page.goto(str(server.base_url))
    give_key(page, KEY)
    yield page
    assert hosts == {server.base_url.netloc.decode()}


def choose(page, content):
    page.set_input_files("#file", {"name": "deals.csv", "mimeType": "text/csv", "buffer": content})


def test_from_upload_to_download_by_keyboard(home):
    table = deals()
    choose(home, b"Open deals\n\n" + table.write_csv().encode())
    expect(home.locator("#notes")).to_contain_text("Skipped 1 title line")
    expect(home.locator("#dataset-heading")).to_be_focused()
    for key in ("Tab", "End", "Tab", "Enter"):  # The label is the last column.
        home.keyboard.press(key)

    expect(home.locator("#result-heading")).to_be_focused()
    expect(home.frame_locator("#report").locator("h1")).to_have_text(f"Missing labels in {COLUMN}")
    expect(home.locator("#promise")).to_contain_text("Fills 100 of 100 gaps")
    for key in ("Tab", "End", "Tab", "Tab"):  # The highest precision on offer.
        home.keyboard.press(key)
    promised = int(home.inner_text("#promise").split()[1])
    with home.expect_download() as download:
        home.keyboard.press("Enter")

    filled = pl.read_csv(download.value.path(), infer_schema=False)
    assert download.value.suggested_filename == "deals-filled.csv"
    assert 0 < promised == (filled[f"{COLUMN}_source"] == "imputed").sum() < 100
    assert set(filled[COLUMN]) == {*LABELS, None}
    assert filled["Zip"].equals(table["Zip"])
    assert home.locator("main img, main b").count() == 0
    expect(home.locator("#fits")).to_contain_text(f"{COLUMN}, in deals.csv")


def test_a_refusal_is_shown_and_the_reading_can_be_corrected(home):
    choose(home, b"size,tier\n1\n2,a\n")
    expect(home.get_by_role("alert")).to_contain_text("Line 2 has 1 cell")
    home.get_by_text("Read it differently").click()
    home.get_by_label("Short rows").select_option("true")
    home.get_by_role("button", name="Read again").click()
    with home.expect_response(lambda reply: "types=size" in reply.url) as reply:
        home.get_by_label("Type of size").select_option("category")
    assert reply.value.json()["columns"][0]["type"] == "category"
    expect(home.get_by_role("alert")).to_be_hidden()

    home.get_by_label("Column to fill").select_option("tier")
    home.get_by_role("button", name="Fill the gaps").click()
    expect(home.get_by_role("alert")).to_contain_text("only one segment")


def test_a_named_model_leads_to_its_report(home, server):
    dataset_id = server.upload(deals().write_csv().encode())
    spec = {"kind": "normal", "columns": ["Seats", "Amount"]}
    server.call("PUT", "/v1/models/sizes", json={"dataset_id": dataset_id, "spec": spec})
    server.wait(server.call("POST", "/v1/models/sizes/refits").json()["id"])
    home.reload()
    home.get_by_role("link", name="sizes", exact=True).click()
    expect(home.frame_locator("#report").locator("h1")).to_contain_text("Means and correlations")
    expect(home.locator("#precision")).to_be_hidden()


def test_a_wrong_key_is_asked_for_again(page, server):
    page.goto(str(server.base_url))
    give_key(page, "not-the-key")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")


def test_the_documentation_loads_from_this_host_alone(home, server):
    home.get_by_role("link", name="API documentation").click()
    expect(home.get_by_text("/v1/datasets", exact=True).first).to_be_visible()
    assert "default-src 'none'" in server.get("/docs").headers["content-security-policy"]
    assert server.get("/static/..%2Fpages.py").status_code == 404
