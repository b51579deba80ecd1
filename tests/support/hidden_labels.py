"""Real tables with 30% of their labels hidden, and two ways to recover them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

import segfill_models
from segfill.tables import read_table
from segfill_models.base import Floats
from segfill_models.columns.meaning import TypedFrame

Answer = tuple[list[str], Floats]  # Segments, and the hidden rows' probabilities.


@dataclass(frozen=True)
class Task:
    name: str
    frame: pl.DataFrame
    label: str
    hidden: np.ndarray
    truth: list[str]

    @classmethod
    def hiding(cls, name: str, csv: bytes, label: str) -> "Task":
        frame = read_table(csv)[0].frame(as_text=[label])
        labels = frame[label].str.strip_chars()
        known = labels.is_not_null().arg_true().to_numpy()
        hidden = known[np.random.default_rng(0).random(len(known)) < 0.3]
        shown = labels.clone().scatter(hidden, None)
        hidden = hidden[labels[hidden].is_in(shown.drop_nulls().to_list()).to_numpy()]
        return cls(name, frame.with_columns(shown), label, hidden, labels[hidden].to_list())

    def for_peers(self) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
        """The labelled rows, their labels and the hidden rows."""
        table = pd.DataFrame(
            {
                f"column{j}": pd.Categorical(column.fill_null("").to_numpy())
                if column.dtype == pl.String
                else column.to_physical().cast(pl.Float64).to_numpy()
                for j, column in enumerate(self.frame.drop(self.label))
            }
        )
        labels = pd.Series(self.frame[self.label].to_numpy())
        return table[labels.notna()], labels.dropna(), table.iloc[self.hidden]

    def log_loss(self, answer: Answer) -> float:
        segments, probabilities = answer
        chosen = probabilities[np.arange(len(self.truth)), list(map(segments.index, self.truth))]
        return float(-np.log(np.maximum(chosen, 1e-6)).mean())


def ours(task: Task) -> Answer:
    spec = segfill_models.parse_spec({"kind": "segment", "segment": task.label})
    imputed = segfill_models.fit_table(TypedFrame.of(task.frame), spec, lambda *_: None).imputed
    return imputed.segments, imputed.probabilities[np.searchsorted(imputed.rows, task.hidden)]


def logistic(task: Task) -> Answer:
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rows, labels, hidden = task.for_peers()
    steps = SimpleImputer(add_indicator=True), StandardScaler(), LogisticRegression(max_iter=1000)
    model = make_pipeline(*steps).fit(pd.get_dummies(rows), labels)
    return list(model.classes_), model.predict_proba(pd.get_dummies(hidden))
