"""The one answer, for each way in which a fit can stand."""

from types import SimpleNamespace as Stub

import pytest

from segfill.advice import advise
from segfill_models.segment.schemas import TradeOffPoint

GAPS = 1000
STRONG = [(0, 1000, 0.88, 0.85), (0.5, 900, 0.93, 0.912), (0.9, 400, 0.99, 0.97)]
MIXED = [(0, 1000, 0.6, 0.57), (0.5, 600, 0.75, 0.72), (0.8, 300, 0.9, 0.86)]
WEAK = [(0, 1000, 0.3, 0.25), (0.5, 4, 0.5, None)]
UNVOUCHED = [(0, 1000, 0.75, 0.01), (0.5, 900, 0.85, 0.01)]


def advice_for(curve, basis="like_labelled", outside=0):
    points = [
        TradeOffPoint(
            threshold=threshold,
            rows_filled=rows,
            share_filled=rows / GAPS,
            support=rows,
            precision=precision,
            precision_lower=lower,
        )
        for threshold, rows, precision, lower in curve
    ]
    evaluation = Stub(
        trade_off=points,
        basis=basis,
        held_out=Stub(has_signal=True),
        spot_check=Stub(answers=100) if basis == "spot_check" else None,
        changed_meaning=None,
    )
    missingness = Stub(
        unlabelled=GAPS,
        labelled=4000,
        predictable=outside > 0,
        outside_range=outside,
        columns=[Stub(column="Region", share=0.9)],
    )
    return advise(evaluation, missingness)


@pytest.mark.parametrize(
    ("curve", "basis", "opening", "rows", "percent_right"),
    [
        (STRONG, "like_labelled", "Yes. 900 of the 1,000 gaps", 900, 91),
        (STRONG, "spot_check", "Yes. 900 of", 900, 91),
        (STRONG, "assumed", "Probably. 900 of", 900, 91),
        (MIXED, "like_labelled", "In part. 300 of", 300, 86),
        (WEAK, "assumed", "No. None of", 0, 0),
        (UNVOUCHED, "assumed", "Not yet. None of", 0, 0),
    ],
)
def test_the_answer_is_that_of_the_recommended_choice(curve, basis, opening, rows, percent_right):
    advice = advice_for(curve, basis)
    [chosen] = [choice for choice in advice.choices if choice.recommended]
    assert advice.answer.startswith(opening)
    assert (chosen.rows, chosen.percent_right) == (rows, percent_right)
    assert advice.choices[0].rows == GAPS


@pytest.mark.parametrize("basis", ["assumed", None])  # 0.1.0 stored none.
def test_blank_rows_unlike_any_labelled_one_are_given_as_the_reason(basis):
    advice = advice_for([(0, 1000, 0.8, None), (0.5, 1000, 0.8, None)], basis, outside=980)
    assert advice.reason.startswith(
        "980 of the 1,000 blank rows are unlike any labelled row, above all in Region"
    )
    assert advice.next_step.startswith("Run a spot check")
