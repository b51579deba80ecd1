"""Made-up firms whose names tell their industry."""

import numpy as np
import polars as pl

TRADES = {
    "Health care": ["Clinic", "Medical Group", "Pediatrics", "Hospital", "Pharmacy"],
    "Construction": ["Roofing", "Builders", "Concrete", "Plumbing", "Construction"],
    "Restaurants": ["Grill", "Pizzeria", "Bistro", "Diner", "Steakhouse"],
}
SPEC = {"kind": "segment", "segment": "Industry", "truth": "truth"}


def nonsense(rng, rows):
    letters = [rng.choice(list(sounds), (rows, 4)) for sounds in ("bdfgklmnprstvz", "aeiou")]
    return ["".join(word).title() for word in np.stack(letters, axis=-1).reshape(rows, -1)]


def firms(rows=300, seed=0, telling=0.8, trades=TRADES):
    """A share of the names end in a trade, and the rest in `Holdings`. 30% have no label."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(list(trades), rows)
    endings = [rng.choice(trades[t]) if rng.random() < telling else "Holdings" for t in truth]
    names = [f"{stem} {end}" for stem, end in zip(nonsense(rng, rows), endings, strict=True)]
    industry = pl.Series(truth).set(pl.Series(rng.random(rows) < 0.3), None)
    return pl.DataFrame({"Name": names, "Industry": industry, "truth": truth})
