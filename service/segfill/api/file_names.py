"""File names, into and out of `Content-Disposition` (RFC 6266)."""

import re
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import quote

_ENDING = re.compile(r"(\.(csv|tsv|txt|xls[xm]?|parquet|jsonl?|html?))?(\.gz|\.zip)?$", re.I)
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|]')
_LONGEST_STEM_BYTES = 200


def file_name_in(disposition: str) -> str | None:
    """The name that a request's header gives."""
    header = Message()
    header["Content-Type"] = disposition.encode("latin-1").decode(errors="replace")
    names = [value for key, value in header.get_params([]) if key == "filename"]
    return collapse_rfc2231_value(names[-1]) if names else None  # `filename*` comes last.


def named_after(dataset_name: str | None, content: str) -> str:
    """The stem of a download's name, such as `deals-filled` for `deals.csv`."""
    stem = _NOT_IN_FILE_NAMES.sub("_", _ENDING.sub("", dataset_name or "")).strip(". ")
    stem = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return f"{stem}-{content}" if stem else content


def content_disposition(name: str, kind: str = "attachment") -> dict[str, str]:
    plain = re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Disposition": f'{kind}; filename="{plain}"{exact}'}
