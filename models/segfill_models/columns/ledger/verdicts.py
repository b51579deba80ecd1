"""Whose each label in a table is, to judge by its record's past."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from segfill_models.columns.ledger.entries import Event, is_event
from segfill_models.columns.provenance import (
    RECORDED,
    added_columns,
    guesses_in,
    label_keys,
    marked,
    renames,
)
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.values import as_text

_WITNESSES = 30
"""How many people's labels of each value the ledger follows, since a rename moves them too."""

_cell, _spelling, _matches = pl.col("cell"), pl.col("spelling"), pl.col("matches")
_last_seen, _in_flight, _landed = pl.col("last_seen"), pl.col("in_flight"), pl.col("landed")


def _renames(past: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """As people's labels show them, or the guesses that we last saw, or those on their way."""
    is_open = _in_flight | (_last_seen & is_event(Event.ECHOED, Event.ANSWERED))
    as_expected = (is_open & (_spelling == _cell)).any().over("row")
    past = past.with_columns(guess=pl.when(as_expected).then(_cell).otherwise(_spelling))
    expected = [
        cells.join(past.filter(which).select("row", "guess"), on="row", how="left")
        for which in (
            _last_seen & is_event(Event.ANSWERED),
            _last_seen & is_event(Event.ECHOED),
            _in_flight & pl.col("standing"),
        )
    ]
    found = pl.concat(renames(rows["guess"], rows["cell"]) for rows in expected)
    return found.group_by(spelling="guess", cell="label").agg(pl.col("certain").any())


def _compared(history: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Each entry beside its record's `cell`, and whether it `matches` that, under any name."""
    past = history.join(cells.select("row", "key", "cell"), on="key")
    renamed, same = _renames(past, cells), (_spelling == _cell).fill_null(False)
    # A name that has passed to another value no longer shows who wrote it.
    reused = _spelling.is_in(renamed.filter("certain")["spelling"].implode())
    return past.join(renamed, on=["spelling", "cell"], how="left").with_columns(
        matches=same | pl.col("certain").is_not_null(),
        doubtful=(same & reused) | pl.col("certain").eq_missing(False),
        seen_on=pl.when(_last_seen).then("page").max().over("row"),
        spent=is_event(Event.ECHOED) & ~_last_seen,
    )


def _evidence(past: pl.DataFrame) -> pl.DataFrame:
    """What its past says about each row that has one."""
    is_guess, was_ours = is_event(Event.GUESSED), is_event(Event.GUESSED, Event.ECHOED)
    sure = _matches & ~pl.col("doubtful")
    # A file that is loaded twice, or a stale export, brings back a whole night's guesses.
    wholesale = _matches.mean().over("spent", "page", "seen_on") >= 0.5
    returned = (is_guess & ~_landed) | (pl.col("spent") & wholesale)
    loaded = (_landed | _matches).mean().over(is_guess, "page") > 0.5
    past = past.with_columns(
        suspect=(_matches & returned) | (was_ours & pl.col("doubtful")),
        # The rest of its file has arrived, so either the row failed or a person put it back.
        bounced=_in_flight & pl.col("standing") & loaded & ~sure,
    )
    return past.group_by("row").agg(
        was=pl.when(_last_seen).then("event").max(),
        was_label=pl.when(_last_seen).then("label").max(),
        unchanged=(_last_seen & (sure | (_matches & ~was_ours))).any(),
        arrived=pl.when(_in_flight & sure & (pl.col("standing") | (_spelling == _cell)))
        .then("label")
        .max(),
        suspect=pl.col("suspect").any(),
        bounced=pl.col("bounced").any(),
        guessed=is_guess.any(),
        sent_confidence=pl.col("confidence").sort_by("turn").drop_nulls().last(),
    )


def _filled_since(frame: pl.DataFrame, label: str, sent_confidence: pl.Series) -> pl.Series:
    """Whether a row marked as imputed is so by a filled file, which the ledger has no entry for."""
    if suggestions := added_columns(label, frame.columns, "suggested"):
        return frame[suggestions[-1]].is_not_null()
    if confidences := added_columns(label, frame.columns, "confidence"):
        confidence = frame[confidences[-1]].cast(pl.Float64, strict=False)
        as_sent = ((confidence - sent_confidence).abs() <= 0.01).fill_null(False)
        return confidence.is_not_null() & ~as_sent
    return pl.repeat(False, len(frame), eager=True)


@dataclass(frozen=True)
class Verdicts:
    rows: pl.DataFrame
    """The `event` that each row of a table amounts to. It is null for a record with no past."""

    @classmethod
    def of(cls, history: pl.DataFrame, ids: pl.Series, frame: pl.DataFrame, label: str) -> Self:
        cells = pl.DataFrame(
            {
                "id": ids,
                "key": record_keys(ids),
                "label": frame[label],
                "cell": label_keys(frame[label]),
            }
        ).with_row_index("row")
        evidence = _evidence(_compared(history, cells))
        rows = cells.join(evidence, on="row", how="left", maintain_order="left")
        imputed = pl.Series(guesses_in(frame, label))
        filled = imputed & (_filled_since(frame, label, rows["sent_confidence"]) | ~rows["guessed"])
        rules = [
            (pl.col("unchanged").is_null(), None),
            (_cell.is_null(), Event.BLANK),
            (pl.lit(pl.Series(marked(frame, label, RECORDED))), Event.ANSWERED),
            (pl.col("unchanged") & (pl.col("was") == Event.ANSWERED), Event.ANSWERED),
            (pl.col("unchanged") & (pl.col("was") == Event.DISPUTED), Event.DISPUTED),
            (pl.col("unchanged") & pl.col("bounced"), Event.DISPUTED),
            (pl.col("unchanged") | pl.col("arrived").is_not_null(), Event.ECHOED),
            (pl.col("suspect") | filled, Event.DISPUTED),
        ]
        event: pl.Expr = pl.lit(Event.ANSWERED)
        for condition, verdict in reversed(rules):  # So that the first to apply decides.
            event = pl.when(condition).then(pl.lit(verdict)).otherwise(event)
        return cls(rows.with_columns(event=event, imputed=imputed))

    def are(self, *events: Event) -> pl.Series:
        return self.rows.select(is_event(*events).fill_null(False)).to_series()

    @property
    def news(self) -> pl.DataFrame:
        """Entries for what the ledger has not seen before."""
        event, label = pl.col("event"), pl.col("label")
        changed = (event != pl.col("was").fill_null(Event.BLANK)) | (label != pl.col("was_label"))
        # A guess that was renamed before we saw it is entered under both names.
        unseen = self.rows.filter(is_event(Event.ECHOED), changed, pl.col("arrived") != label)
        eligible = event.is_null() & ~pl.col("imputed") & pl.col("id").is_not_null()
        followed = (is_event(Event.ANSWERED).sum() + eligible.cum_sum()).over("cell")
        witnesses = self.rows.filter(eligible, _cell.is_not_null(), followed <= _WITNESSES)
        return pl.concat(
            entries.select("id", "label", "event")
            for entries in (
                unseen.with_columns(label="arrived"),
                self.rows.filter(changed),
                witnesses.with_columns(event=pl.lit(Event.ANSWERED)),
            )
        )

    def applied_to(self, frame: pl.DataFrame, label: str) -> pl.DataFrame:
        """Blanks the guesses, and marks people's labels as theirs whatever the CRM's mark says."""
        sources, answered = added_columns(label, frame.columns, "source"), self.are(Event.ANSWERED)
        return frame.with_columns(
            frame[label].clone().scatter(self.are(Event.ECHOED, Event.DISPUTED).arg_true(), None),
            *(as_text(frame[source]).set(answered, RECORDED) for source in sources),
        )
