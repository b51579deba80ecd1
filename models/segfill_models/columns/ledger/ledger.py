"""A ledger's entries, and where they leave each record."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from segfill_models.columns.ledger.entries import ENTRY, IS_HANDOUT, Event, is_event
from segfill_models.columns.ledger.verdicts import Verdicts
from segfill_models.columns.provenance import label_keys, renames
from segfill_models.columns.record_ids import record_keys

_FEWEST_ECHOES = 5

_turn = pl.col("turn")


def _last_turn(condition: pl.Expr, *per: str) -> pl.Expr:
    return pl.when(condition).then(_turn).max().over("key", *per).fill_null(-1)


@dataclass(frozen=True)
class Ledger:
    entries: pl.DataFrame
    """Oldest first, each with the `page` that it was written on."""

    @classmethod
    def of(cls, pages: Iterable[tuple[int, pl.DataFrame]]) -> Self:
        numbered = [entries.with_columns(page=pl.lit(page, pl.Int64)) for page, entries in pages]
        empty = ENTRY.to_frame().with_columns(page=pl.lit(0, pl.Int64))
        entries = pl.concat([empty, *numbered], how="diagonal")
        # 0.1.0 stored guesses and nothing else.
        return cls(entries.with_columns(pl.col("event").fill_null(Event.GUESSED)))

    def including(self, news: pl.DataFrame) -> Self:
        return type(self)(pl.concat([self.entries, news], how="diagonal"))

    @property
    def handouts(self) -> pl.DataFrame:
        return self.entries.filter(IS_HANDOUT)

    def changed_since(self, page: int) -> pl.Series:
        """The keys of the records that a person or a file has changed after a page."""
        later = (pl.col("page") > page).fill_null(True)
        return record_keys(self.entries.filter(later, ~is_event(Event.ECHOED, Event.BLANK))["id"])

    @cached_property
    def _history(self) -> pl.DataFrame:
        """The entries, each in its `turn`.

        A guess has `landed` once it has been seen. It is `in_flight` until it or a later one has,
        or a person has answered.
        """
        entries, is_guess = self.entries, is_event(Event.GUESSED)
        settled = _last_turn(pl.col("landed") | is_event(Event.ANSWERED))
        return (
            entries.with_columns(
                key=record_keys(entries["id"]),
                spelling=label_keys(entries["label"]),
                turn=pl.int_range(pl.len()),
            )
            .with_columns(
                landed=is_guess & (_turn < _last_turn(~IS_HANDOUT, "spelling")),
                last_seen=_turn == _last_turn(~IS_HANDOUT),
                standing=_turn == _last_turn(IS_HANDOUT | is_event(Event.ECHOED)),
            )
            .with_columns(in_flight=is_guess & (_turn > settled))
        )

    @cached_property
    def standing(self) -> pl.DataFrame:
        """For each `key`, what the CRM holds from us once every file has been loaded."""
        return (
            self._history.with_columns(pl.col("confidence").forward_fill().over("key"))
            .filter("standing")
            .select("key", "label", "event", "confidence")
        )

    def judge(self, ids: pl.Series, labels: pl.Series, marks: pl.DataFrame) -> Verdicts:
        """Whose each label is. `labels` is null where blank; `marks` has the added columns."""
        return Verdicts.of(self._history, ids, pl.DataFrame([labels, *marks]), labels.name)

    def is_echoed_by(self, ids: pl.Series, labels: pl.Series, *, verbatim: bool) -> bool:
        """Whether a table holds our guesses far more often than chance would have it."""
        sent = self.standing.filter(is_event(Event.GUESSED, Event.ECHOED))
        rows = pl.DataFrame({"key": record_keys(ids), "label": label_keys(labels)}).join(
            sent.select("key", guess=label_keys(sent["label"])), on="key", how="left"
        )
        echoes = (rows["guess"] == rows["label"]).sum()
        if not verbatim:
            renamed = renames(rows["guess"], rows["label"]).filter("certain")
            echoes += len(rows.join(renamed, on=["guess", "label"]))
        chance = rows["label"].drop_nulls().unique_counts().to_numpy().max(initial=0) / len(rows)
        return bool(echoes > max(rows["guess"].count() * (1 + chance) / 2, _FEWEST_ECHOES))
