"""When two ids name the same record."""

import numpy as np
import polars as pl

_SHORT = 15
_CHECK_LETTERS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ012345", np.uint8)


def record_keys(ids: pl.Series) -> pl.Series:
    """The ids, with Salesforce's 18-character form cut to the 15 characters that it stands for.

    Each of the last three characters says which of five earlier ones are capitals.
    """
    rows = ids.str.contains(r"^[0-9A-Za-z]{15}[A-Z0-5]{3}$").fill_null(False).arg_true()
    if rows.is_empty():
        return ids
    letters = np.frombuffer(ids[rows].str.join().item().encode(), np.uint8).reshape(len(rows), -1)
    capitals = (letters[:, :_SHORT] >= ord("A")) & (letters[:, :_SHORT] <= ord("Z"))
    places = np.packbits(capitals.reshape(-1, 3, 5), axis=2, bitorder="little")[..., 0]
    rows = rows.filter((_CHECK_LETTERS[places] == letters[:, _SHORT:]).all(axis=1))
    return ids.clone().scatter(rows, ids[rows].str.head(_SHORT))


def are_salesforce_ids(ids: pl.Series) -> bool:
    """Three characters name the object, three the instance, and the seventh is always 0."""
    keys = record_keys(ids.drop_nulls())
    shaped = keys.str.contains(r"^[0-9A-Za-z]{6}0[0-9A-Za-z]{8}$").all()
    return bool(shaped and keys.str.contains("[A-Za-z]").any())
