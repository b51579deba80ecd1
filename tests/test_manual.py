"""The manual's first steps, run as they are written."""

import io
import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import polars as pl
import sqlalchemy as sa

from segfill.store.database import parse_url

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def block(page, language, containing):
    return next(code for code in blocks(page, language) if containing in code)


def shell(script, server):
    environment = os.environ | {"URL": str(server.base_url).rstrip("/"), "no_proxy": "*"}
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=ROOT, env=environment, check=True, capture_output=True
    ).stdout


def test_the_readme_goes_from_nothing_to_probabilities(sqlite_server):
    found = pl.read_csv(io.BytesIO(shell(block("README.md", "sh", "curl"), sqlite_server)))
    deals = pl.read_csv(ROOT / "examples/deals.csv")
    blanks = deals.filter(pl.col("Segment").is_null())
    assert found["id"].to_list() == blanks["Id"].to_list()
    assert found.columns[4:] == [
        f"p[{segment}]" for segment in deals["Segment"].drop_nulls().unique().sort()
    ]
    assert (found[:, 4:].sum_horizontal() - 1).abs().max() < 1e-5


def test_the_requests_about_the_first_fit_succeed(sqlite_server):
    """Blocks marked `bash` are not run: they write files, or need rows from a random draw."""
    pages = ["filling-labels", "missing-labels", "text", "explanations", "spot-checks"]
    requests = [code for page in pages for code in blocks(f"docs/{page}.md", "sh")]
    strict_curl = 'curl() { command curl --fail "$@"; }'
    shell("\n".join([strict_curl, *requests]), sqlite_server)


def test_the_notebook_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    notebook = (ROOT / "docs/python.md").read_text().split("\n## ")[1]
    names, shown = {}, []
    for cell in re.findall(r"```python\n(.*?)```", notebook, re.DOTALL):
        *statements, last = cell.splitlines()
        exec("\n".join(statements), names)
        shown.append(eval(last, names))
    table, result, sentence, totals = shown
    assert table.index.equals(names["deals"].index[:3])
    assert "<iframe" in result._repr_html_()
    assert sentence
    assert totals["Closed"].str.startswith("FY").all()


def test_the_scheduled_job_replaces_its_guesses_in_the_warehouse(postgres, monkeypatch):
    url = parse_url(postgres.new_database())
    monkeypatch.setenv("WAREHOUSE_URL", url.render_as_string(hide_password=False))
    warehouse = sa.create_engine(url, poolclass=sa.NullPool)
    deals = pd.read_csv(ROOT / "examples/deals.csv", keep_default_na=False, na_values=[""])
    deals.to_sql("deals", warehouse, index=False)
    stale = {"Id": ["gone"], "Segment": "x", "Segment_confidence": 0.5, "Segment_reason": "x"}
    pd.DataFrame(stale).to_sql("deal_segments", warehouse, index=False)
    exec(block("docs/python.md", "python", "to_sql"), {})
    guesses = pd.read_sql("deal_segments", warehouse)
    assert len(guesses) > 0
    assert set(guesses["Id"]) <= set(deals["Id"][deals["Segment"].isna()])
    assert guesses.notna().all(axis=None)


def test_the_client_example_runs(sqlite_server, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("SEGFILL_URL", str(sqlite_server.base_url))
    monkeypatch.setenv("no_proxy", "*")
    exec(block("docs/python.md", "python", "Client("), {})
    assert "imputed" in capsys.readouterr().out


def test_the_models_alone_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(block("docs/python.md", "python", "segfill_models.fit("), {})
    assert "confidence" in capsys.readouterr().out


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (
                    page.name,
                    anchor,
                )
