import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from tests.models.support import REGRESSION, STACK, labelled, shifted

from segfill_models import SpecError, fit
from segfill_models.base import FillOptions
from segfill_models.columns.labels import LabelRule
from segfill_models.inference.importance import pareto_k
from segfill_models.segment.estimation.propensity import area_under_curve
from segfill_models.segment.evaluation.precision import wilson_lower
from segfill_models.segment.evaluation.scores import sampled_f1, score


def guesses(seed, rows, segments):
    rng = np.random.default_rng(seed)
    found = rng.dirichlet(np.ones(segments), rows)
    return rng, found, (np.log(found) + rng.gumbel(size=found.shape)).argmax(axis=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seed=st.integers(0, 999), rows=st.integers(1, 60), segments=st.integers(2, 6))
def test_scores_equal_scikit_learns(seed, rows, segments):
    rng, found, codes = guesses(seed, rows, segments)
    names, best = list("abcdef"[:segments]), found.argmax(axis=1)
    scores = score(found, codes, names, np.full(segments, 1 / segments), None, rng)
    macro = metrics.f1_score(codes, best, labels=np.unique(codes), average="macro")
    assert scores.macro_f1.estimate == pytest.approx(macro)
    assert scores.macro_f1.lower <= scores.macro_f1.estimate <= scores.macro_f1.upper
    assert scores.log_loss == pytest.approx(metrics.log_loss(codes, found, labels=range(segments)))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(codes, best))
    assert scores.base_rates.log_loss == pytest.approx(np.log(segments))
    assert sum(cell.rows for cell in scores.confusion) == rows


def test_sampled_f1_equals_drawing_every_label():
    rng, found, codes = guesses(0, 400, 3)
    drawn = (np.log(found) + rng.gumbel(size=(600, *found.shape))).argmax(axis=2)
    plain = np.array([metrics.f1_score(codes, labels, average=None) for labels in drawn])
    ours = sampled_f1(found, codes, 3, rng)
    np.testing.assert_allclose(ours.mean(axis=0), plain.mean(axis=0), atol=0.008)
    np.testing.assert_allclose(ours.std(axis=0), plain.std(axis=0), rtol=0.2)


def test_f1_intervals_cover_the_population_value():
    _, found, codes = guesses(0, 200_000, 3)
    truth = metrics.f1_score(codes, found.argmax(axis=1), average="macro")
    covered = []
    for seed in range(1, 201):
        rng, found, codes = guesses(seed, 300, 3)
        macro = score(found, codes, list("abc"), np.full(3, 1 / 3), None, rng).macro_f1
        covered.append(macro.lower <= truth <= macro.upper)
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("shape", [0.1, 0.9])
def test_pareto_k_recovers_a_known_tail(shape):
    ratios = stats.genpareto(shape).rvs(100_000, random_state=0)
    assert pareto_k(np.log(ratios)) == pytest.approx(shape, abs=0.15)


def test_small_formulas_equal_scipys_and_scikit_learns():
    wilson = stats.binomtest(41, 50, alternative="greater").proportion_ci(method="wilson")
    assert wilson_lower(np.array(0.82), np.array(50)) == pytest.approx(wilson.low, abs=1e-4)
    scores, positive = np.random.default_rng(0).integers(5, size=99), np.arange(99) % 3 == 0
    assert area_under_curve(scores, positive) == pytest.approx(
        metrics.roc_auc_score(positive, scores)
    )


def test_held_out_rows_are_scored_without_their_label():
    """With two rows a segment and no signal, a fit that saw the label would look skilful."""
    rng = np.random.default_rng(0)
    frame = labelled(
        {"y": rng.normal(size=60)},
        np.arange(60) // 2,
        np.zeros(60, bool),
        np.arange(30).astype(str),
    )
    assert fit(frame, REGRESSION).evaluation.held_out.skill < 0


def test_the_promised_precision_holds_for_blanks_unlike_the_labelled_rows():
    rng = np.random.default_rng(0)
    rows = 6000
    by_api, z = rng.random(rows) < 0.35, rng.integers(3, size=rows)
    columns = {"size": rng.normal(z * np.where(by_api, 0.8, 4), 1), "by_api": by_api}
    frame = labelled(columns, z, rng.random(rows) < np.where(by_api, 0.8, 0.06))
    model = fit(frame, STACK)
    everything, actual = model.evaluation.trade_off[0], model.evaluation.truth.accuracy
    assert model.evaluation.held_out.accuracy > actual + 0.2
    assert everything.precision_lower < actual
    assert everything.precision == pytest.approx(actual, abs=0.05)
    rows, labels = model.fill(frame, FillOptions(min_precision=0.8)).gaps["segment"]
    assert labels.count() > 100
    assert (labels == frame["truth"][rows]).mean() >= 0.8


def test_wrong_labels_are_named():
    frame = shifted(1000, missing=0).with_row_index("deal")
    wrong = (frame["truth"] == "Health").arg_true()[:3]
    frame = frame.with_columns(frame["segment"].clone().scatter(wrong, "Energy"))
    suspects = fit(frame, REGRESSION | {"id_column": "deal"}).evaluation.suspect_labels[:3]
    assert {(s.id, s.recorded, s.suggested) for s in suspects} == {
        (str(row), "Energy", "Health") for row in wrong
    }


def test_spellings_placeholders_and_earlier_guesses():
    frame = pl.DataFrame(
        {
            "Tier": ["SMB", "smb ", "ＳＭＢ", "SMB", "Select", "unknown", "10", "9", "Big"],
            "tier_source": [*["recorded"] * 8, "imputed"],
        }
    )
    labels = LabelRule("Tier", keep=["Unknown"]).read(frame)
    assert labels.segments == ["9", "10", "SMB", "unknown"]
    assert labels.codes.tolist() == [2, 2, 2, 2, -1, 3, 1, 0, -1]


def test_filling_leaves_unsure_rows_empty_and_draws_are_reproducible():
    frame = shifted(900, effects=np.array([-1, 0, 1.0]))
    model = fit(frame, REGRESSION)
    filling = model.fill(frame, FillOptions(min_confidence=0.6))
    rows, labels = filling.gaps["segment"]
    sources = filling.added["segment_source"]
    assert (sources[rows].is_null() == labels.is_null()).all()
    assert 0 < labels.count() < len(rows)
    assert (sources == "recorded").sum() == frame["segment"].count()
    assert filling.added["segment_confidence"].min() >= 0.6
    assert model.fill(frame, FillOptions(min_precision=0.999)).gaps["segment"][1].count() == 0
    draws = [model.fill(frame, FillOptions(draw=n)).gaps["segment"][1] for n in (0, 0, 1)]
    assert draws[0].equals(draws[1])
    assert not draws[0].equals(draws[2])
    with pytest.raises(SpecError, match="every gap"):
        model.fill(frame, FillOptions(draw=0, min_confidence=0.5))
