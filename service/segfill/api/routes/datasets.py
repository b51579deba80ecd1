"""Datasets."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic import ConfigDict, Field

from segfill.api.admission import HEAVY
from segfill.api.errors import problems
from segfill.api.paging import Page, PagerDep, SearchDep
from segfill.api.parameters import ContextDep, DatasetId
from segfill.api.resources import Dataset, RequestBody
from segfill.api.uploads import EXAMPLE, Content, ReadQuery, Received, table_body
from segfill.services.data import datasets, erasure
from segfill.services.data.datasets import Incoming
from segfill.services.data.erasure import Erased
from segfill.store import datasets as stored
from segfill.store.schema import Version

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_RECORDS = {"type": "array", "items": {"type": "object"}, "examples": [EXAMPLE.to_dicts()]}
_IDS = {"type": "array", "items": {"type": "string"}}
_CHANGES = {"type": "object", "properties": {"records": _RECORDS, "delete": _IDS}}

IfMatch = Annotated[
    str, Header(description='Apply only if the dataset is still at this version, such as `"3"`.')
]


class KeyedQuery(ReadQuery):
    id_column: str | None = None
    """A column of unique ids. Once named, it is remembered and cannot change."""


class UploadQuery(KeyedQuery):
    name: str | None = Field(default=None, min_length=1, max_length=datasets.LONGEST_NAME)
    """What to call the dataset. A new one is called as its file or its source is."""
    source: str | None = None
    """Pull the table from this configured source, in place of a body, now and at each refit."""


class UpsertQuery(KeyedQuery):
    delete: list[str] = Field(default=[])
    """Ids of rows to delete."""


class Erasure(RequestBody):
    """Records that have been deleted from the dataset, and must leave its past too."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    ids: list[str] = Field(min_length=1, examples=[["001"]])
    id_column: str | None = None
    """Needed only if the dataset has none of its own."""


def _versions_in(if_match: str) -> list[str]:
    tags = [tag.strip().strip('"') for tag in if_match.split(",")]
    return [] if tags in ([""], ["*"]) else tags


def _reply(version: Version, response: Response) -> Dataset:
    response.headers["ETag"] = f'"{version.number}"'
    return Dataset.model_validate(version)


@router.post(
    "",
    status_code=201,
    responses=problems(502, 507),
    openapi_extra=table_body(_RECORDS, required=False),
)
def create_dataset(
    context: ContextDep,
    file: Received,
    body: Content,
    query: Annotated[UploadQuery, Query()],
    response: Response,
) -> Dataset:
    """Upload CSV, xlsx, Parquet, JSON or JSON Lines. `notes` says how it was read."""
    name = query.name or query.source or PureWindowsPath(file.filename or "").name
    version = datasets.create(
        context, Incoming(body, query.source, query.options(), query.id_column, name=name)
    )
    response.headers["Location"] = f"/v1/datasets/{version.dataset_id}"
    return _reply(version, response)


@router.get("")
def list_datasets(context: ContextDep, pager: PagerDep, search: SearchDep) -> Page[Dataset]:
    """The latest version of each dataset, newest dataset first."""
    with context.database.read() as session:
        return pager.page(Dataset, stored.list_latest(session, pager.window, search))


@router.get("/{dataset_id}")
def get_dataset(context: ContextDep, dataset_id: DatasetId, response: Response) -> Dataset:
    """The latest version."""
    with context.database.read() as session:
        return _reply(stored.latest(session, dataset_id), response)


@router.get("/{dataset_id}/versions")
def list_versions(context: ContextDep, dataset_id: DatasetId, pager: PagerDep) -> Page[Dataset]:
    """The versions that are kept, newest first."""
    with context.database.read() as session:
        return pager.page(Dataset, stored.list_versions(session, dataset_id, pager.window))


@router.delete("/{dataset_id}/versions", status_code=204)
def delete_old_versions(
    context: ContextDep,
    dataset_id: DatasetId,
    keep: Annotated[int, Query(ge=1, lt=2**31, description="How many of the newest to keep.")] = 1,
) -> None:
    """Delete the superseded versions, but for those that a fit uses."""
    datasets.delete_old_versions(context, dataset_id, keep)


@router.put(
    "/{dataset_id}",
    responses=problems(412, 502, 507),
    openapi_extra=table_body(_RECORDS, required=False),
)
def replace_dataset(
    context: ContextDep,
    dataset_id: DatasetId,
    body: Content,
    query: Annotated[UploadQuery, Query()],
    response: Response,
    if_match: IfMatch = "*",
) -> Dataset:
    """Make a new version from a whole table. Known columns are read as before.

    A table that equals the latest version makes no new one.
    """
    incoming = Incoming(
        body, query.source, query.options(), query.id_column, _versions_in(if_match), query.name
    )
    return _reply(datasets.replace(context, dataset_id, incoming), response)


@router.patch(
    "/{dataset_id}",
    responses=problems(412, 507),
    openapi_extra=table_body({"anyOf": [_RECORDS, _CHANGES]}, required=False),
)
def upsert_records(
    context: ContextDep,
    dataset_id: DatasetId,
    body: Content,
    query: Annotated[UpsertQuery, Query()],
    response: Response,
    if_match: IfMatch = "*",
) -> Dataset:
    """Make a new version by updating, adding and deleting rows by id.

    A column that a record leaves out keeps its value. A null or an empty cell clears it.
    `LABEL_source: recorded` says that a person has checked the label.
    """
    incoming = Incoming(body, None, query.options(), query.id_column, _versions_in(if_match))
    return _reply(datasets.upsert(context, dataset_id, incoming, query.delete), response)


@router.post("/{dataset_id}/erasures", dependencies=[HEAVY])
def erase_records(context: ContextDep, dataset_id: DatasetId, request: Erasure) -> Erased:
    """Delete every older version and fit that holds these records, and their rows in write-backs.

    Refused while the latest version, or a model's current fit, holds one.
    """
    return erasure.erase(context, dataset_id, request.ids, request.id_column)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(context: ContextDep, dataset_id: DatasetId) -> None:
    """Delete every version, and the fits made from them. Refused while a model depends on it."""
    datasets.delete(context, dataset_id)
