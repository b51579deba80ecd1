"""A pretrained sentence encoder (Reimers and Gurevych 2019), run on this machine's CPU."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
from cachetools import LRUCache, cached

from segfill_models.base import Integers, Progress
from segfill_models.records import Array, Record, SharedFile
from segfill_models.text.cleaning import Texts, distinct, fingerprints
from segfill_models.threads import in_parallel

_MOST_TOKENS = 128
_REMEMBERED = 20_000
_TEXTS_BETWEEN_REPORTS = 2000


class Encoder(Record):
    """A model keeps the encoder's own files, so that it predicts the same for ever, offline."""

    name: str
    digest: str
    network: SharedFile
    """In ONNX format."""
    tokenizer: SharedFile

    def encode(self, texts: Sequence[str]) -> Integers:
        """A direction for each text, as bytes."""
        return np.array(in_parallel(_loaded(self), texts), np.int8)


@cached(LRUCache(2), key=lambda encoder: encoder.digest, lock=threading.Lock())
def _loaded(encoder: Encoder) -> Callable[[str], Integers]:
    import onnxruntime  # Slow to import, and many processes never need it.
    from tokenizers import Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(encoder.network, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_str(encoder.tokenizer.decode()).compile()
    wanted, truncation = [given.name for given in session.get_inputs()], Truncation(_MOST_TOKENS)

    @lru_cache(_REMEMBERED)  # Explaining a new record scores its text several times.
    def encode(text: str) -> Any:
        # One at a time: a quantised network's answer for a text depends on the rest of its batch.
        ids = np.array([tokenizer.encode(text, padding=None, truncation=truncation).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, {name: given[name] for name in wanted})[0][0].mean(axis=0)
        return np.rint(mean * (127 / np.abs(mean).max())).astype(np.int8)

    return encode


class Embeddings(Record):
    """An encoder, and the vectors of a table's texts, so that none need be encoded twice."""

    encoder: Encoder
    keys: Array
    """The texts' fingerprints, ascending."""
    vectors: Array

    @classmethod
    def of(
        cls, encoder: Encoder, texts: Texts, earlier: "Embeddings | None", progress: Progress
    ) -> Self:
        if earlier is None or earlier.encoder.digest != encoder.digest:
            earlier = cls(encoder=encoder, keys=fingerprints([""]), vectors=encoder.encode([""]))
        keys, first = np.unique(fingerprints(texts), return_index=True)
        parts = np.array_split(texts[first], len(first) // _TEXTS_BETWEEN_REPORTS + 1)
        vectors = []
        for number, part in enumerate(parts):
            progress(number / len(parts), "reading the text")
            vectors.append(earlier.lookup(part))
        return cls(encoder=encoder, keys=keys, vectors=np.concatenate(vectors))

    def places(self, texts: Sequence[str] | Texts) -> Integers:
        """Where each text's vector is, or -1."""
        keys = fingerprints(texts)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def lookup(self, texts: Texts) -> Integers:
        """Encodes the texts that are not here."""
        places = self.places(texts)
        vectors: Integers = self.vectors[places]
        if (new := places < 0).any():
            different, which = distinct(texts[new])
            vectors[new] = self.encoder.encode(different)[which]
        return vectors
