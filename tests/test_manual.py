"""The manual's first steps, run as they are written."""

import io
import os
import re
import subprocess
from pathlib import Path

import polars as pl

ROOT = Path(__file__).parent.parent


def block(page, language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(code for code in blocks if containing in code)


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


def test_the_notebook_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(block("docs/filling-labels.md", "python", "fit("), {})
    assert "of 400 labels are missing" in capsys.readouterr().out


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
