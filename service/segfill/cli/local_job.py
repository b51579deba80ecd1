"""What the local commands do: read, fit and write, through the same code as the service."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import segfill_models
from segfill.cli import spot_checks, terminal
from segfill.cli.options import load_settings
from segfill.errors import InvalidError
from segfill.tables import (
    MEDIA_TYPES,
    Format,
    ReadOptions,
    TableError,
    check_size,
    read_table,
    write_filled,
)
from segfill_models import FitError, SpecError
from segfill_models.base import FillOptions
from segfill_models.segment.spec import SegmentSpec

_FORMATS: dict[str, Format] = {f".{format}": format for format in MEDIA_TYPES}
_LIKELIER_RIGHT = FillOptions(min_confidence=0.5)
_GUARDED = "Cells that got an apostrophe, so that no spreadsheet runs them: {:,}."


@dataclass(frozen=True)
class Outputs:
    filled: Path | None
    report: Path | None
    summary: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuses, before any time is spent, what would fail or destroy something at the end."""
        for path in inputs:
            if not path.is_file():
                raise InvalidError(f"There is no file {path}.")
        if self.filled and self.filled.suffix.lower() not in _FORMATS:
            raise InvalidError(f"{self.filled} must end in one of {', '.join(_FORMATS)}.")
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InvalidError("Each output needs a file of its own.")
        for path in self.paths:
            if path.exists() and any(map(path.samefile, inputs)):
                raise InvalidError(
                    f"{path} is an input, and is never overwritten. Choose another name."
                )
            if path.is_dir() or not os.access(path.parent, os.W_OK):
                raise InvalidError(f"{path} must name a file in a folder that can be written to.")


def default_output(file: Path) -> Path:
    suffix = file.suffix if file.suffix.lower() in _FORMATS else ".csv"
    suffix = ".xlsx" if file.suffix.lower() == ".xlsm" else suffix
    return file.parent / f"{file.stem}-filled{suffix}"


def read_options(parameters: Mapping[str, Any]) -> ReadOptions:
    """The reading options among a command's parameters."""
    given = {name: parameters[name] for name in ReadOptions.model_fields}
    given["types"] = dict(override.rpartition(":")[::2] for override in given["types"] or [])
    return ReadOptions.model_validate({k: v for k, v in given.items() if v is not None})


def read_spec(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InvalidError(f"{path} is not valid JSON: {error}.") from None


@contextlib.contextmanager
def refusals() -> Iterator[None]:
    """Turns the faults that are the user's to correct into one line."""
    try:
        yield
    except (TableError, SpecError, FitError) as error:
        raise InvalidError(terminal.printable(str(error))) from None
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'spec'}: {fault['msg']}."
            for fault in error.errors()
        ]
        raise InvalidError(terminal.printable(" ".join(faults))) from None


def run(
    file: Path,
    options: ReadOptions,
    wanted: Mapping[str, Any],
    outputs: Outputs,
    answers: Sequence[Path],
    sureness: FillOptions | None = None,
) -> None:
    """`fill` gives `sureness`, and cares for the labels; `fit` does not, and gets the estimates."""
    spec, limits = segfill_models.parse_spec(wanted), load_settings({}).limits
    table, notes = read_table(file, options, limits)
    spec = spec.resolve(table.reading.names)
    typed = spot_checks.answered(table, spec, answers)
    table.check_label(spec)
    spec.check(typed.frame)
    check_size(typed.frame, spec, limits)
    terminal.show_notes(notes)
    filling, written = None, []
    with terminal.progress_bar() as progress:
        fitted = segfill_models.fit_table(typed, spec, progress)
        model = fitted.model
        progress(1, "writing")
        if outputs.filled:
            is_unsaid = spec.label_column and sureness in (None, FillOptions())
            filling = fitted.fill(_LIKELIER_RIGHT if is_unsaid else sureness)
            format = _FORMATS[outputs.filled.suffix.lower()]
            output = write_filled(file, table, filling, format)
            _write(outputs.filled, output)
            written = output.notes + [_GUARDED.format(output.guarded)] * bool(output.guarded)
        if outputs.summary:
            _write(outputs.summary, [model.summary.model_dump_json(indent=2).encode()])
        if outputs.report:
            from segfill.report import Source, render_report  # Matplotlib is slow to load.

            source = Source(table, datetime.now().astimezone(), file.name, notes)
            _write(outputs.report, [render_report(fitted, source).encode()])
    terminal.show_notes(model.summary.notes + written)
    if model.family == "segment":
        terminal.show_segments(model, filling)
    if sureness is None:
        terminal.show_estimates(model.summary)
    terminal.show_written(outputs.paths)


def draw_spot_check(
    file: Path,
    options: ReadOptions,
    wanted: Mapping[str, Any],
    workbook: Path,
    rows: int,
    favour: str | None,
    answers: Sequence[Path],
) -> None:
    if workbook.suffix.lower() != ".xlsx":
        raise InvalidError(f"{workbook} must end in .xlsx.")
    if workbook.exists():
        raise InvalidError(f"{workbook} exists, and may hold answers. Choose another name.")
    table, notes = read_table(file, options, load_settings({}).limits)
    terminal.show_notes(notes)
    spec = SegmentSpec.model_validate(wanted).resolve(table.reading.names)
    content, drawn = spot_checks.draw(table, spec, rows, favour, answers)
    _write(workbook, [content])
    terminal.show_drawn(drawn, workbook)


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    """A failure midway leaves an earlier file of that name as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
