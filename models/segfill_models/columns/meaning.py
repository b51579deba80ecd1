"""What a column means. It is decided once, and travels with the frame into the fit.

A file's reader applies these rules once it has parsed the cells; a bare frame gets them here.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

from segfill_models.columns.values import as_text, count_distinct, is_date, is_number
from segfill_models.text.encoder import Embeddings

Meaning = Literal["number", "date", "category", "id", "text"]
"""An id or code is no quantity even if it is digits, and its letter case matters."""

_SAMPLE_ROWS = 64
_ID_NAME = re.compile(
    r"^id\b|\b(id|uuid|guid|sku|ean|upc|isbn|gtin|iban|ssn)$"
    r"|(account|customer|user|order|owner|contact|client|product|record)id$"
)
_CODE_NAME = re.compile(
    r"\b(code|zip|postal|plz|cep|fips|naics|phone|telephone|tel|fax)$|(zip|post|postal|bar) ?code"
    r"|(番号|コード|nummer)$"
)
# These also name quantities, so the values have to look like serial numbers too.
_SERIAL_NAME = re.compile(
    r"\b(no|nr|num|number|key|ref|mobile)$|#"
    r"|^(index|row|rownames|unnamed|column|account|customer|client|member|invoice|order|store)$"
)
_TOKEN = re.compile(r"(?=(?:\D*\d){3}|\D*\d.*[a-z][A-Z]|.{15})(?=.*\d)[\w-]{6,}", re.ASCII)
_NO_QUANTITY = r"^\s*(?:0\d+(?:-\d+)?|[1-9]\d{15,})\s*$"


def words_of(name: str) -> str:
    """A column's name in lower case words: `AccountID_2` is `account id`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W\d_]+|#", name.removesuffix("__c").lower()))


def are_codes(cells: pl.Series, numbers: pl.Series) -> bool:
    """Whether cells that read as these numbers name things rather than measure them."""
    numbers = numbers.drop_nulls().drop_nans()
    if numbers.is_empty() or not (numbers == numbers.floor()).all():
        return False
    if cells.dtype == pl.String and cells.str.contains(_NO_QUANTITY).any():
        return True
    least, most = numbers.to_frame().select(least=pl.first().min(), most=pl.first().max()).row(0)
    if least < 0 or most <= 2:
        return False
    words = words_of(cells.name)
    if _ID_NAME.search(words) or _CODE_NAME.search(words):
        return True
    if cells.dtype.is_integer() and most >= 1e15:
        return True
    one_width = least >= 1000 and len(f"{least:.0f}") == len(f"{most:.0f}")
    return bool(_SERIAL_NAME.search(words)) and (one_width or numbers.is_unique().all())


def are_ids(name: str, spellings: Sequence[str]) -> bool:
    """Whether a column of text holds ids, to judge by its name and some of its spellings."""
    tokens = sum(bool(_TOKEN.fullmatch(spelling.strip())) for spelling in spellings)
    return bool(_ID_NAME.search(words_of(name))) or tokens > 0.8 * len(spellings)


def are_mostly_distinct(words: pl.Series) -> bool:
    """Whether a column is text, not a category."""
    filled = words.count()
    return count_distinct(words) > max(filled / 2, min(filled - 1, 20), 5)


def meaning_of(values: pl.Series) -> Meaning:
    if is_date(values):
        return "date"
    if is_number(values):
        is_code = values.dtype.is_numeric() and are_codes(values, values.cast(pl.Float64))
        return "id" if is_code else "number"
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return "text"
    words = as_text(values).drop_nulls()
    if are_ids(values.name, words.gather_every(len(words) // _SAMPLE_ROWS + 1).unique().to_list()):
        return "id"
    return "text" if are_mostly_distinct(words) else "category"


@dataclass(frozen=True)
class TypedFrame:
    """A frame, and what each of its columns means."""

    frame: pl.DataFrame
    meanings: Mapping[str, Meaning]
    embeddings: Embeddings | None = None
    """The vectors that an earlier fit computed for its texts."""

    @classmethod
    def of(cls, frame: pl.DataFrame, known: Mapping[str, Meaning] | None = None) -> Self:
        """Works out every meaning that is not `known`. Ids become text."""
        meanings = {c.name: (known or {}).get(c.name) or meaning_of(c) for c in frame}
        ids = [as_text(column) for column in frame if meanings[column.name] == "id"]
        return cls(frame.with_columns(ids), meanings)

    def is_quantity(self, name: str) -> bool:
        return self.meanings[name] in ("number", "date")
