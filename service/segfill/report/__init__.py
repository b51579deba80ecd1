"""A fit's report: one self-contained HTML file, drawn on request.

Users' labels and column names appear only in the HTML, where they are escaped, wrap and find
their fonts. The plots hold marks and numbers alone.
"""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from segfill import display
from segfill.content_policies import REPORT_POLICY
from segfill.report import fiml, segments
from segfill.report.source import Source
from segfill.tables.errors import counted
from segfill_models.base import ModelOnTable

__all__ = ["Source", "render_report"]

_TEMPLATES = Environment(
    loader=PackageLoader("segfill", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    format.__name__: format
    for format in (
        display.percent,
        counted,
        display.listed,
        display.quoted,
        display.fixed,
        display.number,
        display.p_value,
    )
}


def render_report(applied: ModelOnTable, source: Source) -> str:
    model = applied.model
    match model.family:
        case "segment":
            contents = segments.contents(model.on(applied.frame, applied.imputed), source.table)
        case "lifetime":
            contents = fiml.lifetime_contents(model.summary)
        case "normal":
            contents = fiml.normal_contents(model.summary)
        case "table":
            contents = fiml.table_contents(model.summary)
    return _TEMPLATES.get_template(f"report/templates/{model.family}.html").render(
        contents,
        source=source,
        used=model.spec.needed_columns(source.table.reading.names),
        spec=model.spec,
        summary=model.summary,
        policy=REPORT_POLICY,
        version=version("segfill"),
    )
