"""A dataset and a spec under a stable name on a server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict, Unpack
from urllib.parse import quote

import httpx
import polars as pl

from segfill.client.connection import Connection, once
from segfill.client.remote import as_frame, predict_at, spot_check_at
from segfill.client.resources import Fit, ModelState, SpotCheck, WriteBack
from segfill.library.inputs import AnyTable, Frame
from segfill.library.keywords import GapKeywords, ReadKeywords, TotalsKeywords, fill_options
from segfill.tables.totals import totals_table
from segfill_models.segment.schemas import Totals


class WriteBackKeywords(TypedDict, total=False):
    """The body of `POST /v1/models/{name}/write-backs`."""

    min_precision: float
    max_rows: int
    dry_run: bool
    resend: bool
    include: Sequence[str]
    id_field: str
    label_field: str


@dataclass(frozen=True)
class UpdateFile:
    """A write-back's rows, for a CRM's bulk update."""

    id: int | None
    """By which it is fetched again or undone. Null if the server did not keep it."""
    csv: bytes = field(repr=False)

    @classmethod
    def of(cls, reply: httpx.Response) -> "UpdateFile":
        number = reply.headers.get("Content-Location", "").rpartition("/")[2]
        return cls(int(number) if number else None, reply.content)

    @property
    def table(self) -> pl.DataFrame:
        return pl.read_csv(self.csv, infer_schema=False)


@dataclass(frozen=True)
class NamedModel:
    """Its answers come from the current fit, and are about the dataset's latest version."""

    name: str
    _connection: Connection = field(repr=False)

    @property
    def path(self) -> str:
        return f"models/{quote(self.name, safe='')}"

    def state(self) -> ModelState:
        return self._connection.read(ModelState, self.path)

    def refit(self) -> Fit:
        """Waits for the fit. Its `review` says whether it became current."""
        return self._connection.wait(self._connection.create(Fit, f"{self.path}/refits"))

    def refits(self) -> Iterator[Fit]:
        return self._connection.each(Fit, f"{self.path}/refits")

    def promote(self, fit_id: str, *, pinned: bool = False) -> ModelState:
        choice = {"fit_id": fit_id, "pinned": pinned}
        return self._connection.ask(ModelState, "PUT", f"{self.path}/current", json=choice)

    def predict(
        self, table: AnyTable, *, explain: bool = False, **options: Unpack[ReadKeywords]
    ) -> Frame:
        return predict_at(self._connection, self.path, table, explain, options)

    def filled(self, **options: Unpack[GapKeywords]) -> pl.DataFrame:
        params = fill_options(options, self.state().spec).model_dump() | {"format": "parquet"}
        return as_frame(self._connection.send("GET", f"{self.path}/filled", params=params))

    def totals(self, column: str | None = None, **options: Unpack[TotalsKeywords]) -> pl.DataFrame:
        totals = self._connection.read(Totals, f"{self.path}/totals", column=column, **options)
        return totals_table(totals, str(self.state().spec.label_column))

    def spot_check(self, rows: int = 200, favour: str | None = None) -> SpotCheck:
        return spot_check_at(self._connection, self.path, rows, favour)

    def write_back(self, **options: Unpack[WriteBackKeywords]) -> UpdateFile:
        """The server remembers these guesses, so that they never come back as labels."""
        path = f"{self.path}/write-backs"
        return UpdateFile.of(self._connection.send("POST", path, json=options, headers=once()))

    def write_backs(self) -> Iterator[WriteBack]:
        return self._connection.each(WriteBack, f"{self.path}/write-backs")

    def update_file(self, write_back: int) -> UpdateFile:
        """An earlier write-back's file again."""
        return UpdateFile.of(self._connection.send("GET", f"{self.path}/write-backs/{write_back}"))

    def undo(self, write_back: int) -> UpdateFile:
        """A write-back that puts back what an earlier one replaced."""
        path = f"{self.path}/write-backs/{write_back}/undo"
        return UpdateFile.of(self._connection.send("POST", path, headers=once()))

    def delete(self) -> None:
        self._connection.send("DELETE", self.path, repeatable=False)
