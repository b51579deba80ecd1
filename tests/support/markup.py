"""Made-up tables whose labels would do harm if they were ever taken for markup."""

import numpy as np
import polars as pl

LABELS = ["<img src=x onerror=alert(1)>", "中小企業", "$5 to $10"]
COLUMN = "<b>Tier</b>"


def deals(labels=LABELS, rows=400):
    """Every fourth label is blank, and the amount tells most of them."""
    rng = np.random.default_rng(0)
    codes, seats = rng.integers(len(labels), size=rows), rng.integers(1, 30, size=rows)
    return pl.DataFrame(
        {
            "Zip": [f"{row:05}" for row in range(rows)],
            "Seats": seats,
            "Amount": (100 * codes + seats + rng.normal(0, 30, rows)).round(2),
            COLUMN: [labels[code] if row % 4 else None for row, code in enumerate(codes)],
        }
    )
