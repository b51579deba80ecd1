"""A fit on a server, and the tables that are sent to it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self, Unpack

import httpx
import polars as pl
from pydantic import TypeAdapter

from segfill.client.connection import Connection
from segfill.client.resources import Fit, SpotCheck
from segfill.library.inputs import AnyTable, Frame, Input, input_of
from segfill.library.keywords import ReadKeywords, read_options
from segfill.library.result import FilledFile, Result
from segfill.tables import Format, ReadOptions
from segfill_models import Spec
from segfill_models.base import FillOptions
from segfill_models.kinds import AnySummary
from segfill_models.segment.explanation.schemas import Explanation
from segfill_models.segment.schemas import Evaluation, Totals, TotalsQuery

_ROWS_IN_A_URL = 200


def as_query(reading: ReadOptions) -> dict[str, Any]:
    types = [f"{name}:{type}" for name, type in reading.types.items()]
    return reading.model_dump(exclude_defaults=True) | {"types": types}


def as_frame(reply: httpx.Response) -> pl.DataFrame:
    return pl.read_parquet(reply.content)


def fit_dataset(connection: Connection, dataset_id: str, spec: Spec) -> Fit:
    request = {"dataset_id": dataset_id, "spec": spec.model_dump(mode="json")}
    return connection.wait(connection.create(Fit, "fits", request))


def predict_at(
    connection: Connection, path: str, table: AnyTable, explain: bool, options: Mapping[str, object]
) -> Frame:
    given = input_of(table)
    params = as_query(read_options(options)) | {"format": "parquet", "explain": explain}
    reply = connection.send(
        "POST", f"{path}/predictions", content=given.read_bytes(), params=params
    )
    return given.alike(as_frame(reply))


def spot_check_at(connection: Connection, path: str, rows: int, favour: str | None) -> SpotCheck:
    return connection.create(SpotCheck, f"{path}/spot-checks", {"rows": rows, "favour": favour})


@dataclass(frozen=True, repr=False, eq=False)
class RemoteResult(Result):
    """Each part is fetched when it is first used."""

    fit: Fit
    _connection: Connection

    @classmethod
    def of(
        cls, connection: Connection, fit: Fit, given: Input, options: FillOptions, notes: list[str]
    ) -> Self:
        return cls(given, options, fit.spec, notes, fit, connection)

    @cached_property
    def summary(self) -> AnySummary:
        summaries: TypeAdapter[AnySummary] = TypeAdapter(AnySummary)
        return summaries.validate_json(self._get("summary").content)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self._connection.read(Evaluation, f"{self._path}/evaluation")

    def predict(
        self, table: AnyTable, *, explain: bool = False, **options: Unpack[ReadKeywords]
    ) -> Frame:
        return predict_at(self._connection, self._path, table, explain, options)

    def explain(self, rows: Sequence[int]) -> list[Explanation]:
        path, rows = f"{self._path}/explanations", list(map(int, rows))
        parts = (rows[at : at + _ROWS_IN_A_URL] for at in range(0, len(rows), _ROWS_IN_A_URL))
        return list(chain(*(self._connection.each(Explanation, path, row=part) for part in parts)))

    def spot_check(self, rows: int = 200, favour: str | None = None) -> SpotCheck:
        """Draws blank rows for a person to label. `Client.answer` takes the labels."""
        return spot_check_at(self._connection, self._path, rows, favour)

    def refit(self) -> Self:
        """Fits the dataset again, with the answers that spot checks have had since."""
        fit = fit_dataset(self._connection, self.fit.dataset_id, self.spec)
        is_same_table = fit.dataset_version == self.fit.dataset_version
        given = self._input if is_same_table else Input()
        return self.of(self._connection, fit, given, self._options, self.notes)

    @property
    def _path(self) -> str:
        return f"fits/{self.fit.id}"

    def _get(self, part: str, **params: object) -> httpx.Response:
        return self._connection.send("GET", f"{self._path}/{part}", params=params)

    @cached_property
    def _report(self) -> str:
        return self._get("report").text

    def _filled_file(self, options: FillOptions, format: Format) -> FilledFile:
        reply = self._get("filled", format=format, **options.model_dump())
        notes = json.loads(reply.headers.get("Segfill-Notes", "[]"))
        guarded = int(reply.headers.get("Segfill-Guarded-Cells", 0))
        return FilledFile([reply.content], notes, guarded)

    def _probabilities(self) -> pl.DataFrame:
        return as_frame(self._get("probabilities", format="parquet"))

    def _totals(self, query: TotalsQuery) -> Totals:
        return self._connection.read(Totals, f"{self._path}/totals", **query.model_dump())
