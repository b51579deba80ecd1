import numpy as np
import polars as pl
import pytest

from segfill_models import SpecError
from segfill_models.segment.estimation.currencies import refuse_mixed_currencies

TOGETHER = np.zeros(3, int)


def deals(amount, **currencies):
    return pl.DataFrame({amount: [1.0, 2.0, 300.0], **currencies})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CurrencyIsoCode", ["USD", "usd", "JPY"]),
        ("Amount Currency", ["US Dollar", "US Dollar", "Yen"]),
        ("通貨", ["$", "$", "円"]),
        ("Unit", ["EUR", "EUR", "GBP"]),
    ],
)
def test_currencies_are_added_only_each_by_itself(name, values):
    frame = deals("Amount", **{name: values})
    with pytest.raises(SpecError, match=f"by={name}"):
        refuse_mixed_currencies(frame, "Amount", TOGETHER)
    refuse_mixed_currencies(frame, "Amount", np.array([0, 0, 1]))
    refuse_mixed_currencies(frame, "Amount", np.array([0, 0, -1]))


@pytest.mark.parametrize("amount", ["Amount (converted)", "Amount_USD__c", "NumberOfEmployees"])
def test_the_rows_currency_does_not_bear_on_every_number(amount):
    frame = deals(amount, Currency=["USD", "USD", "JPY"])
    refuse_mixed_currencies(frame, amount, TOGETHER)
    own = frame.rename({"Currency": f"{amount.removesuffix('__c')} Currency"})
    with pytest.raises(SpecError):
        refuse_mixed_currencies(own, amount, TOGETHER)
