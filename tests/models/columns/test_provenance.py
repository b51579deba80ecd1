import polars as pl
import pytest

from segfill_models.columns.provenance import (
    added_name,
    guesses_in,
    place_additions,
    without_other_guesses,
)


def test_a_custom_salesforce_field_keeps_its_ending():
    assert added_name("Industry__c", "source") == "Industry_source__c"
    taken = pl.DataFrame({"industry_source__c": ["web"]})
    assert place_additions(["Industry_source__c"], taken) == {
        "Industry_source__c": "Industry_source_2__c"
    }


@pytest.mark.parametrize("label", ["Industry", "Industry__c"])
@pytest.mark.parametrize(
    "marks", ["Industry_source", "Industry_source__c", "Industry__c_source", "INDUSTRY_SOURCE_2"]
)
def test_a_guess_is_known_under_any_name_of_its_mark(label, marks):
    frame = pl.DataFrame({label: ["a", "b", "c"], marks: [" Imputed", "recorded", None]})
    assert guesses_in(frame, label).tolist() == [True, False, False]


def filled_file(guesses=40):
    """Each label has 20 recorded rows, then its guesses."""
    labels = [label for label in "abc" for _ in range(20 + guesses)]
    guessed = pl.int_range(pl.len()) % (20 + guesses) >= 20
    return pl.DataFrame({"S": labels}).with_columns(
        S_source=pl.when(guessed).then(pl.lit("imputed")).otherwise(pl.lit("recorded")),
        S_suggested=pl.when(guessed).then("S"),
    )


def retyped(frame, rows, label):
    return frame.with_columns(frame["S"].clone().scatter(rows, label))


@pytest.mark.parametrize("rows", [[20], list(range(20, 50)), list(range(20, 60))])
def test_a_label_that_differs_from_its_suggestion_is_a_persons(rows):
    before = filled_file()
    lost = guesses_in(before, "S") & ~guesses_in(retyped(before, rows, "b"), "S")
    assert lost.nonzero()[0].tolist() == rows


@pytest.mark.parametrize(
    "names", [{"a": "x"}, {"a": "b"}, {"a": "b", "b": "a"}, {"a": "b", "b": "x"}, {"a": " A"}]
)
def test_a_renamed_guess_is_still_a_guess_and_a_correction_still_a_correction(names):
    before = retyped(filled_file(), [20], "c")
    after = before.with_columns(pl.col("S").replace(names))
    assert guesses_in(after, "S").tolist() == guesses_in(before, "S").tolist()
    assert guesses_in(after, "S").sum() == 119


def test_corrections_in_a_row_are_not_taken_for_a_chain_of_renames():
    frame = retyped(retyped(filled_file(), range(20, 60), "b"), range(80, 120), "c")
    assert guesses_in(frame, "S").sum() == 40


def test_guesses_in_another_column_are_no_evidence():
    frame = retyped(filled_file(2), [20], "b").with_columns(Other=pl.lit("x"))
    assert without_other_guesses(frame, "S").equals(frame)
    blank = without_other_guesses(frame, "Other")["S"].is_null()
    assert blank.arg_true().to_list() == [21, 42, 43, 64, 65]
