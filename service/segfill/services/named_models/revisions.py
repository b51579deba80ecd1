"""Which cells a write-back fills, revises and clears."""

import numpy as np
import polars as pl

from segfill_models.base import FillOptions
from segfill_models.columns.ledger import ENTRY, Event, Ledger, Verdicts
from segfill_models.columns.provenance import label_keys
from segfill_models.segment.evaluation.vetting import strangers
from segfill_models.segment.on_table import SegmentsOnTable

_SLACK = 0.1
"""The probability that a guess may lose before it is revised, so that cells do not flicker."""

_label, _event = pl.col("label"), pl.col("event")


def wanted(own: SegmentsOnTable, latest: SegmentsOnTable, min_precision: float) -> pl.DataFrame:
    """For each row that lacks a person's label, the one that it should have, or null."""
    imputed = latest.imputed
    (rows, labels), *_ = latest.fill(FillOptions(min_precision=min_precision)).gaps.values()
    labels = labels.filter(np.isin(rows, imputed.rows))
    labels = labels.set(pl.Series(strangers(own, latest.frame[imputed.rows])), None)
    guesses = pl.DataFrame(
        {
            "row": imputed.rows,
            "place": np.arange(len(labels)),
            "label": labels,
            "confidence": imputed.confidence.astype(float).round(4),
        }
    ).with_columns(
        pl.when(_label.is_not_null()).then("confidence"),
        event=pl.when(_label.is_null())
        .then(pl.lit(Event.CLEARED))
        .otherwise(pl.lit(Event.GUESSED)),
    )
    answers = latest.answers.with_columns(event=pl.lit(Event.RELAYED))
    return pl.concat([guesses, answers], how="diagonal_relaxed").sort("row")


def _still_supported(latest: SegmentsOnTable, rows: pl.DataFrame) -> pl.Series:
    """Whether each standing guess is about as likely as when it went out, or as any is now."""
    imputed, spec = latest.imputed, latest.model.spec
    standing = rows["standing"].alias(spec.segment).to_frame()
    codes = spec.label_rule.recode(standing, imputed.segments).codes
    places = rows["place"].fill_null(-1).to_numpy()
    scored = (places >= 0) & (codes >= 0) & (codes < len(imputed.segments))
    now, best = np.zeros(len(rows)), np.ones(len(rows))
    now[scored] = imputed.probabilities[places[scored], codes[scored]]
    best[scored] = imputed.confidence[places[scored]]
    return pl.Series(now) >= rows["sent_confidence"].fill_null(pl.Series(best)) - _SLACK


def open_cells(typed: pl.Series, verdicts: Verdicts, ledger: Ledger) -> pl.DataFrame:
    """The rows that are blank or hold our guess, each with what we last put or saw there."""
    rows = verdicts.rows.select("id", "key", cell="label", typed=typed, row=pl.int_range(pl.len()))
    is_open = pl.col("cell").is_null() | verdicts.are(Event.ECHOED)
    standing = ledger.including(verdicts.news).standing.select(
        "key",
        standing=pl.when(_event != Event.CLEARED).then("label"),
        standing_event="event",
        sent_confidence="confidence",
    )
    return rows.filter(is_open).drop_nulls("id").join(standing, on="key", how="left")


def due(latest: SegmentsOnTable, rows: pl.DataFrame, *, resend: bool) -> pl.DataFrame:
    """The entries for open cells that lack what is wanted, the most pressing first."""
    label, standing, cell = (label_keys(rows[name]) for name in ("label", "standing", "cell"))
    unseen = (rows["standing_event"] != Event.ECHOED).fill_null(False)
    is_answer = rows["event"] == Event.RELAYED
    is_unrelayed = is_answer & rows["standing_event"].ne_missing(Event.RELAYED)
    differs = label.ne_missing(standing) | is_unrelayed
    # A cell that someone has emptied needs no retraction.
    matters = label.is_not_null() | cell.is_not_null() | unseen
    outdated = is_answer | ~_still_supported(latest, rows)
    lost = unseen & label.ne_missing(cell) & (label.is_not_null() | outdated)
    return (
        rows.with_columns(
            previous=rows["standing"].zip_with(unseen, rows["typed"]),
            reason=pl.lit(None, pl.String),
        )
        .filter((differs & matters & outdated) | (lost & resend))
        .sort(pl.col("standing").is_null(), -pl.col("confidence"), "row")
        .select("row", *ENTRY)
    )


def with_reasons(latest: SegmentsOnTable, entries: pl.DataFrame) -> pl.DataFrame:
    """A sentence for each guess among some entries that are due."""
    guessed = (entries["event"] == Event.GUESSED).arg_true()
    rows, imputed = entries["row"].gather(guessed).to_numpy(), latest.imputed
    labels = imputed.best[np.searchsorted(imputed.rows, rows)]
    sentences = pl.Series(latest.explainer.sentences(latest.frame[rows], labels), dtype=pl.String)
    return entries.with_columns(entries["reason"].scatter(guessed, sentences))
