"""The way in to a server."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote

import httpx

from segfill.client.connection import Connection, ServerError
from segfill.client.named_model import NamedModel
from segfill.client.remote import RemoteResult, as_query, fit_dataset
from segfill.client.resources import Dataset, Fit, ModelState, SpotCheck, SpotCheckProgress
from segfill.library.inputs import AnyTable, Input, input_of
from segfill.library.keywords import (
    AnySpec,
    FillKeywords,
    FitKeywords,
    GapKeywords,
    Job,
    ReadKeywords,
    fill_options,
    read_options,
)
from segfill_models import parse_spec
from segfill_models.base import Progress

_TIMEOUT = httpx.Timeout(900, connect=10)  # A source alone may take ten minutes.


class SearchKeywords(TypedDict, total=False):
    """Narrows a list to names that hold `name`, and by when each item was made."""

    name: str
    since: date | str
    before: date | str


def _path(collection: str, id: str) -> str:
    return f"{collection}/{quote(id, safe='')}"


class Client:
    """A segfill server. Refusals and failed fits raise `ServerError`; silence, `ConnectionError`.

    A request that the server puts off, or whose answer is lost, is sent up to `retries` more times
    if that is safe. `http` goes to `httpx.Client`, for such settings as `verify` and `proxy`.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        retries: int = 8,
        progress: Progress | None = None,
        **http: Any,
    ) -> None:
        http.setdefault("timeout", _TIMEOUT)
        session = httpx.Client(base_url=f"{url.rstrip('/')}/v1/", **http)
        if key:
            session.headers["Authorization"] = f"Bearer {key.strip()}"
        self._connection = Connection(session, retries, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def fill(self, table: AnyTable, column: str, **options: Unpack[FillKeywords]) -> RemoteResult:
        """As `segfill.fill`. The table stays on the server until its dataset is deleted."""
        return self._run(table, Job.to_fill(column, options))

    def fit(self, table: AnyTable, spec: AnySpec, **options: Unpack[FitKeywords]) -> RemoteResult:
        """As `segfill.fit`."""
        return self._run(table, Job.to_fit(spec, options))

    def result(self, fit_id: str, **options: Unpack[GapKeywords]) -> RemoteResult:
        """An earlier fit, once it has finished. Its frames are Polars frames."""
        fit = self._connection.wait(self._connection.read(Fit, _path("fits", fit_id)))
        return RemoteResult.of(self._connection, fit, Input(), fill_options(options, fit.spec), [])

    def fits(self, **search: Unpack[SearchKeywords]) -> Iterator[Fit]:
        """Newest first."""
        return self._connection.each(Fit, "fits", **search)

    def cancel(self, fit_id: str) -> None:
        self._connection.send("POST", f"{_path('fits', fit_id)}/cancel")

    def upload(
        self,
        table: AnyTable,
        *,
        name: str | None = None,
        id_column: str | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Dataset:
        given = input_of(table)
        name = name or given.name
        return self._store("POST", "datasets", given, options, name=name, id_column=id_column)

    def replace(self, dataset_id: str, table: AnyTable, **options: Unpack[ReadKeywords]) -> Dataset:
        """Makes a new version from a whole table."""
        return self._store("PUT", _path("datasets", dataset_id), input_of(table), options)

    def upsert(
        self,
        dataset_id: str,
        table: AnyTable,
        *,
        delete: Sequence[str] = (),
        **options: Unpack[ReadKeywords],
    ) -> Dataset:
        """Makes a new version by updating, adding and deleting rows by id."""
        path = _path("datasets", dataset_id)
        return self._store("PATCH", path, input_of(table), options, delete=delete)

    def datasets(self, **search: Unpack[SearchKeywords]) -> Iterator[Dataset]:
        """Newest first."""
        return self._connection.each(Dataset, "datasets", **search)

    def delete_dataset(self, dataset_id: str) -> None:
        """Deletes its versions and their fits."""
        self._connection.send("DELETE", _path("datasets", dataset_id), repeatable=False)

    def define(self, name: str, dataset_id: str, spec: AnySpec, **definition: object) -> NamedModel:
        """Names a dataset and a spec. `definition` may have `schedule`, `keep` and `webhook`."""
        model, parsed = self.model(name), parse_spec(spec).model_dump(mode="json")
        definition |= {"dataset_id": dataset_id, "spec": parsed}
        self._connection.send("PUT", model.path, json=definition)
        return model

    def model(self, name: str) -> NamedModel:
        return NamedModel(name, self._connection)

    def models(self) -> Iterator[ModelState]:
        return self._connection.each(ModelState, "models")

    def spot_check(self, check_id: str) -> SpotCheck:
        """An earlier spot check, with its answers so far."""
        return self._connection.read(SpotCheck, _path("spot-checks", check_id))

    def answer(self, check_id: str, labels: Mapping[int, str | None]) -> SpotCheckProgress:
        """Stores the labels of a spot check's rows. `None` means "cannot tell"."""
        answers = [{"row": int(row), "label": label} for row, label in labels.items()]
        path = f"{_path('spot-checks', check_id)}/answers"
        return self._connection.ask(SpotCheckProgress, "POST", path, json={"answers": answers})

    def _store(
        self, method: str, path: str, given: Input, options: Mapping[str, object], **params: object
    ) -> Dataset:
        return self._connection.ask(
            Dataset,
            method,
            path,
            repeatable=method != "POST",
            content=given.read_bytes(),
            params=as_query(read_options(options)) | params,
        )

    def _run(self, table: AnyTable, job: Job) -> RemoteResult:
        given = input_of(table)
        dataset = self._store("POST", "datasets", given, job.reading.model_dump(), name=given.name)
        try:
            fit = fit_dataset(self._connection, dataset.id, job.spec)
        except ServerError:
            with contextlib.suppress(ServerError):  # The caller never learns its id.
                self.delete_dataset(dataset.id)
            raise
        return RemoteResult.of(self._connection, fit, given, job.filling, dataset.notes)
