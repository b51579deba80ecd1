"""`segfill fill` and `segfill fit`: the whole job in this process, with no server."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from segfill.cli.options import plain_errors


def _reading(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the file", **settings)


File = Annotated[Path, typer.Argument(help="A CSV, xlsx, Parquet or JSON file.")]
Report = Annotated[Path | None, typer.Option(help="Also write the report, as one HTML file.")]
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
        typer.Option(min=0, max=1, help="Leave rows below this confidence empty.", metavar="0..1"),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(help="A column not to learn from. Repeatable.", metavar="COLUMN"),
    ] = None,
    missingness: Annotated[
        Literal["at_random", "by_segment"],
        typer.Option(help="Whether some segments are left blank more often than others."),
    ] = "at_random",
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

    spec = {
        "kind": "segment",
        "segment": segment,
        "exclude": exclude or [],
        "missingness": missingness,
    }
    with plain_errors(), job.refusals():
        outputs = job.Outputs(output or job.default_output(file), report)
        outputs.check(inputs=[file])
        sureness = FillOptions(min_precision=min_precision, min_confidence=min_confidence)
        job.run(file, job.read_options(context.params), spec, outputs, sureness)


def fit(
    context: typer.Context,
    file: File,
    spec: Annotated[Path, typer.Option(help="A JSON file with the spec, of any kind.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the table, filled in.")
    ] = None,
    report: Report = None,
    summary: Annotated[Path | None, typer.Option(help="Also write the summary, as JSON.")] = None,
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
        outputs.check(inputs=[file, spec])
        job.run(file, job.read_options(context.params), job.read_spec(spec), outputs)
