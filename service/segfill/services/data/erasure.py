"""Removes every trace of some records from a dataset's past."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy.orm import Session

from segfill.errors import ConflictError, InvalidError
from segfill.services.context import Context
from segfill.services.data.frames import text_column
from segfill.store import datasets, fits, models, spot_checks
from segfill.store import ledger as stored_ledger
from segfill.store.schema import PageKind, Version
from segfill.tables import Table
from segfill_models.columns.ledger import Ledger
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.spelling import find_column, fold
from segfill_models.columns.values import as_text
from segfill_models.records import Record


class Erased(Record):
    """What held the records."""

    versions: list[int]
    """These are deleted."""
    fits: list[str]
    """These are deleted."""
    write_backs: list[int]
    """These have lost the records' rows."""


def _among(ids: pl.Series, keys: pl.Series) -> pl.Series:
    return record_keys(ids).is_in(keys.implode()).fill_null(False)


def _may_hold(session: Session, version: Version, id_column: str, keys: pl.Series) -> bool:
    if id_column not in version.column_names:
        return True
    table = datasets.load_version(session, version, [id_column])
    return _among(text_column(table, id_column), keys).any()


def _own_reading(table: Table) -> dict[str, object]:
    """A reading quotes values of the versions before it. This one quotes only the table's own."""
    columns = []
    for column in table.reading.columns:
        if column.levels or column.strays:
            own = set(map(fold, as_text(table.cells[column.name]).drop_nulls().unique()))
            column = column.changed(
                levels=[level for level in column.levels if fold(level) in own],
                strays=[stray for stray in column.strays if fold(stray) in own],
            )
        columns.append(column)
    return table.reading.changed(columns=columns).model_dump(mode="json")


def _erase_from_ledger(session: Session, dataset_id: str, keys: pl.Series) -> list[int]:
    write_backs = []
    for page in stored_ledger.concerning(session, dataset_id):
        entries = stored_ledger.read(page)
        if (held := _among(entries["id"], keys)).any():
            stored_ledger.write(page, entries.filter(~held))
            sent = Ledger.of([(page.id, entries.filter(held))]).handouts
            if page.kind == PageKind.WRITE_BACK and len(sent):
                page.rows -= len(sent)
                write_backs.append(page.id)
    return write_backs


def _erase_from_spot_checks(session: Session, dataset_id: str, keys: pl.Series) -> None:
    """The rows keep their places in the draw, as rows that are gone."""
    for check in spot_checks.of_dataset(session, dataset_id):
        order = spot_checks.order_of(check)
        held = _among(order["key"], keys)
        places = set(held.arg_true())
        check.items = [item for item in check.items if item["position"] not in places]
        for answer in check.answers:
            answer.label = None if answer.position in places else answer.label
        spot_checks.add(session, check, order.with_columns(order["key"].set(held, None)))


def erase(context: Context, dataset_id: str, ids: Sequence[str], id_column: str | None) -> Erased:
    keys = record_keys(pl.Series(ids, dtype=pl.String).str.strip_chars())
    with context.database.read() as session:
        latest = datasets.latest(session, dataset_id)
        if (id_column := id_column or latest.dataset.id_column) is None:
            raise InvalidError("The dataset has no id column yet. Name it in `id_column`.")
        id_column = find_column(id_column, latest.column_names, "id_column")
        versions = datasets.all_versions(session, dataset_id)
        doomed = [v.number for v in versions if _may_hold(session, v, id_column, keys)]
        if versions[-1].number in doomed:
            raise ConflictError("The latest version still holds such a record. Delete it first.")
        readings = {
            version.number: _own_reading(datasets.load_version(session, version))
            for version in versions
            if doomed and version.number > doomed[0] and version.number not in doomed
        }
    with context.database.erase() as session:
        datasets.locked(session, dataset_id)
        fit_ids = datasets.fits_of(session, dataset_id, doomed)
        if names := [name for fit in fit_ids for name in models.answering_with(session, fit)]:
            raise ConflictError(
                f"The current fit of model {names[0]!r} was made with such a record. "
                f"POST /v1/models/{names[0]}/refits first."
            )
        fits.delete(session, *fit_ids)
        datasets.delete_versions(session, dataset_id, doomed)
        for version in datasets.all_versions(session, dataset_id):
            version.reading = readings.get(version.number, version.reading)
        datasets.forget_workbooks(session, dataset_id)  # Any sheet could hold the records.
        _erase_from_spot_checks(session, dataset_id, keys)
        write_backs = _erase_from_ledger(session, dataset_id, keys)
    return Erased(versions=doomed, fits=fit_ids, write_backs=write_backs)
