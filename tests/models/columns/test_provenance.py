import polars as pl
import pytest

from segfill_models.columns.provenance import added_name, guesses_in, place_additions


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
