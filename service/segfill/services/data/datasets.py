"""Creating, replacing, upserting and deleting datasets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from segfill.errors import ConflictError, InvalidError, StaleVersionError
from segfill.services.context import Context
from segfill.services.data.frames import keep_table, load_table
from segfill.services.data.inheritance import seal_orphans
from segfill.services.data.ledgers import confirmations
from segfill.services.data.upserts import Delta, merge, unique_ids
from segfill.store import datasets, ledger, models
from segfill.store.datasets import PackedTable
from segfill.store.schema import Dataset, LedgerPage, Version
from segfill.tables import Origin, Reading, ReadOptions, Table, read_table
from segfill_models.columns.spelling import fold, nearest_hint

LONGEST_NAME = 255


@dataclass(frozen=True)
class Incoming:
    """A table on its way in: a file, and the name of the source that gave it, if one did."""

    body: bytes = b""
    source: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    id_column: str | None = None
    if_match: Sequence[str] = ()
    """The versions that the change may apply to. Empty means any."""
    name: str | None = None

    @property
    def printable_name(self) -> str | None:
        words = "".join(c if c.isprintable() else " " for c in self.name or "").split()
        return " ".join(words)[:LONGEST_NAME] or None


@dataclass(frozen=True)
class _Revision:
    table: Table
    notes: list[str]
    confirmed: Sequence[LedgerPage] = ()


def _id_column(asked: str | None, fixed: str | None, reading: Reading) -> str | None:
    if asked is None or (fixed is not None and fold(asked) == fold(fixed)):
        return fixed
    if fixed is not None:
        raise InvalidError(f"This dataset's id column is {fixed!r}, and it cannot change.")
    if (column := reading.find(asked)) is None:
        raise InvalidError(f"There is no column {asked!r}.{nearest_hint(asked, reading.names)}")
    return column.name


def create(context: Context, incoming: Incoming) -> Version:
    table, notes = read_table(incoming.body, incoming.options, context.settings.limits)
    if id_column := _id_column(incoming.id_column, None, table.reading):
        unique_ids(table, id_column)
    packed = PackedTable.of(table, notes, incoming.body)
    with context.database.write() as session:
        dataset = Dataset(
            name=incoming.printable_name, latest=0, id_column=id_column, source=incoming.source
        )
        version = datasets.add_version(session, dataset, packed)
    keep_table(context, version, table)
    return version


def _revise(
    context: Context,
    dataset_id: str,
    incoming: Incoming,
    revised: Callable[[Table, str | None], _Revision],
) -> Version:
    """Works without a lock, and starts again if another change got in first, so none is lost."""
    while True:
        with context.database.read() as session:
            base = datasets.latest(session, dataset_id)
        if incoming.if_match and str(base.number) not in incoming.if_match:
            raise StaleVersionError(f"The dataset has changed; it is at version {base.number}.")
        before, fixed = load_table(context, base), base.dataset.id_column
        revision = revised(before, fixed)
        table = revision.table
        if id_column := _id_column(incoming.id_column, fixed, table.reading):
            unique_ids(table, id_column)
        unchanged = table.reading == before.reading and table.cells.equals(before.cells)
        # A workbook may have changed outside its table, and is handed back whole.
        unchanged &= table.origin.placement in (None, Origin.model_validate(base.origin).placement)
        if base.dataset.source and not (incoming.source or unchanged):
            raise ConflictError(
                f"This dataset is pulled from source {base.dataset.source!r}, so the next refit "
                "would undo the change. Make it in the source."
            )
        packed = None if unchanged else PackedTable.of(table, revision.notes, incoming.body)
        with context.database.write() as session:
            dataset = datasets.locked(session, dataset_id)
            if (dataset.latest, dataset.id_column) != (base.number, fixed):
                continue
            dataset.id_column, dataset.source = id_column, incoming.source or dataset.source
            dataset.name = incoming.printable_name or dataset.name
            for page in revision.confirmed:
                ledger.add(session, page)
            if packed is None:
                return datasets.latest(session, dataset_id)
            version = datasets.add_version(session, dataset, packed)
        keep_table(context, version, table)
        return version


def replace(context: Context, dataset_id: str, incoming: Incoming) -> Version:
    def replaced(before: Table, _fixed: str | None) -> _Revision:
        limits = context.settings.limits
        return _Revision(*read_table(incoming.body, incoming.options, limits, before.reading))

    return _revise(context, dataset_id, incoming, replaced)


def upsert(context: Context, dataset_id: str, incoming: Incoming, deleted: list[str]) -> Version:
    limits = context.settings.limits

    def merged(before: Table, fixed: str | None) -> _Revision:
        id_column = _id_column(incoming.id_column, fixed, before.reading)
        if id_column is None:
            raise InvalidError("Name the column of ids, as in `?id_column=Id`. It is remembered.")
        delta = Delta.read(incoming.body, deleted, incoming.options, limits, before.reading)
        table = merge(before, delta, id_column)
        limits.check_shape(rows=len(table.cells))
        confirmed = confirmations(dataset_id, id_column, table, delta.table) if delta.table else []
        return _Revision(table, delta.notes, confirmed)

    return _revise(context, dataset_id, incoming, merged)


def delete(context: Context, dataset_id: str) -> None:
    """Deletes every version, and every fit made from one."""
    with context.database.erase() as session:
        datasets.locked(session, dataset_id)
        if names := models.depending_on(session, dataset_id):
            raise ConflictError(f"Model {names[0]!r} depends on this dataset. Delete it first.")
        datasets.delete(session, dataset_id)
        seal_orphans(session)


def delete_old_versions(context: Context, dataset_id: str, keep: int) -> None:
    with context.database.erase() as session:
        latest = datasets.locked(session, dataset_id).latest
        datasets.delete_unused_versions(session, dataset_id, up_to=latest - keep)
