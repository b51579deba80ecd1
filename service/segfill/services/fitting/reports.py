"""A stored fit's HTML report."""

from datetime import UTC

from segfill.services.data.frames import load_table
from segfill.services.fitting.results import FitOnTable
from segfill.store import fits


def render(applied: FitOnTable) -> str:
    from segfill.report import Source, render_report  # Its plotting library is slow to load.

    context, version = applied.context, applied.given.version
    with context.database.read() as session:
        fit = fits.get(session, applied.loaded.fit_id)
    fitted_at = (fit.finished_at or fit.created_at).astimezone(UTC)
    table = load_table(context, version)
    source = Source(table, fitted_at, applied.dataset_name, version.notes, fit.id)
    return render_report(applied.applied, source)
