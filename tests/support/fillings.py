"""A filling with no model behind it."""

import numpy as np
import polars as pl

from segfill.tables import CsvOptions, read_table, write_filled
from segfill_models.base import Filling


def filled_file(content, format, guess="Large", **csv):
    """The file with one guess for every gap in `Tier`, and the `Output` that it came from."""
    table, _ = read_table(content)
    gaps = table.frame(as_text=["Tier"])["Tier"].is_null()
    added = pl.DataFrame(
        {
            "Tier_confidence": [0.875 if gap else None for gap in gaps],
            "Tier_source": ["imputed" if gap else "recorded" for gap in gaps],
        },
        {"Tier_confidence": pl.Float64, "Tier_source": pl.String},
    )
    labels = pl.Series([guess] * gaps.sum(), dtype=pl.String)
    filling = Filling(added, {"Tier": (np.flatnonzero(gaps), labels)})
    output = write_filled(content, table, filling, format, CsvOptions(**csv))
    return b"".join(output), output
