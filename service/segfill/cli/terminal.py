"""What the local commands print. Results go to standard output; progress and notes do not."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from segfill.display import fixed, number, p_value, percent
from segfill_models import base
from segfill_models.columns.provenance import added_name
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import Outlook
from segfill_models.segment.spot_checks.answers import FEWEST_ANSWERS

_MOST_SEGMENTS = 12
_MOST_PARAMETERS = 40

# Labels are the user's text, so nothing in them may be taken for styling.
_results = Console(markup=False, emoji=False, highlight=False)
_asides = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(text: str) -> str:
    """One line, with no control character that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)


@contextlib.contextmanager
def progress_bar() -> Iterator[base.Progress]:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=_asides, transient=True, disable=not _asides.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda done, stage: bar.update(task, completed=done, description=stage)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        _asides.print(f"note: {printable(note)}", style="dim", soft_wrap=True)


def show_segments(model: SegmentModel, filling: base.Filling | None) -> None:
    _results.print(printable(model.evaluation.verdict))
    if model.evaluation.basis == "assumed" and model.evaluation.outlook:
        _show_outlook(model.evaluation.outlook)
    if filling is None:
        return
    _, labels = filling.gaps[model.spec.segment]
    filled = Counter(dict(labels.drop_nulls().rename("label").value_counts().iter_rows()))
    scores = sorted(model.evaluation.held_out.per_segment, key=lambda score: -score.support)
    _show_table(
        [model.spec.segment, "Filled", "Held-out precision", "Held-out recall"],
        [
            [s.segment, fixed(filled[s.segment], 0), percent(s.precision), percent(s.recall)]
            for s in scores
        ],
        _MOST_SEGMENTS,
    )
    _results.print(f"Filled {filled.total():,} of {len(labels):,} gaps.")
    if left := labels.null_count():
        suggested = printable(added_name(model.spec.segment, "suggested"))
        _results.print(
            f"Left {left:,} that were too unsure; {suggested} has the best guess for each. "
            "`fill --min-confidence 0` fills them all.",
            soft_wrap=True,
        )


def _show_outlook(outlook: Sequence[Outlook]) -> None:
    _results.print("With answers from `segfill spot-check`, and no assumption, expect:")
    _show_table(
        ["Answers", "Rows at 80%", "Rows at 90%", "Shares within"],
        [
            [str(o.answers), f"{o.rows_at_80:,}", f"{o.rows_at_90:,}", percent(o.share_margin, 1)]
            for o in outlook
        ],
        len(outlook),
    )


def show_drawn(rows: int, workbook: Path) -> None:
    show_written([workbook])
    _results.print(
        f"Label its {rows:,} rows from the top, without skipping. You may stop after any row from "
        f"the {FEWEST_ANSWERS}th on. Then give it to `segfill fill` as --answers."
    )


def show_estimates(summary: base.Summary) -> None:
    _show_table(
        ["Parameter", "Estimate", "SD", "2.5%", "97.5%"],
        [[p.name, *map(number, (p.estimate, p.sd, p.lower, p.upper))] for p in summary.parameters],
        _MOST_PARAMETERS,
    )
    if tests := [[t.name, fixed(t.statistic), str(t.df), p_value(t.p)] for t in summary.tests]:
        _show_table(["Test", "Statistic", "df", "p"], tests, len(tests))


def show_written(paths: Iterable[Path]) -> None:
    for path in paths:
        _results.print(f"Wrote {printable(str(path))}", soft_wrap=True)


def _show_table(headers: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> None:
    table = Table(
        Column(printable(headers[0]), overflow="fold"),
        *(Column(header, justify="right", no_wrap=True) for header in headers[1:]),
        box=box.SIMPLE_HEAD,
    )
    for row in rows[:most]:
        table.add_row(*map(printable, row))
    if len(rows) > most:
        table.add_row(f"and {len(rows) - most:,} more", style="dim")
    _results.print(table)
