"""`segfill fill`, `fit` and `spot-check`: the whole job in this process, with no server."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from segfill.cli.options import plain_errors


def _reading(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the file", **settings)


File = Annotated[Path, typer.Argument(help="A CSV, xlsx, Parquet or JSON file.")]
Report = Annotated[Path | None, typer.Option(help="Also write the report, as one HTML file.")]
Answers = Annotated[
    list[Path] | None, typer.Option(help="An answered workbook from spot-check. Repeatable.")
]
# These are the fields of `ReadOptions`, which is too slow to import for `--help`.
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
    file: File,
    segment: Annotated[str, typer.Option(help="The column whose gaps to fill.", metavar="COLUMN")],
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
    exclude: Annotated[
        list[str] | None,
        typer.Option(help="A column not to learn from. Repeatable.", metavar="COLUMN"),
    ] = None,
    missingness: Annotated[
        Literal["either", "at_random", "by_segment"],
        typer.Option(help="Why labels are missing. By default, promises hold for either reason."),
    ] = "either",
    labelled_since: Annotated[
        str | None,
        typer.Option(help="Learn only from labels as recent as this.", metavar="COLUMN:YYYY-MM-DD"),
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
    from segfill_models.base import FillOptions

    column, _, date = (labelled_since or "").rpartition(":")
    spec = {
        "kind": "segment",
        "segment": segment,
        "exclude": exclude or [],
        "missingness": missingness,
        "labelled_since": labelled_since and {"column": column, "date": date},
    }
    with plain_errors(), job.refusals():
        outputs = job.Outputs(output or job.default_output(file), report)
        outputs.check(inputs=[file, *(answers or [])])
        sureness = FillOptions(min_precision=min_precision, min_confidence=min_confidence)
        job.run(file, job.read_options(context.params), spec, outputs, answers or [], sureness)


def fit(
    context: typer.Context,
    file: File,
    spec: Annotated[Path, typer.Option(help="A JSON file with the spec, of any kind.")],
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

    with plain_errors(), job.refusals():
        outputs = job.Outputs(output, report, summary)
        outputs.check(inputs=[file, spec, *(answers or [])])
        job.run(file, job.read_options(context.params), job.read_spec(spec), outputs, answers or [])


def spot_check(
    context: typer.Context,
    file: File,
    segment: Annotated[str, typer.Option(help="The column with gaps.", metavar="COLUMN")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The workbook.", show_default="FILE-check.xlsx"),
    ] = None,
    rows: Annotated[int, typer.Option(min=1, max=2000, help="How many rows to draw.")] = 200,
    id_column: Annotated[
        str | None,
        typer.Option(help="Lets answers follow rows whose cells change.", metavar="COLUMN"),
    ] = None,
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

    spec = {"kind": "segment", "segment": segment, "id_column": id_column}
    with plain_errors(), job.refusals():
        workbook = output or file.with_name(f"{file.stem}-check.xlsx")
        job.Outputs(workbook, None).check(inputs=[file, *(answers or [])])
        options = job.read_options(context.params)
        job.draw_spot_check(file, options, spec, workbook, rows, favour, answers or [])
