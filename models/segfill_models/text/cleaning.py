"""A cell as the words that it holds."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]

MOST_CHARACTERS = 500

_ADDRESS_PARTS = re.compile(r"\bhttps?://|\bwww\d?\.|(?<!\S)[\w.+-]+@(?=\w)", re.IGNORECASE)
_JOINS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[_\x00-\x1f]")
_WORD = re.compile(r"[ァ-ー]+|[一-鿿々]+|[ぁ-ゖ]+|[^\s!-/:-@\[-`{-~、-ー一-鿿]+(?:['&][a-zA-Z]+)?")


def typed_words(cell: str) -> list[str]:
    """Each different word, in its own case. In Japanese, a change of script ends one."""
    words = _WORD.findall(
        _ADDRESS_PARTS.sub("", unicodedata.normalize("NFKC", cell[:MOST_CHARACTERS]))
    )
    return list({word.lower(): word for word in words}.values())


def cleaned(cell: str) -> str:
    """In lower case, cut short, and with a web or email address reduced to its domain."""
    text = unicodedata.normalize("NFKC", cell[:MOST_CHARACTERS])
    return " ".join(_JOINS.sub(" ", _ADDRESS_PARTS.sub("", text)).lower().split())


def sentences(columns: Texts) -> Texts:
    """Each row's texts as one, which the encoder understands better than each alone."""
    return np.array([". ".join(filter(None, row)) for row in columns.T], object)


def distinct(texts: Sequence[str] | Texts) -> tuple[list[str], NDArray[np.intp]]:
    """Each text once, and where among them each of the given ones stands."""
    places: dict[str, int] = {}
    found = np.fromiter((places.setdefault(text, len(places)) for text in texts), np.intp)
    return list(places), found


def fingerprints(texts: Sequence[str] | Texts) -> NDArray[np.uint64]:
    """A number for each text that is the same in every process and every release."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
