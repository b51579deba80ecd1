"""What the local commands add to the library: checks of their files, and what they print."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from segfill.cli import terminal
from segfill.cli.options import load_settings
from segfill.errors import InvalidError
from segfill.library.files import FORMATS, check_output, format_of, write_whole
from segfill.library.keywords import FillKeywords, Job
from segfill.library.local import Prepared
from segfill.library.queries import Query
from segfill.tables import TableError
from segfill_models import FitError, SpecError


@dataclass(frozen=True)
class Outputs:
    filled: Path | None
    report: Path | None = None
    summary: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]

    def check(self, inputs: Sequence[Path | Query]) -> None:
        """Refuses, before any time is spent, what would fail or destroy something at the end."""
        for path in inputs:
            if isinstance(path, Path) and not path.is_file():
                raise InvalidError(f"There is no file {path}.")
        if self.filled:
            format_of(self.filled)
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InvalidError("Each output needs a file of its own.")
        for path in self.paths:
            check_output(path, inputs)


def source_of(file: Path | None, query: str | None, url: str | None) -> Path | Query:
    if file and not query:
        return file
    if file or not query:
        raise InvalidError("Name either a file or a --query.")
    if not url:
        raise InvalidError("--query needs the database's URL, in SEGFILL_QUERY_URL or --query-url.")
    return Query(url, query)


def named_after(source: Path | Query, content: str, suffix: str | None = None) -> Path:
    """Beside the file, and by default in its format."""
    if isinstance(source, Query):
        raise InvalidError("With --query, name the output, as in `-o filled.csv`.")
    own = ".xlsx" if source.suffix.lower() == ".xlsm" else source.suffix
    suffix = suffix or (own if own.lower() in FORMATS else ".csv")
    return source.parent / f"{source.stem}-{content}{suffix}"


def _pair(text: str, separator: str, flag: str, example: str) -> tuple[str, str]:
    first, _, second = text.rpartition(separator)
    if not (first and second):
        raise InvalidError(f"{flag} must be as in {example}, not {terminal.printable(text)!r}.")
    return first, second


def keywords(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The library's options among a command's parameters, which have the same names."""
    given = {
        name: value
        for name, value in parameters.items()
        if name in FillKeywords.__annotations__ and value not in (None, (), [])
    }
    if "types" in given:
        given["types"] = dict(_pair(t, ":", "--type", "Zip:category") for t in given["types"])
    if "label_map" in given:
        given["label_map"] = dict(
            _pair(entry, "=", "--label-map", "MM=Mid-Market") for entry in given["label_map"]
        )
    if since := given.get("labelled_since"):
        column, date = _pair(since, ":", "--labelled-since", "Closed:2026-04-01")
        given["labelled_since"] = {"column": column, "date": date}
    return given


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


def prepare(source: Path | Query, job: Job, answers: Sequence[Path]) -> Prepared:
    prepared = Prepared.of(source, job, answers, load_settings({}).limits)
    terminal.show_notes(prepared.notes)
    return prepared


def run(prepared: Prepared, outputs: Outputs, *, with_estimates: bool) -> None:
    with terminal.progress_bar() as progress:
        result = prepared.fit(progress)
        progress(1, "writing")
        written = result.write(outputs.filled) if outputs.filled else []
        if outputs.summary:
            write_whole(outputs.summary, [result.summary.model_dump_json(indent=2).encode()])
        if outputs.report:
            result.report(outputs.report)
    terminal.show_notes(result.summary.notes + written)
    if result.model.family == "segment":
        terminal.show_segments(result.model, result.filling if outputs.filled else None)
    if with_estimates:
        terminal.show_estimates(result.summary)
    terminal.show_written(outputs.paths)
