"""A spot check as a workbook: a sheet to answer, and a hidden record of how it was drawn."""

import base64
import io
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import openpyxl
import polars as pl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.utils.exceptions import InvalidFileException
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from segfill.tables import TableError
from segfill_models.records import Record
from segfill_models.segment.spot_checks.answers import Check
from segfill_models.segment.spot_checks.drawing import Draw
from segfill_models.segment.spot_checks.row_keys import RowKey

CANNOT_TELL = "(cannot tell)"

_QUESTIONS, _CHOICES, _DRAW = "Spot check", "Segments", "Draw"
_CELL_CHARACTERS = 32_000


class _Drawn(Record):
    label: str
    key: RowKey
    keys: list[str]
    sizes: list[float]
    positions: list[int]


def _append(sheet: Worksheet, texts: Iterable[str | None], first: Sequence[int] = ()) -> None:
    """No text is ever written as a formula."""
    cells = [Cell(sheet, 1, 1, text and ILLEGAL_CHARACTERS_RE.sub(" ", text)) for text in texts]
    for cell in cells:
        cell.data_type, cell.number_format = "s", "@"
    sheet.append([*first, *cells])


def _ask(sheet: Worksheet, label: str, records: pl.DataFrame, choices: int) -> None:
    _append(sheet, ["No.", label, *records.columns])
    for number, record in enumerate(records.iter_rows(), 1):
        _append(sheet, [None, *record], [number])
        sheet.cell(number + 1, 2).fill = PatternFill("solid", fgColor="FFF9DB")
    for place, column in enumerate(sheet.columns, 1):
        column[0].font = Font(bold=True)
        width = 24 if place == 2 else min(max(len(str(c.value or "")) for c in column) + 3, 50)
        sheet.column_dimensions[get_column_letter(place)].width = width
    sheet.freeze_panes = "C2"
    dropdown = DataValidation(
        "list",
        f"{_CHOICES}!$A$1:$A${choices}",
        allow_blank=True,
        showErrorMessage=True,
        errorStyle="warning",
        error="No row has this label yet. Keep it as a new segment?",
    )
    dropdown.add(f"B2:B{len(records) + 1}")
    sheet.add_data_validation(dropdown)


def write(label: str, segments: list[str], key: RowKey, draw: Draw, records: pl.DataFrame) -> bytes:
    """`records` holds the drawn rows' other cells, as text."""
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    questions, choices, hidden = map(book.create_sheet, (_QUESTIONS, _CHOICES, _DRAW))
    _ask(questions, label, records, len(segments) + 1)
    for choice in [*segments, CANNOT_TELL]:
        _append(choices, [choice])
    keys, sizes = (column.to_list() for column in draw.order)
    drawn = _Drawn(label=label, key=key, keys=keys, sizes=sizes, positions=draw.positions.tolist())
    # Encoded, so that no spreadsheet takes an id for a number and rounds it.
    text = base64.b64encode(zlib.compress(drawn.model_dump_json().encode())).decode()
    for start in range(0, len(text), _CELL_CHARACTERS):
        _append(hidden, [text[start : start + _CELL_CHARACTERS]])
    choices.sheet_state = hidden.sheet_state = "hidden"
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(path: Path) -> tuple[str, Check]:
    """The label column, and the check with its answers. The rows may have been sorted."""
    try:
        book = openpyxl.load_workbook(path, data_only=True)
        text = "".join(str(row[0]) for row in book[_DRAW].values)
        drawn = _Drawn.model_validate_json(zlib.decompress(base64.b64decode(text)))
        rows = list(book[_QUESTIONS].iter_rows(max_col=2, values_only=True))
    except (InvalidFileException, zipfile.BadZipFile, KeyError, ValueError, zlib.error):
        raise TableError(
            f"{path} is not a workbook from `segfill spot-check`. Save it as xlsx, with all its "
            "sheets."
        ) from None
    if str(rows[0][1]).strip() != ILLEGAL_CHARACTERS_RE.sub(" ", drawn.label).strip():
        raise TableError(f"Cell B1 of {path} must be {drawn.label!r}, with the answers below.")
    positions, answers = {str(n): p for n, p in enumerate(drawn.positions, 1)}, {}
    for line, (number, cell) in enumerate(rows[1:], 2):
        if cell is None or not (answer := str(cell).strip()):
            continue
        if str(number) not in positions:
            raise TableError(f"Line {line} of {path} has an answer, but no number of its own.")
        answers[positions.pop(str(number))] = None if answer == CANNOT_TELL else answer
    order = pl.DataFrame({"key": drawn.keys, "size": drawn.sizes})
    return drawn.label, Check(drawn.key, order, answers)
