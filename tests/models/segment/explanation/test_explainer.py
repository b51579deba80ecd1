from itertools import permutations

import numpy as np
import polars as pl
import pytest
from tests.models.support import REGRESSION, STACK, labelled, shifted
from tests.support.firms import nonsense

from segfill_models import fit
from segfill_models.segment.explanation.schemas import Reason
from segfill_models.segment.explanation.shapley import lead
from segfill_models.segment.explanation.wording import sentence

ROWS = 600
COLUMNS = ["Name", "Staff", "Region", "Noise"]


@pytest.fixture(scope="module")
def accounts():
    """A name decides some rows, and a head count the others."""
    rng = np.random.default_rng(0)
    school, staff = rng.random(ROWS) < 0.3, rng.lognormal(5, 1.5, ROWS).round()
    endings = np.where(school, " University", rng.choice([" Ltd", " Inc"], ROWS))
    columns = {
        "Name": pl.Series(nonsense(rng, ROWS)) + pl.Series(endings),
        "Staff": staff,
        "Region": rng.choice(["EU", "US"], ROWS),
        "Noise": rng.normal(size=ROWS),
    }
    codes = np.where(school, 0, np.where(staff > 300, 1, 2))
    frame = labelled(
        columns, codes, rng.random(ROWS) < 0.3, np.array(["Education", "Enterprise", "SMB"])
    )
    applied = fit(frame, STACK).on(frame)
    return applied, applied.explain(applied.imputed.rows)


def test_the_deciding_column_leads_with_its_word_or_value(accounts):
    applied, explained = accounts
    for found in explained:
        record, first = applied.frame.row(found.row, named=True), found.reasons[0]
        if record["truth"] == "Education":
            assert found.sentence.startswith('Name contains "University"')
        elif record["Staff"] > 600:
            assert (first.column, first.value) == ("Staff", record["Staff"])


def test_replacing_the_named_columns_moves_the_probability_far_more_than_the_others(accounts):
    applied, explained = accounts
    records, best = applied.frame[applied.imputed.rows], applied.imputed.best
    others = applied.frame.sample(len(records), seed=0)

    def drop(named):
        swapped = [
            others[name].zip_with(
                pl.Series([(name in {r.column for r in e.reasons}) == named for e in explained]),
                records[name],
            )
            for name in COLUMNS
        ]
        found = applied.model.predict(pl.DataFrame(swapped)).probabilities
        return (applied.imputed.confidence - found[np.arange(len(best)), best]).mean()

    assert drop(named=True) > 5 * drop(named=False)


def test_the_leading_column_is_that_of_exact_shapley_values(accounts):
    applied, explained = accounts
    background, agreed = applied.frame.drop_nulls("segment").head(60), []
    subsets = sorted(
        {frozenset(order[:n]) for order in permutations(COLUMNS) for n in range(5)}, key=sorted
    )
    for found, label in zip(explained[:24], applied.imputed.best, strict=False):
        record = applied.frame.row(found.row, named=True)
        mixed = pl.concat(
            background.with_columns(pl.lit(record[name]).alias(name) for name in own)
            for own in subsets
        )
        leads = lead(applied.model.predict(mixed).probabilities, np.full(len(mixed), label))
        worth = dict(zip(subsets, leads.reshape(len(subsets), -1).mean(axis=1), strict=True))
        exact = dict.fromkeys(COLUMNS, 0.0)
        for order in permutations(COLUMNS):
            for n, name in enumerate(order):
                exact[name] += (worth[frozenset(order[: n + 1])] - worth[frozenset(order[:n])]) / 24
        second, first = sorted(exact.values())[-2:]
        if first > 1.25 * second:
            agreed.append(exact[found.reasons[0].column] == first)
    assert len(agreed) >= 8
    assert all(agreed)


def test_a_record_gets_the_same_reasons_alone_and_as_a_new_one(accounts):
    applied, explained = accounts
    for found, label in zip(explained[:5], applied.imputed.best, strict=False):
        (alone,) = applied.explainer.reasons(applied.frame[found.row], label[None])
        assert sentence(alone, found.segment) == found.sentence
        assert alone[0].effect == pytest.approx(found.reasons[0].effect, abs=1e-4)


def test_similar_rows_are_labelled_and_alike_where_it_matters(accounts):
    applied, explained = accounts
    pairs = [(found, other) for found in explained for other in found.similar]
    assert len(pairs) == 3 * len(explained)
    assert all(applied.frame["segment"][other.row] == other.segment for _, other in pairs)
    assert np.mean([found.segment == other.segment for found, other in pairs]) > 0.9
    labelled_row = int(applied.frame["segment"].is_not_null().arg_max())
    (own,) = applied.explain(np.array([labelled_row]))
    assert labelled_row not in [other.row for other in own.similar]


def test_each_segments_typical_words_and_values(accounts):
    traits = {segment: found[0] for segment, found in accounts[0].explainer.traits().items()}
    assert (traits["Education"].description, traits["Education"].share) == (
        'contains "University"',
        1,
    )
    assert traits["Enterprise"].column == "Staff"
    assert traits["Enterprise"].description.startswith("is over")


def test_a_label_from_the_accounts_other_deals_says_so():
    rng = np.random.default_rng(0)
    account = rng.integers(60, size=400)
    columns = {"Account ID": [f"A{a}" for a in account], "Noise": rng.normal(size=400)}
    frame = labelled(columns, rng.integers(3, size=60)[account], rng.random(400) < 0.2)
    applied = fit(frame, STACK).on(frame)
    found = applied.explain(applied.imputed.rows[:1])[0]
    name = frame["Account ID"][found.row]
    assert found.sentence == f'Other rows with Account ID "{name}" are labelled {found.segment}'
    assert frame["Account ID"][found.similar[0].row] == name


def test_a_label_from_the_base_rates_alone_says_so():
    rng = np.random.default_rng(0)
    frame = labelled(
        {"Country": ["JP"] * 100}, (rng.random(100) < 0.2).astype(int), rng.random(100) < 0.3
    )
    applied = fit(frame, STACK).on(frame)
    assert [r.basis for r in applied.explain(applied.imputed.rows[:1])[0].reasons] == ["base_rates"]


def test_the_regression_names_its_outcome_missingness_and_suspects():
    frame = shifted(800, effects=np.array([-1.0, 1.0]), missing=0)
    chance = np.where(frame["truth"] == "Finance", 0.6, 0.1)
    frame = frame.with_columns(
        frame["segment"].set(pl.Series(np.random.default_rng(1).random(800) < chance), None)
    )
    model = fit(frame, REGRESSION | {"covariates": ["x"], "missingness": "by_segment"})
    applied = model.on(frame)
    firsts = {
        (e.reasons[0].basis, e.reasons[0].column, e.segment)
        for e in applied.explain(applied.imputed.rows)
    }
    assert {("value", "y", "Energy"), ("missingness", None, "Finance")} <= firsts
    assert ("missingness", None, "Energy") not in firsts
    assert model.evaluation.suspect_labels[0].reasons[0].column == "y"


@pytest.mark.parametrize(
    ("value", "expected"),
    [(4200.0, "4,200"), (2006.0, "2006"), (1234.5, "1,234.5"), (None, "blank"), ("a\n b", '"a b"')],
)
def test_values_read_as_people_write_them(value, expected):
    assert (
        sentence([Reason(basis="value", column="X", value=value, effect=1)], "")
        == f"X is {expected}"
    )
