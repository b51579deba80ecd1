"""`segment` beside two text classifiers, on tables with 30% of the labels hidden.

python -m benchmarks.text [FOLDER]. The folder is as for benchmarks.tables. The peers read as text
the columns that segfill's rules call text, or failing those the category with most levels. To
include sentence-transformers, set MINILM_PYTHON to a Python that has it.
"""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer
from tests.support.hidden_labels import Answer, Task, ours

from benchmarks.tables import compare, tasks, validation
from segfill_models.columns.meaning import TypedFrame

EXAMPLE = Path(__file__).parent.parent / "examples/deals.csv"


def _split(task: Task) -> tuple[list[str], Any]:
    """Each row's texts joined, and its other columns as a sparse matrix."""
    frame = task.frame.drop(task.label)
    meanings = TypedFrame.of(frame).meanings
    categories = [name for name in frame.columns if meanings[name] == "category"]
    texts = [name for name in frame.columns if meanings[name] == "text"]
    texts = texts or [max(categories, key=lambda name: frame[name].n_unique())]
    blocks = [sparse.csr_array((len(frame), 0))]
    for column in frame.drop(texts):
        if meanings[column.name] == "category":
            blocks.append(OneHotEncoder().fit_transform(column.fill_null("").to_numpy()[:, None]))
        elif meanings[column.name] != "id":
            numbers = column.to_physical().cast(pl.Float64).to_numpy()[:, None]
            ranks = QuantileTransformer(n_quantiles=100).fit_transform(numbers)
            blocks.append(sparse.csr_array(np.nan_to_num(ranks, nan=0.5)))
    joined = frame.select(pl.concat_str(texts, separator=". ", ignore_nulls=True)).to_series()
    return joined.to_list(), sparse.hstack(blocks) * 0.3


def _tuned_logistic(task: Task, vectorise: Callable[[list[str]], Any]) -> Answer:
    """C is chosen on a fifth of the labels, and the model is then refitted to all of them."""
    texts, others = _split(task)
    vectors = vectorise(texts)
    if sparse.issparse(vectors):
        features = sparse.hstack([vectors, others], "csr")
    else:
        features = np.hstack([vectors, others.astype(np.float32).toarray()])
    labels = pd.Series(task.frame[task.label].to_numpy()).dropna()
    rows, held = features[labels.index], validation(labels)

    def loss(strength: float) -> float:
        model = LogisticRegression(C=strength, max_iter=200).fit(rows[~held], labels[~held])
        return log_loss(labels[held], model.predict_proba(rows[held]), labels=model.classes_)

    model = LogisticRegression(C=min((3, 10, 100), key=loss), max_iter=200).fit(rows, labels)
    return list(model.classes_), model.predict_proba(features[task.hidden])


def tf_idf(task: Task) -> Answer:
    def vectorise(texts: list[str]) -> Any:
        kinds = {"char_wb": (2, 5), "word": (1, 2)}
        counters = [
            TfidfVectorizer(analyzer=kind, ngram_range=sizes, sublinear_tf=True, min_df=2)
            for kind, sizes in kinds.items()
        ]
        return sparse.hstack([counter.fit_transform(texts) for counter in counters])

    return _tuned_logistic(task, vectorise)


def sentence_transformer(peer: subprocess.Popen[bytes], task: Task) -> Answer:
    def vectorise(texts: list[str]) -> Any:
        different, places = np.unique(np.array(texts, object), return_inverse=True)
        peer.stdin.write(json.dumps(list(different)).encode() + b"\n")
        peer.stdin.flush()
        return pickle.load(peer.stdout)[places]

    return _tuned_logistic(task, vectorise)


def main(folder: Path | None = None) -> None:
    example = Task.hiding("example", EXAMPLE.read_bytes(), "Segment")
    methods = {"segfill": ours, "TF-IDF": tf_idf}
    with ExitStack() as stack:
        if python := os.environ.get("MINILM_PYTHON"):
            command = [python, Path(__file__).parent / "peers/minilm.py"]
            peer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            methods["MiniLM"] = partial(sentence_transformer, stack.enter_context(peer))
        for method in methods.values():
            method(example)  # Imports and loads.
        compare(methods, tasks(folder) if folder else [example], warm_up=lambda task: None)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
