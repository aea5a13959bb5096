import pickle

import imblearn.metrics as peer
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

from counterpoise import metrics

RATES = ["sensitivity_score", "specificity_score", "geometric_mean_score"]


def predictions(classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 200, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    return y, np.where(rng.random(200) < 0.6, y, rng.integers(classes, size=200))


@pytest.mark.parametrize("name", RATES)
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
@pytest.mark.parametrize("labels", [None, [2, 0]])
def test_rates_agree_with_imbalanced_learn(name, average, labels):
    ours, theirs = (
        getattr(module, name)(*predictions(3), average=average, labels=labels)
        for module in (metrics, peer)
    )
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("name", [*RATES, "macro_averaged_mean_absolute_error"])
def test_defaults_agree_with_imbalanced_learn(name):
    assert_allclose(getattr(metrics, name)(*predictions(2)), getattr(peer, name)(*predictions(2)))


@pytest.mark.parametrize("score", [accuracy_score, recall_score, metrics.geometric_mean_score])
@pytest.mark.parametrize("squared", [True, False])
def test_index_of_balanced_accuracy_agrees_with_imbalanced_learn(score, squared):
    ours, theirs = (
        module.make_index_balanced_accuracy(alpha=0.3, squared=squared)(score)(*predictions(2))
        for module in (metrics, peer)
    )
    assert ours == pytest.approx(theirs)


def test_index_of_balanced_accuracy_refuses_a_score_of_probabilities():
    with pytest.raises(TypeError, match="predicted labels"):
        metrics.make_index_balanced_accuracy()(roc_auc_score)([0, 1], [0, 1])


@pytest.mark.parametrize("options", [{}, {"target_names": list("abc"), "digits": 4}])
def test_report_agrees_with_imbalanced_learn(options):
    ours, theirs = metrics.classification_report_imbalanced, peer.classification_report_imbalanced
    pair = predictions(3)
    assert ours(*pair, **options).split() == theirs(*pair, **options).split()
    expected = theirs(*pair, output_dict=True, **options)
    found = ours(*pair, output_dict=True, **options)
    assert found == {key: pytest.approx(value) for key, value in expected.items()}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (name, {"average": average})
            for name in RATES
            for average in (None, "micro", "weighted")
        ),
        ("geometric_mean_score", {}),
        ("macro_averaged_mean_absolute_error", {}),
        ("expected_cost", {"cost_matrix": np.arange(9).reshape(3, 3)}),
    ],
)
def test_whole_weights_equal_repeated_rows(name, options):
    y, predicted = predictions(3)
    weights = np.random.default_rng(1).integers(5, size=len(y))
    score = getattr(metrics, name)
    assert_allclose(
        score(y, predicted, sample_weight=weights, **options),
        score(y.repeat(weights), predicted.repeat(weights), **options),
    )


def test_labels_of_any_type_give_the_same_score():
    y, predicted = predictions(2)
    names = np.array(["stay", "churn"])
    found = metrics.specificity_score(pd.Series(names[y]), names[predicted], pos_label="churn")
    assert found == metrics.specificity_score(y, predicted)
    assert found == metrics.specificity_score(y.astype(bool), predicted.astype(float))


def test_a_fold_without_positives_has_a_specificity_but_no_sensitivity():
    assert metrics.specificity_score([0, 0], [0, 0]) == 1
    with pytest.warns(UndefinedMetricWarning, match="Sensitivity"):
        assert metrics.sensitivity_score([0, 0], [0, 0]) == 0


def test_correction_stands_in_for_a_class_never_found():
    assert metrics.geometric_mean_score([0, 1], [0, 0]) == 0
    assert metrics.geometric_mean_score([0, 1], [0, 0], correction=0.01) == pytest.approx(0.1)


def test_zero_division_sets_an_undefined_precision():
    report = metrics.classification_report_imbalanced(
        [0, 1], [0, 0], zero_division=1, output_dict=True
    )
    assert report["1"]["pre"] == 1


def test_absolute_error_averages_over_the_true_classes_only():
    assert metrics.macro_averaged_mean_absolute_error([1, 1, 2], [1, 5, 2]) == 1


def test_an_unused_pos_label_is_pointed_out():
    with pytest.warns(UserWarning, match="no effect"):
        metrics.sensitivity_score([1, 2], [1, 2], pos_label=2, average="macro")


def test_expected_cost_in_each_form():
    y, predicted = ["ok", "ok", "bad", "bad"], ["ok", "bad", "ok", "ok"]
    assert metrics.expected_cost(y, predicted) == 0.75
    assert (
        metrics.expected_cost(y, predicted, miss_cost=5, false_alarm_cost=2, pos_label="bad") == 3
    )
    assert metrics.expected_cost(y, predicted, miss_cost=[9, 9, 3, 4], pos_label="bad") == 2
    assert metrics.expected_cost(y, predicted, cost_matrix=[[0, 2], [5, 0]], labels=y[1:3]) == 3


@pytest.mark.parametrize(
    ("name", "y", "options", "message"),
    [
        ("sensitivity_score", [0, 1, 2], {}, "multiclass"),
        ("sensitivity_score", [0, 1, 1], {"pos_label": 7}, "pos_label=7"),
        ("sensitivity_score", [0, 1], {}, "inconsistent"),
        ("sensitivity_score", ["0", "1", "1"], {}, "mix text and numbers"),
        ("sensitivity_score", [0, 1, 1], {"average": "samples"}, "average must"),
        ("sensitivity_score", [0, 1, 1], {"sample_weight": [1, -1, 1]}, "not negative"),
        ("sensitivity_score", [0, 1, 1], {"sample_weight": [0, 0, 0]}, "zero for every"),
        ("geometric_mean_score", [0, 1, 1], {"correction": -1}, "correction"),
        ("expected_cost", [0, 1, 1], {"miss_cost": -1}, "miss_cost"),
        ("expected_cost", [0, 1, 2], {"miss_cost": 2}, "cost_matrix instead"),
        ("expected_cost", [0, 1, 1], {"miss_cost": 1, "cost_matrix": [[0]]}, "either"),
        ("expected_cost", [0, 1, 1], {"cost_matrix": [[0]]}, "shape"),
        ("expected_cost", [0, 1, 1], {"cost_matrix": [[0]], "labels": [0]}, "does not list"),
        ("classification_report_imbalanced", [0, 1, 1], {"target_names": ["a"]}, "target_names"),
        ("classification_report_imbalanced", [0, 1, 1], {"digits": -1}, "digits"),
        ("classification_report_imbalanced", [0, 1, 1], {"zero_division": 2}, "zero_division"),
    ],
)
def test_bad_input_is_named(name, y, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(y, [0, 1, 0], **options)


def test_absolute_error_refuses_text():
    with pytest.raises(ValueError, match="needs numbers"):
        metrics.macro_averaged_mean_absolute_error(["a", "b"], ["a", "b"])


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_scorers_drive_a_search_that_can_be_pickled(name):
    X, y = make_classification(120, weights=[0.8], random_state=0)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=metrics.get_scorer(name), cv=2)
    score = search.fit(X, y).score(X, y)
    assert pickle.loads(pickle.dumps(search)).score(X, y) == score
    assert (search.best_score_ < 0) == name.startswith("neg_")


def test_a_costly_miss_lowers_the_tuned_threshold():
    X, y = make_classification(400, weights=[0.8], class_sep=0.5, random_state=0)
    scorer = metrics.get_scorer("neg_expected_cost", miss_cost=20)
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, thresholds=20, cv=2)
    assert tuned.fit(X, y).best_threshold_ < 0.2


def test_an_unknown_scorer_lists_the_choices():
    with pytest.raises(ValueError, match="geometric_mean"):
        metrics.get_scorer("gmean")


@pytest.mark.parametrize("names", [["a", "b"], [2, 3]])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("geometric_mean", {}),
        ("specificity", {"average": "macro"}),
        ("index_balanced_accuracy", {"average": "weighted"}),
        ("neg_expected_cost", {"cost_matrix": [[0, 1], [5, 0]]}),
    ],
)
def test_a_scorer_with_no_positive_class_takes_any_labels(name, options, names):
    X, y = make_classification(100, weights=[0.8], class_sep=0.3, random_state=0)
    scorer, renamed = metrics.get_scorer(name, **options), np.take(names, y)
    expected = scorer(LogisticRegression().fit(X, y), X, y)
    assert scorer(LogisticRegression().fit(X, renamed), X, renamed) == pytest.approx(expected)


def test_a_cost_frame_is_read_by_its_names():
    costs = pd.DataFrame([[0, 1], [50, 0]], index=["ok", "fraud"], columns=["ok", "fraud"])
    assert metrics.expected_cost(["fraud", "ok"], ["ok", "ok"], cost_matrix=costs) == 25


def test_empty_or_repeated_labels_are_refused():
    with pytest.raises(ValueError, match="labels is empty"):
        metrics.geometric_mean_score([0, 1], [0, 1], labels=[])
    with pytest.raises(ValueError, match="each class once"):
        metrics.expected_cost([0, 1], [0, 1], cost_matrix=np.ones((3, 3)), labels=[0, 0, 1])
