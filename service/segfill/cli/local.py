"""`segfill fill`, `fit` and `spot-check`: the whole job in this process, with no server."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from segfill.cli.options import plain_errors


def _reading(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the file", **settings)


def _labels(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="The labels", **settings)


File = Annotated[Path | None, typer.Argument(help="A CSV, xlsx, Parquet or JSON file.")]
Sql = Annotated[str | None, typer.Option(help="Read this query in place of a file.", metavar="SQL")]
QueryUrl = Annotated[
    str | None,
    typer.Option(
        envvar="SEGFILL_QUERY_URL",
        help="The query's database, such as postgresql://USER:PASSWORD@HOST/NAME.",
        metavar="URL",
    ),
]
Report = Annotated[Path | None, typer.Option(help="Also write the report, as one HTML file.")]
Answers = Annotated[
    list[Path] | None, typer.Option(help="An answered workbook from spot-check. Repeatable.")
]
# Parameters named as in `FillKeywords`, which is too slow to import for `--help`, are passed on.
IdColumn = Annotated[str | None, _labels("A column of unique ids.", metavar="COLUMN")]
KeepLabels = Annotated[
    list[str] | None,
    _labels("A placeholder that is a real label. Repeatable.", "--keep-label", metavar="LABEL"),
]
MissingLabels = Annotated[
    list[str] | None,
    _labels("A label that means missing. Repeatable.", "--missing-label", metavar="LABEL"),
]
LabelMap = Annotated[
    list[str] | None, _labels("As in MM=Mid-Market. Repeatable.", metavar="LABEL=OTHER")
]
Sheet = Annotated[str | None, _reading("The workbook's sheet.", metavar="NAME")]
Charset = Annotated[str | None, _reading("The text's encoding, such as cp1250.", metavar="NAME")]
Separator = Annotated[str | None, _reading("One of , ; | and tab.", metavar="CHAR")]
HeaderLine = Annotated[
    int | None, _reading("The line that holds the column names.", metavar="LINE")
]
PadShortRows = Annotated[bool, _reading("Read short rows as ending in blanks.", "--pad-short-rows")]
FillDown = Annotated[
    list[str] | None, _reading("A column whose blanks mean as above. Repeatable.", metavar="COLUMN")
]
Missing = Annotated[
    list[str] | None, _reading("A value that means missing. Repeatable.", metavar="TEXT")
]
Types = Annotated[
    list[str] | None, _reading("As in Zip:category. Repeatable.", "--type", metavar="COLUMN:TYPE")
]
Decimal = Annotated[str | None, _reading("The decimal mark: . or ,", metavar="CHAR")]
DayFirst = Annotated[bool | None, _reading("The order in dates.", "--day-first/--month-first")]


def fill(
    context: typer.Context,
    segment: Annotated[str, typer.Option(help="The column whose gaps to fill.", metavar="COLUMN")],
    file: File = None,
    query: Sql = None,
    query_url: QueryUrl = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The filled file. Its ending sets the format.",
            show_default="FILE-filled",
        ),
    ] = None,
    report: Report = None,
    min_precision: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Fill only so many that this share should be right.", metavar="0..1"
        ),
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Leave rows below this confidence unfilled.",
            metavar="0..1",
            show_default="0.5, unless --min-precision is given",
        ),
    ] = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add a column that says why, for each gap.")
    ] = False,
    id_column: IdColumn = None,
    keep_labels: KeepLabels = None,
    missing_labels: MissingLabels = None,
    label_map: LabelMap = None,
    group: Annotated[
        str | None, _labels("A column whose rows tend to share a label.", metavar="COLUMN")
    ] = None,
    truth: Annotated[
        str | None, _labels("A column of true labels, only to score against.", metavar="COLUMN")
    ] = None,
    outcome: Annotated[
        str | None, _labels("A numeric column that the segments shift.", metavar="COLUMN")
    ] = None,
    seed: Annotated[int, _labels("The same seed gives the same result.", metavar="N")] = 0,
    predictors: Annotated[
        list[str] | None,
        _labels("Learn only from these columns. Repeatable.", "--predictor", metavar="COLUMN"),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        _labels("A column not to learn from. Repeatable.", metavar="COLUMN"),
    ] = None,
    missingness: Annotated[
        Literal["either", "at_random", "by_segment"],
        _labels("Why labels are missing. By default, promises hold for either reason."),
    ] = "either",
    labelled_since: Annotated[
        str | None,
        _labels("Learn only from labels as recent as this.", metavar="COLUMN:YYYY-MM-DD"),
    ] = None,
    answers: Answers = None,
    sheet: Sheet = None,
    charset: Charset = None,
    separator: Separator = None,
    header_line: HeaderLine = None,
    pad_short_rows: PadShortRows = False,
    fill_down: FillDown = None,
    missing: Missing = None,
    types: Types = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Fill the gaps in a column of labels, and say how far to trust them."""
    from segfill.cli import local_job as job
    from segfill.library.keywords import Job

    with plain_errors(), job.refusals():
        source = job.source_of(file, query, query_url)
        outputs = job.Outputs(output or job.named_after(source, "filled"), report)
        outputs.check(inputs=[source, *(answers or [])])
        wanted = Job.to_fill(segment, job.keywords(context.params))
        job.run(job.prepare(source, wanted, answers or []), outputs, with_estimates=False)


def fit(
    context: typer.Context,
    spec: Annotated[Path, typer.Option(help="A JSON file with the spec, of any kind.")],
    file: File = None,
    query: Sql = None,
    query_url: QueryUrl = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the table, filled in.")
    ] = None,
    report: Report = None,
    summary: Annotated[Path | None, typer.Option(help="Also write the summary, as JSON.")] = None,
    answers: Answers = None,
    sheet: Sheet = None,
    charset: Charset = None,
    separator: Separator = None,
    header_line: HeaderLine = None,
    pad_short_rows: PadShortRows = False,
    fill_down: FillDown = None,
    missing: Missing = None,
    types: Types = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Fit any kind of model to a file, and print its estimates."""
    from segfill.cli import local_job as job
    from segfill.library.keywords import Job

    with plain_errors(), job.refusals():
        source = job.source_of(file, query, query_url)
        outputs = job.Outputs(output, report, summary)
        outputs.check(inputs=[source, spec, *(answers or [])])
        wanted = Job.to_fit(job.read_spec(spec), job.keywords(context.params))
        job.run(job.prepare(source, wanted, answers or []), outputs, with_estimates=True)


def spot_check(
    context: typer.Context,
    segment: Annotated[str, typer.Option(help="The column with gaps.", metavar="COLUMN")],
    file: File = None,
    query: Sql = None,
    query_url: QueryUrl = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The workbook.", show_default="FILE-check.xlsx"),
    ] = None,
    rows: Annotated[int, typer.Option(min=1, max=2000, help="How many rows to draw.")] = 200,
    id_column: IdColumn = None,
    keep_labels: KeepLabels = None,
    missing_labels: MissingLabels = None,
    label_map: LabelMap = None,
    favour: Annotated[
        str | None, typer.Option(help="Draw large amounts more often.", metavar="COLUMN")
    ] = None,
    answers: Answers = None,
    sheet: Sheet = None,
    charset: Charset = None,
    separator: Separator = None,
    header_line: HeaderLine = None,
    pad_short_rows: PadShortRows = False,
    fill_down: FillDown = None,
    missing: Missing = None,
    types: Types = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Draw blank rows for a person to label, so that `fill --answers` needs no assumption."""
    from segfill.cli import local_job as job
    from segfill.cli import terminal
    from segfill.library.keywords import Job

    with plain_errors(), job.refusals():
        source = job.source_of(file, query, query_url)
        workbook = output or job.named_after(source, "check", ".xlsx")
        job.Outputs(workbook).check(inputs=[source, *(answers or [])])
        wanted = Job.to_fill(segment, job.keywords(context.params))
        drawn = job.prepare(source, wanted, answers or []).draw_spot_check(workbook, rows, favour)
        terminal.show_drawn(drawn, workbook)
