"""The pages of the ledger: write-backs, and what else has become known about their records."""

import io

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from segfill.errors import NotFoundError
from segfill.store.database import lock
from segfill.store.paging import Window, page
from segfill.store.schema import LedgerPage, NamedModel, PageKind

_PAGES = sa.select(LedgerPage).options(undefer(LedgerPage.entries)).order_by(LedgerPage.id)


def write(ledger_page: LedgerPage, entries: pl.DataFrame) -> LedgerPage:
    entries.write_parquet(file := io.BytesIO())
    ledger_page.entries = file.getvalue()
    return ledger_page


def read(ledger_page: LedgerPage) -> pl.DataFrame:
    return pl.read_parquet(ledger_page.entries)


def _lock(session: Session, dataset_id: str | None) -> None:
    """Makes a dataset's pages commit in the order of their ids."""
    lock(session, f"ledger {dataset_id}")


def add(session: Session, ledger_page: LedgerPage) -> None:
    _lock(session, ledger_page.dataset_id)
    session.add(ledger_page)
    session.flush()


def add_unless_overtaken(session: Session, ledger_page: LedgerPage, last_read: int) -> bool:
    """Adds a page, unless another about its column has come since the ledger was read."""
    _lock(session, ledger_page.dataset_id)
    later = sa.select(LedgerPage.id).where(LedgerPage.id > last_read)
    same = later.filter_by(dataset_id=ledger_page.dataset_id, label_column=ledger_page.label_column)
    if session.scalar(same.limit(1)):
        return False
    add(session, ledger_page)
    return True


def concerning(
    session: Session, dataset_id: str, model_name: str | None = None, up_to: int | None = None
) -> list[LedgerPage]:
    """Those of this dataset, of its models and of this model, oldest first."""
    bound = sa.select(NamedModel.name).filter_by(dataset_id=dataset_id)
    related = (LedgerPage.dataset_id == dataset_id) | LedgerPage.model_name.in_(bound)
    if model_name is not None:
        related |= LedgerPage.model_name == model_name
    query = _PAGES.where(related)
    return list(session.scalars(query if up_to is None else query.where(LedgerPage.id <= up_to)))


def orphans(session: Session) -> list[LedgerPage]:
    """Those whose model and dataset have both been deleted, oldest first."""
    return list(session.scalars(_PAGES.filter_by(model_name=None, dataset_id=None)))


def take_along(session: Session, model: NamedModel) -> None:
    """Gives a model that is about to leave its dataset the pages that belong to no model."""
    query = sa.update(LedgerPage).filter_by(dataset_id=model.dataset_id, model_name=None)
    session.execute(query.values(model_name=model.name))


def leave_behind(session: Session, model: NamedModel) -> None:
    """Gives the pages of a model that is about to be deleted to its present dataset."""
    query = sa.update(LedgerPage).filter_by(model_name=model.name)
    session.execute(query.values(dataset_id=model.dataset_id))


def write_back(session: Session, model_name: str, page_id: int) -> LedgerPage:
    query = _PAGES.filter_by(kind=PageKind.WRITE_BACK, model_name=model_name, id=page_id)
    found = session.scalar(query)
    if found is None:
        raise NotFoundError("write-back", page_id)
    return found


def list_write_backs(
    session: Session, model_name: str, window: Window
) -> tuple[list[LedgerPage], str | None]:
    query = sa.select(LedgerPage).filter_by(kind=PageKind.WRITE_BACK, model_name=model_name)
    return page(session, query, LedgerPage.id, window)


def delete(session: Session, *ledger_pages: LedgerPage) -> None:
    ids = [ledger_page.id for ledger_page in ledger_pages]
    session.execute(sa.delete(LedgerPage).where(LedgerPage.id.in_(ids)))
