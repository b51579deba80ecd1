"""Labels as people type them."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

import segfill_models
from segfill_models import SpecError, parse_spec
from segfill_models.columns.labels import LabelRule, refuse_amounts
from segfill_models.columns.look_alikes import among, label_map_for, look_alikes


def recoded(labels, segments=(), **rule):
    found = LabelRule("Tier", **rule).recode(pl.DataFrame({"Tier": labels}), segments)
    return [found.segments[code] if code >= 0 else None for code in found.codes]


@pytest.mark.parametrize(
    "labels",
    [
        ["Mid-Market", "Mid-Market", "mid market", "MID_MARKET ", "Mid – Market", "Mid  Market"],
        ["541511", "541511.0", "541511.0"],
        ["1-10", "1-10", "1 - 10", "1–10"],
    ],
)
def test_spellings_of_one_label_are_merged(labels):
    assert set(recoded(labels)) == {labels[0]}


DISTINCT = [
    *("C", "C++", "C#", "A", "A-", "A+", "AA", "62.1", "62.10", "1", "-1", "1.000", "01", "1-10"),
    *("110", "<50", ">50", "50+", "Tier A", "Tier B", "Level 1", "Level -1", "Type I", "Type II"),
    *("North", "South", "Male", "Female", "North America", "製造業", "建設業", "Tier 1", "Tier 11"),
]


def test_marks_that_carry_meaning_keep_labels_apart_and_are_not_pointed_out():
    assert recoded(DISTINCT) == DISTINCT
    column = pl.Series("Tier", DISTINCT + DISTINCT[::2] * 9)
    assert look_alikes(column) == []


def test_placeholders_are_missing_unless_kept():
    labels = ["(No value)", "Please-select", "0.0", "SMB"]
    assert recoded(labels, missing=["0"]) == [None, None, None, "SMB"]
    assert recoded(labels, keep=["(no value)"])[0] == "(No value)"


def test_a_model_that_learned_two_spellings_apart_still_tells_them_apart():
    labels = ["Mid Market", "Mid-Market", "(No value)"]
    assert recoded(labels, segments=labels) == labels


def test_a_label_map_merges_renames_and_clears():
    merged = {"mm": "Mid-Market", "Big": "Enterprise", "junk": "", "unknown": "Other"}
    labels = ["MM", "mid market", "mid market", "Big", "Junk", "Unknown"]
    assert recoded(labels, merged=merged) == [*["Mid-Market"] * 3, "Enterprise", None, "Other"]


@pytest.mark.parametrize("label_map", [{"a": "b", "B": "c"}, {"a": "b", "A": "c"}])
def test_a_label_map_must_lead_each_label_to_one_end(label_map):
    with pytest.raises(ValidationError, match="must lead to one label"):
        parse_spec({"kind": "segment", "segment": "Tier", "label_map": label_map})


def test_look_alikes_are_pointed_out_with_a_map_that_merges_them():
    rare = {
        "MM": ("Mid-Market", "initials"),
        "Mid Mkt": ("Mid-Market", "abbreviation"),
        "MidMarket": ("Mid-Market", "punctuation"),
        "Ent.": ("Enterprise", "abbreviation"),
        "Enterpirse": ("Enterprise", "typo"),
        "S.M.B.": ("SMB", "punctuation"),
        "Small & Medium Business": ("SMB", "initials"),
    }
    column = pl.Series("Tier", ["Mid-Market", "Enterprise", "SMB"] * 10 + list(rare))
    alikes = look_alikes(column)
    assert {a.label: (a.resembles, a.by) for a in alikes} == rare
    label_map = label_map_for(alikes, {"Middle": "MM"})
    assert label_map["Middle"] == "Mid-Market"
    assert among(LabelRule("Tier", merged=label_map).recode(column.to_frame())) == []


def test_a_short_form_that_fits_two_labels_points_to_neither():
    assert look_alikes(pl.Series("Tier", ["Mid-Market", "Mass Market"] * 3 + ["MM"])) == []


def test_amounts_are_refused_as_labels_but_numbered_segments_are_not():
    codes = np.arange(1000) % 100
    refuse_amounts(pl.Series("Cluster", codes))
    refuse_amounts(pl.Series("Price", codes % 5))
    for numbers in pl.Series("Deal Amount (USD)", codes), pl.Series("x", np.arange(30) / 7):
        with pytest.raises(SpecError, match="type to category"):
            segfill_models.fit(numbers.to_frame(), {"kind": "segment", "segment": numbers.name})
