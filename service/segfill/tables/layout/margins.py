"""Where a table begins and ends, among a report's titles and footers."""

import re
from itertools import takewhile

from segfill.tables.columns.dates import is_date
from segfill.tables.columns.numbers import is_number
from segfill.tables.columns.reading import ColumnReading
from segfill.tables.errors import TableError
from segfill.tables.layout.grid import MARGIN_ROWS, Grid, Line, is_number_or_date, usual_width

_REMARK = re.compile(
    r"[#*]\s|[※©]|[-=_*`]{3}|.*[:：]$|(source|notes?|filters?|出典|注|備考)\s*[:：]"
    r"|(generated|exported|printed|created|downloaded|prepared|run)( (by|on|at|from)\b|:)"
    r"|copyright\b|confidential\b|end of\b|page \d|\(?\d[\d,]* ?(rows?\b|records?\b|件)",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,4}|\w+/\w+|days|years|hours|months|units")
_NUMBERS = ColumnReading(name="", type="number")


def find_header(grid: Grid, header_line: int | None) -> Line:
    if header_line:
        lines = grid.lines(header_line - 1, header_line)
        if not lines or not lines[0].filled:
            raise TableError(f"Line {header_line} is empty, so it cannot be the header_line.")
        return lines[0]
    lines = [line for line in grid.lines(0, MARGIN_ROWS) if line.filled]
    if not lines:
        raise TableError(f"The file is empty, or its first {MARGIN_ROWS} lines are.")
    width = usual_width(line.width for line in lines)
    fullest = max(len(line.filled) for line in lines if line.width == width)
    while len(lines) > 1 and _is_title(lines, width, fullest):
        lines = lines[1:]
    if value_among(lines[0]) and not _names_a_quantity(lines[0], lines[1:6]):
        raise TableError(
            f"Line {lines[0].index + 1} should hold the column names, but it looks "
            "like data. Add a header, or set header_line to the line that holds it."
        )
    return lines[0]


def _is_title(lines: list[Line], width: int, fullest: int) -> bool:
    """Whether the first of some lines stands above the header."""
    line, below = lines[:2]
    filled, apart = len(line.filled), below.index > line.index + 1
    if line.first.startswith("# ") and line.width != width:
        return True
    header_below = len(below.filled) == fullest and not below.has_quantities
    surely_below = header_below and _names_a_quantity(below, lines[2:7])
    if filled >= fullest:
        # In a narrow table, a line such as `Owner:,Ann` is as full as the header.
        block = list(takewhile(lambda other: other.first.endswith((":", "：")), lines))
        is_caption = 0 < len(block) < len(lines) and not lines[len(block)].has_quantities
        return (apart and surely_below) or (filled <= 2 and is_caption)
    if filled == 1:
        return fullest > 2 or 0 in line.filled  # A data frame's index is saved without a name.
    if _REMARK.match(line.first) and filled == 2:
        return True
    if line.width < width:
        return apart or not below.has_quantities
    if 2 * filled <= fullest or (value_among(line) and not below.has_quantities):
        return True
    # What is left is either a header with a name missing, or the upper row of a two-row header.
    return surely_below or (apart and header_below)


def value_among(line: Line) -> str | None:
    """A cell that is data rather than a name. Years, months and 1, 2, 3 do name columns."""
    names = line.filled.values()
    numbers = [name for name in names if is_number(name) and not name.isalpha()]
    numbers = [number for number in numbers if not re.fullmatch(r"(19|20)\d\d", number)]
    counting = [[str(start + step) for step in range(len(numbers))] for start in (0, 1)]
    if len(numbers) > 1 and numbers in counting:
        return None
    dates = [name for name in names if is_date(name)]
    return next(iter(numbers + (dates if len(dates) == 1 else [])), None)


def _names_a_quantity(line: Line, below: list[Line]) -> bool:
    """Whether a line has a word over a column of numbers or dates, as only a header would."""
    return any(
        not (is_number_or_date(cell) or _NUMBERS.is_blank(cell))
        and _holds_quantities(below, column)
        for column, cell in line.filled.items()
    )


def _holds_quantities(lines: list[Line], column: int) -> bool:
    cells = [line.filled[column] for line in lines if column in line.filled]
    cells = [cell for cell in cells if not _NUMBERS.is_blank(cell)]
    return bool(cells) and all(map(is_number_or_date, cells))


def is_units_line(grid: Grid, header: Line) -> bool:
    """Whether the line under the header holds nothing but units, over columns of numbers."""
    line, *below = grid.lines(header.index + 1, header.index + 12) or [header]
    if not below or not all(_UNIT.fullmatch(cell) for cell in line.filled.values()):
        return False
    if line.has_quantities or all(map(_NUMBERS.is_blank, line.filled.values())):
        return False
    return all(_holds_quantities(below, column) for column in line.filled)


def find_footer(grid: Grid, header: Line) -> int:
    """Where the remarks under the table begin. A sparse row that fits its columns is data."""
    end = len(grid.cells)
    lines = grid.lines(max(header.index, end - MARGIN_ROWS), end)
    column = min(header.filled)
    records = [line for line in lines[1:] if len(line.filled) > 1 and column in line.filled]
    usual = [line.filled[column] for line in records[:20]]
    for position in range(len(lines) - 1, 0, -1):
        line = lines[position]
        if not line.filled:
            continue
        apart = _follows_gap(lines[:position], header)
        opens_footer = (
            apart and end < len(grid.cells) and len(line.filled) == 1 and " " in line.first
        )
        if opens_footer or _is_footer(line, header, usual, apart):
            end = line.index
        elif not (apart and len(line.filled) == 1) or is_number(line.first):
            break
    return end


def _is_footer(line: Line, header: Line, usual: list[str], apart: bool) -> bool:
    """`usual` is what records have in the first column; `apart`, that a gap precedes the line."""
    short = line.width <= max(header.filled)
    sparse = len(line.filled) < len(header.filled) and min(line.filled) <= min(header.filled)
    if _REMARK.match(line.first):
        return short or (len(line.filled) <= 2 and (sparse or apart))
    if is_number(line.first):
        return False
    if len(line.filled) > 1 or not sparse:
        return short and apart
    words = len(line.first.split())
    wordy = words > 1 + max((len(cell.split()) for cell in usual), default=words)
    among_quantities = (
        bool(usual) and all(map(is_number_or_date, usual)) and not is_date(line.first)
    )
    if short:  # A single word that follows the data directly is a record cut short.
        return apart or words > 1 or among_quantities
    return (wordy and (apart or words > 5)) or (among_quantities and (apart or words > 1))


def _follows_gap(above: list[Line], header: Line) -> bool:
    """Whether only remarks could lie between a line and an empty line above it."""
    for line in reversed(above):
        if len(line.filled) != 1 and not (line.filled and line.width < header.width):
            return not line.filled
    return False
