"""From Matplotlib's axes to inline SVG."""

import io
import threading
from collections.abc import Callable
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From Okabe and Ito's palette. Marks that must be told apart also differ in shape.
BLUE, ORANGE, GREY, FAINT = "#0072b2", "#d55e00", "#66707c", "#e3e7ec"

_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "segfill",
    "font.size": 11,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.fontsize": 10,
}
_INCHES = 4.6, 3.5
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_ONE_AT_A_TIME = threading.Lock()  # Matplotlib's settings are global.


def plot(draw: Callable[[Axes], None]) -> Markup:
    """A whole plot, with its axes, which keeps its proportions."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE):
        figure = Figure(_INCHES, layout="constrained")
        draw(figure.add_subplot())
        document = io.StringIO()
        figure.savefig(document, format="svg", transparent=True, metadata=_NO_METADATA)
    text = document.getvalue()
    return Markup(text[text.index("<svg") :])
