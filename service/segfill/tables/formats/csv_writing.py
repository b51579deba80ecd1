"""Writes a frame as CSV, in any dialect."""

import codecs
from collections.abc import Iterator, Sequence

import polars as pl

from segfill.tables.columns.respelling import moments_as_text
from segfill.tables.errors import TableError
from segfill.tables.formats.formula_guard import guarded, needs_guard
from segfill.tables.formats.output import MEDIA_TYPES, Output, slices
from segfill.tables.origin import Dialect
from segfill_models.columns.values import as_text

# Where Python's name for a charset is not one that browsers know too.
_LABELS = {"cp932": "ms932", "utf-8-sig": "utf-8", "utf-16-le": "utf-16", "utf-16-be": "utf-16"}


class CharsetError(TableError):
    """The charset cannot hold some of the text."""


def write_csv(frame: pl.DataFrame, headers: Sequence[str], dialect: Dialect) -> Output:
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    texts = [pl.Series(headers, dtype=pl.String), *(c for c in frame if c.dtype == pl.String)]
    needed = list(map(needs_guard, texts))
    texts, count = list(map(guarded, texts, needed)), sum(int(rows.sum()) for rows in needed)
    if not dialect.charset.startswith("utf"):
        for text in texts:
            _check_charset(text, dialect.charset)
    if any(text.str.contains("\0", literal=True).any() for text in texts):
        dialect = dialect.changed(quotes_every_cell=True)  # A bare NUL marks a binary file.
    marked = dialect.byte_order_mark
    if marked is None:
        marked = dialect.charset == "utf-8" and any(len(_beyond_ascii(text)) for text in texts)
    header = texts[0].replace("", None).to_frame().transpose()
    label = _LABELS.get(dialect.charset, dialect.charset)
    pieces = _pieces(header, frame.with_columns(texts[1:]), dialect, marked)
    return Output(pieces, f"{MEDIA_TYPES['csv']}; charset={label}", count)


def _beyond_ascii(text: pl.Series) -> pl.Series:
    return text.filter(text.str.len_bytes() != text.str.len_chars())


def _check_charset(text: pl.Series, charset: str) -> None:
    for cell in _beyond_ascii(text).unique(maintain_order=True):
        try:
            cell.encode(charset)
        except UnicodeError:
            where = f"Row {text.index_of(cell)} of column {text.name!r}"
            raise CharsetError(
                f"{where if text.name else 'The header'} has a character that {charset} lacks."
            ) from None


def _pieces(
    header: pl.DataFrame, frame: pl.DataFrame, dialect: Dialect, marked: bool
) -> Iterator[bytes]:
    encode = codecs.getincrementalencoder(dialect.charset)().encode
    hint = f"sep={dialect.separator}{dialect.line_end}" * dialect.names_separator
    yield encode("\ufeff" * marked + hint + _lines(header, dialect))
    for piece in slices(frame):
        yield encode(_lines(pl.DataFrame([_spelled(column) for column in piece]), dialect))


def _spelled(column: pl.Series) -> pl.Series:
    """Where Polars' own spelling would be unlike what a person typed."""
    if column.dtype == pl.Float64 and (column == column.floor()).any():
        return as_text(column)
    return moments_as_text(column) if column.dtype == pl.Datetime else column


def _lines(frame: pl.DataFrame, dialect: Dialect) -> str:
    return frame.write_csv(
        include_header=False,
        separator=dialect.separator,
        line_terminator=dialect.line_end,
        quote_style="always" if dialect.quotes_every_cell else "necessary",
    )
