"""A ledger outlives its dataset and the names of its columns, since its guesses stay in the CRM."""

import hashlib

import polars as pl
from sqlalchemy.orm import Session

from segfill.services.context import Context
from segfill.services.data.frames import FitInput, load_table
from segfill.services.data.ledgers import Columns, by_columns
from segfill.store import ledger as stored
from segfill.store.schema import LedgerPage, PageKind
from segfill_models import Spec
from segfill_models.columns.ledger import ENTRY, Ledger
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.spelling import fold


def _digests(ids: pl.Series) -> pl.Series:
    keys = record_keys(ids)
    digests = [key and hashlib.blake2b(key.encode(), digest_size=12).hexdigest() for key in keys]
    return pl.Series("id", digests, pl.String)


def seal_orphans(session: Session) -> None:
    """Keeps what a deleted dataset's ledgers knew, with a digest for each id and no reasons."""
    pages = [page for page in stored.orphans(session) if page.kind != PageKind.SEALED]
    for columns, ledger in by_columns(pages).items():
        entries = (
            ledger.entries.select(*ENTRY)
            .drop("reason")
            .with_columns(_digests(ledger.entries["id"]))
        )
        stored.add(session, columns.page(PageKind.SEALED, None, entries))
    stored.delete(session, *pages)


def _unsealed(page: LedgerPage, ids: pl.DataFrame) -> Ledger:
    entries = stored.read(page).join(ids, on="id", maintain_order="left")
    return Ledger.of([(page.id, entries.with_columns(id="plain").drop("plain"))])


def _inherit(context: Context, given: FitInput) -> bool:
    """Gives a label column that has no ledger any other whose guesses it holds; says if it did."""
    columns, ledgers = Columns.of(given.spec), given.ledgers
    if columns is None or columns in ledgers.all:
        return False
    with context.database.read() as session:
        sealed = stored.orphans(session)
    stranded = [old for old in ledgers.all if not set(old) <= set(ledgers.names)]
    if not sealed and not stranded:
        return False
    ids, labels = columns.cells(load_table(context, given.version, list(columns)), given.spec)

    def is_echoed(ledger: Ledger, label: str) -> bool:
        # Another column's values may follow from our guesses without being them.
        return ledger.is_echoed_by(ids, labels, verbatim=fold(label) != fold(columns.label))

    digests = pl.DataFrame({"id": _digests(ids), "plain": ids})
    opened = {page: _unsealed(page, digests) for page in sealed}
    opened = {page: each for page, each in opened.items() if is_echoed(each, page.label_column)}
    found = [ledgers[old] for old in stranded if is_echoed(ledgers[old], old.label)]
    if found := [*opened.values(), *found]:
        entries = pl.concat(ledger.entries.select(*ENTRY) for ledger in found)
        with context.database.write() as session:
            stored.add(session, columns.page(PageKind.INHERITED, given.version.dataset_id, entries))
            stored.delete(session, *opened)
    return bool(found)


def input_to_fit(
    context: Context, dataset_id: str, spec: Spec, model_name: str | None = None
) -> FitInput:
    """The latest version, checked, with any ledger that it turns out to inherit."""
    given = FitInput.latest(context, dataset_id, spec, model_name)
    if _inherit(context, given):
        given = FitInput.latest(context, dataset_id, spec, model_name)
    given.check(context)
    return given
