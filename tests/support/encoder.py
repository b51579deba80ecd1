"""A made-up sentence encoder of a few kilobytes, which looks each word up in a table."""

import json

import numpy as np

_FLOAT, _INT64 = 1, 7


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)


def _message(*fields):
    """Protobuf, from pairs of a field's number and its value."""
    return b"".join(
        _varint(8 * number) + _varint(value)
        if isinstance(value, int)
        else _varint(8 * number + 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _network(vectors):
    """One `Gather`. The fields' numbers are those of `onnx.proto`."""

    def tensor(name, element):
        return _message((1, name), (2, _message((1, _message((1, element))))))

    sizes = [(1, size) for size in vectors.shape]
    graph = _message(
        (1, _message((1, b"table"), (1, b"input_ids"), (2, b"vectors"), (4, b"Gather"))),
        (2, b"lookup"),
        (5, _message(*sizes, (2, _FLOAT), (8, b"table"), (9, vectors.astype("<f4").tobytes()))),
        (11, tensor(b"input_ids", _INT64)),
        (12, tensor(b"vectors", _FLOAT)),
    )
    return _message((1, 8), (7, graph), (8, _message((2, 17))))


def write_encoder(folder, topics):
    """Each topic is a list of lower-case words, whose vectors lie close together."""
    rng = np.random.default_rng(0)
    topics = [["[UNK]", "[CLS]"], *topics]
    vectors = [rng.normal(rng.normal(size=16), 0.3, (len(words), 16)) for words in topics]
    vocabulary = {word: n for n, word in enumerate(word for words in topics for word in words)}
    start = {"SpecialToken": {"id": "[CLS]", "type_id": 0}}  # So that no text has no tokens.
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}},
        },
    }
    folder.mkdir()
    (folder / "model.onnx").write_bytes(_network(np.vstack(vectors)))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
