"""`segment` on tables whose words tell the label, or seem to."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tests.models.support import assert_honest
from tests.support.firms import SPEC, TRADES, firms, nonsense

from segfill_models import SpecError, fit, fit_table, load, parse_spec, save
from segfill_models.columns.meaning import TypedFrame
from segfill_models.segment.stacking.learners.embedding import train
from segfill_models.text.encoder import Encoder
from segfill_models.text.hub import VARIABLE, UnreachableError

EXAMPLE = Path(__file__).parents[4] / "examples/deals.csv"
BEST_ACCURACY = 0.8 + 0.2 / 3


@pytest.fixture
def ngrams_alone(monkeypatch):
    monkeypatch.setenv(VARIABLE, "none")


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(1)
    frame = firms().with_columns(
        Contact=pl.Series(nonsense(rng, 300)),
        Reference=pl.Series([rng.bytes(8).hex() for _ in range(300)]),
        Region=pl.Series(rng.choice(["East", "West"], 300)),
    )
    return frame, fit(frame, SPEC)


def test_names_are_used_and_idle_columns_are_not(fitted):
    model = fitted[1]
    assert model.evaluation.truth.accuracy > BEST_ACCURACY - 0.08
    assert model.evaluation.columns[0].column == "Name"
    reasons = {item.column: item.reason for item in model.summary.left_out}
    assert "adds nothing" in reasons["Contact"]
    assert "an id" in reasons["Reference"]
    assert_honest(model)


def test_a_trade_that_no_label_has_shown_is_placed_by_its_meaning():
    deals = pl.read_csv(EXAMPLE, columns=["Account", "Segment"])
    new = {"Dentistry": "Health care", "Sushi": "Hospitality", "Carpentry": "Construction"}
    assert not deals["Account"].str.contains_any(list(new)).any()
    model = fit(deals, {"kind": "segment", "segment": "Segment"})
    found = model.predict(pl.DataFrame({"Account": [f"Miller {trade}" for trade in new]}))
    assert found.most_probable()["segment"].to_list() == list(new.values())


def test_a_saved_model_needs_no_hub_and_scores_a_record_alone_as_in_a_batch(fitted, ngrams_alone):
    stored, new = load(save(fitted[1])), firms(8, seed=5).with_columns(Region=pl.lit("West"))
    alone = [stored.predict(new[row]).probabilities[0] for row in range(8)]
    np.testing.assert_allclose(alone, fitted[1].predict(new).probabilities, atol=1e-5)


def test_only_a_column_of_words_may_be_absent(fitted):
    found = fitted[1].predict(pl.DataFrame({"Region": ["East"]}))
    assert found.confidence[0] < 0.5
    with pytest.raises(SpecError, match="no column 'Region'"):
        fitted[1].predict(pl.DataFrame({"Name": ["Zorvath Grill"]}))


def test_a_refit_encodes_only_the_new_texts(fitted, monkeypatch):
    encoded, encode, new = [], Encoder.encode, firms(3, seed=9)
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts)
    )
    table = TypedFrame.of(pl.concat([new, fitted[0].select(new.columns)]))
    fit_table(replace(table, embeddings=fitted[1].embeddings), parse_spec(SPEC), lambda *_: None)
    assert sorted(encoded) == sorted(new["Name"].str.to_lowercase())


def test_without_the_encoder_any_script_is_still_learned_and_the_fit_says_so(monkeypatch):
    def unreachable(name):
        raise UnreachableError("the hub is away")

    monkeypatch.setattr(train, "find_encoder", unreachable)
    trades = {
        "金融": ["銀行", "証券", "信託"],
        "建設": ["工務店", "建設"],
        "食品": ["製菓", "水産"],
    }
    frame = firms(trades=trades).with_columns(pl.col("Name").str.replace(" ", ""))
    model = fit(frame, SPEC)
    assert model.evaluation.truth.accuracy > BEST_ACCURACY - 0.08
    assert model.summary.notes == ["Text was read by its n-grams alone, since the hub is away."]


@pytest.mark.parametrize(
    "built",
    [
        pl.concat_str("Name", "Industry", separator=" - ", ignore_nulls=True),
        pl.concat_str(
            pl.col("Industry").str.slice(0, 3), "Name", separator=": ", ignore_nulls=True
        ),
    ],
    ids=["name", "abbreviation"],
)
def test_a_label_built_into_the_name_neither_misleads_nor_flatters(built, ngrams_alone):
    frame = firms(400, telling=0.5)
    plain, model = fit(frame, SPEC), fit(frame.with_columns(Name=built), SPEC)
    assert model.evaluation.truth.log_loss < 1.05 * plain.evaluation.truth.log_loss
    assert "spells out the label" in model.summary.notes[0]
    assert not plain.summary.notes
    assert_honest(model)


def test_words_of_a_segment_that_is_never_blank_are_no_leak(ngrams_alone):
    frame = firms(400, trades={name: words[:1] for name, words in TRADES.items()})
    always = pl.when(truth="Construction").then("truth").otherwise("Industry")
    assert not fit(frame.with_columns(Industry=always), SPEC).summary.notes


@pytest.mark.parametrize("pattern", ["{} renewal YEAR", "FYYEAR {} upsell (YEAR)"])
def test_one_firms_deals_do_not_teach_each_other_across_folds(pattern, ngrams_alone):
    frame = firms(200, telling=0.4)
    names = [pl.format(pattern.replace("YEAR", str(year)), "Name") for year in range(2023, 2027)]
    model = fit(pl.concat(frame.with_columns(Name=name) for name in names), SPEC)
    assert "held out together" in model.summary.notes[0]
    assert model.evaluation.held_out.log_loss > 0.85 * model.evaluation.truth.log_loss


def test_a_new_level_of_a_category_is_read_as_words(ngrams_alone):
    titles = [f"{rank} {{}}" for rank in ("Head of", "Junior", "Senior", "Director,")]
    fields = {"Finance": "Accounting", "Sales": "Sales", "Technology": "Engineering"}
    frame = firms(
        trades={k: [title.format(v) for title in titles] for k, v in fields.items()}, telling=1
    )
    frame = frame.select("Industry", "truth", Title=pl.col("Name").str.slice(9))
    found = fit(frame, SPEC).predict(pl.DataFrame({"Title": ["VP Engineering"]}))
    assert found.most_probable()["segment"][0] == "Technology"
    assert list(found.unseen) == ["Title"]


def test_a_multi_select_counts_as_its_options(ngrams_alone):
    rng, options = np.random.default_rng(0), np.array(list("ABCDEFGHIJ"))
    chosen = rng.random((300, 10)) < 0.4
    truth = pl.Series(np.where(chosen[:, 0], "x", np.where(chosen[:, 1], "y", "z")))
    cells = [";".join(rng.permutation(options[row])) for row in chosen]
    industry = truth.set(pl.Series(rng.random(300) < 0.3), None)
    model = fit(pl.DataFrame({"Modules": cells, "Industry": industry, "truth": truth}), SPEC)
    assert model.evaluation.truth.accuracy == 1
