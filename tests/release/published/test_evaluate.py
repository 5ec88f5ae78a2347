import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from release import UserError
from release.published import evaluate


def random_rows(spec, size, seed):
    generator = np.random.default_rng(seed)
    positions = {column.name: generator.integers(column.domain.size, size=size) for column in spec.columns}
    return (positions["job"] + generator.integers(2, size=size)) % len(spec.classes), positions


def assert_scores_as_scikit_learn_does(score, train, labels, weights, test, classes):
    tree = DecisionTreeClassifier(min_weight_fraction_leaf=0.002, random_state=0).fit(train, labels, weights)
    shares = tree.predict_proba(test)
    assert score.accuracy == pytest.approx(accuracy_score(classes, tree.predict(test)))
    auc = roc_auc_score(classes, shares[:, 1] if shares.shape[1] == 2 else shares, multi_class="ovr")
    assert score.auc == pytest.approx(auc)


@pytest.mark.parametrize("names", [["Y", "N"], ["a", "b", "c"]])
def test_ca_and_ba_are_the_stated_tree(made_up, names):
    spec = {"class": {"column": "approved", "values": names}}
    result = made_up(spec, {"job": [1, 2, 3], "sex": [1], "salary": range(1, 81)}, None)
    cut, noisy = result.outcome.cut, result.outcome.noisy_counts
    classes, positions = random_rows(result.spec, 2000, 1)
    test = np.column_stack(list(positions.values()))  # This cut is the finest: a position is its own node.

    *cells, labels = np.indices((*cut.shape, len(names))).reshape(4, -1)
    score = evaluate.score_release(cut, noisy, classes, positions)
    assert_scores_as_scikit_learn_does(
        score, np.transpose(cells), labels, noisy.ravel().clip(0), test, classes
    )

    labels, train = random_rows(result.spec, 3000, 2)
    score = evaluate.score_raw(labels, train, classes, positions)
    assert_scores_as_scikit_learn_does(
        score, np.column_stack(list(train.values())), labels, None, test, classes
    )


def test_a_worked_example(made_up):
    rows = pd.DataFrame(
        [("Lawyer", 20, "Y"), ("Lawyer", 50, "N"), ("Dancer", 20, "N"), ("Dancer", 50, "N")],
        columns=["job", "salary", "approved"],
    ).assign(sex="F")
    result = made_up().evaluate(rows)
    assert (result.ca.accuracy, result.ca.auc) == (0.75, pytest.approx(2 / 3))
    assert (result.la.accuracy, result.la.auc) == (0.25, 0.5)  # The release's majority, not the test rows'.
    assert (result.ba, result.rows) == (None, 4)
    assert made_up().evaluate(rows[1:]).ca.auc is None


@pytest.mark.parametrize(("noisy", "answer"), [([-3, -1], 1), ([0, 9], 1), ([9, 0], 0)])
def test_a_release_with_one_class_or_nobody_is_still_scored(made_up, noisy, answer):
    result = made_up(edges={}, noisy=noisy)
    classes, positions = random_rows(result.spec, 51, 1)
    score = evaluate.score_release(result.outcome.cut, result.outcome.noisy_counts, classes, positions)
    assert (score.accuracy, score.auc) == ((classes == answer).mean(), 0.5)


def test_without_scikit_learn_the_message_has_the_install_command(made_up, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.tree", None)
    with pytest.raises(UserError, match=r'pip install "\.\[learn\]"'):
        made_up().evaluate("never read.csv")
