"""Which columns hold ids or codes: not quantities if digits, and case-sensitive if letters."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from segfill.tables.column import Column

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


def are_codes(column: Column, values: pl.Series) -> bool:
    """Whether a column that reads as numbers names things rather than measures them.

    `values` has a number for each of the column's spellings.
    """
    cells, numbers = column.spellings, values.drop_nulls()
    if numbers.is_empty() or not _are_whole(numbers.head(100)) or not _are_whole(numbers):
        return False
    least, most = numbers.to_frame().select(least=pl.first().min(), most=pl.first().max()).row(0)
    if cells.dtype == pl.String:
        # Short of 16 digits, a cell that starts with 1 to 9 cannot match.
        suspects = cells if most >= 1e15 else cells.filter((cells < "1") | (cells > ":"))
        if suspects.str.contains(_NO_QUANTITY).any():
            return True
    if least < 0 or most <= 2:
        return False
    words = words_of(cells.name)
    if _ID_NAME.search(words) or _CODE_NAME.search(words):
        return True
    if cells.dtype.is_integer() and most >= 1e15:
        return True
    if not _SERIAL_NAME.search(words):
        return False
    one_width = least >= 1000 and len(f"{least:.0f}") == len(f"{most:.0f}")
    return one_width or column.spread(values).drop_nulls().is_unique().all()


def are_ids(name: str, spellings: Sequence[str]) -> bool:
    """Whether a column of text holds ids, in which letter case matters."""
    tokens = sum(bool(_TOKEN.fullmatch(spelling.strip())) for spelling in spellings)
    return bool(_ID_NAME.search(words_of(name))) or tokens > 0.8 * len(spellings)


def _are_whole(numbers: pl.Series) -> bool:
    return (numbers == numbers.floor()).all()
