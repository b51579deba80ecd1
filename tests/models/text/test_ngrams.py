from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from segfill_models.segment.stacking.learners.ngrams.logistic import fit_logistic
from segfill_models.text.cleaning import MOST_CHARACTERS, cleaned
from segfill_models.text.ngrams import Vocabulary, words_in


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("HTTPS://www.Acme-Dental.com", "acme-dental.com"),
        ("jo.smith+crm@state.edu", "state.edu"),
        ("ＴＯＹＯＴＡ　自動車", "toyota 自動車"),
        ("top_up_limits\n", "top up limits"),
        ("BlueRiverLogistics", "blue river logistics"),
        ("x" * 10_000, "x" * MOST_CHARACTERS),
    ],
    ids=range(6),
)
def test_a_cell_is_reduced_to_its_words(cell, expected):
    assert cleaned(cell) == expected


def spelled_out(text):
    words = words_in(text)
    runs = {
        f" {word} "[i : i + n] for word in words for n in range(1, 6) for i in range(len(word) + 2)
    }
    return (runs - {" "}) | {(word,) for word in words} | set(pairwise(words))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text("abc 銀行-", max_size=12), min_size=1, max_size=4))
def test_the_hashes_stand_for_the_same_ngrams_as_spelling_them_out(texts):
    texts = np.array(texts, object)
    found = Vocabulary.learn(np.tile(texts, 2), 10_000).tf_idf(texts).toarray() > 0
    grams = [spelled_out(text) for text in texts]
    shared = [[len(one & other) for other in grams] for one in grams]
    assert (found.astype(int) @ found.T).tolist() == shared


def test_the_dual_fit_converges_to_scikit_learns():
    rng = np.random.default_rng(0)
    features = sparse.random_array((200, 30), density=0.2, rng=rng, dtype=np.float32).tocsr()
    labels = (features @ rng.normal(0, 2, (30, 3)) + rng.gumbel(size=(200, 3))).argmax(axis=1)
    rates = np.full(3, 1 / 3, np.float32)
    model = fit_logistic(features, labels, rates, steps=200)
    # The same penalty: centred features, and a constant whose coefficient is the bias.
    design = np.column_stack([features.toarray() - features.mean(axis=0), np.full(200, 0.01)])
    exact = LogisticRegression(C=10, fit_intercept=False, tol=1e-8, max_iter=1000).fit(
        design, labels
    )
    found = softmax(model.scores(features), axis=1)
    np.testing.assert_allclose(found, exact.predict_proba(design), atol=2e-3)
