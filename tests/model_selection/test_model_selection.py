import numpy as np
import pytest
from imblearn.model_selection import InstanceHardnessCV as Peer
from numpy.testing import assert_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from counterpoise.model_selection import BalancedBatchSampler, InstanceHardnessCV

X, y = make_classification(90, weights=[0.8], random_state=0)


@pytest.mark.parametrize("pos_label", [None, "a"])
def test_folds_agree_with_imbalanced_learn(pos_label):
    names = np.array(["b", "a"])[y]
    ours, theirs = (
        kind(LogisticRegression(), n_splits=3, pos_label=pos_label)
        for kind in (InstanceHardnessCV, Peer)
    )
    assert_equal(list(ours.split(X, names)), list(theirs.split(X, names)))
    assert ours.get_n_splits() == 3


def test_folds_refuse_what_they_cannot_rank():
    with pytest.raises(ValueError, match="two classes"):
        next(InstanceHardnessCV(LogisticRegression()).split(X, np.arange(90) % 3))
    with pytest.raises(ValueError, match="pos_label=5"):
        next(InstanceHardnessCV(LogisticRegression(), pos_label=5).split(X, y))


def test_folds_say_that_they_split_groups():
    with pytest.warns(UserWarning, match="ignores groups"):
        next(InstanceHardnessCV(LogisticRegression()).split(X, y, groups=y))


@pytest.mark.parametrize("batch_size", [2, 9, 10])
def test_classes_share_each_batch_and_the_epoch(batch_size):
    labels = np.repeat([0, 1, 2], [50, 8, 2])
    sampler = BalancedBatchSampler(labels, batch_size, n_batches=6, random_state=0)
    batches = list(sampler)
    counts = np.array([np.bincount(labels[batch], minlength=3) for batch in batches])
    assert len(batches) == len(sampler) == 6
    assert all(type(row) is int for row in batches[0])
    assert np.ptp(counts, axis=1).max() <= 1
    assert counts.sum(axis=0).tolist() == [2 * batch_size] * 3


def test_every_row_comes_before_any_of_its_class_comes_again():
    labels = np.repeat(["common", "rare"], [36, 4])
    sampler = BalancedBatchSampler(labels, 8, random_state=0)
    rows = np.concatenate([*sampler, *sampler][:9])
    assert np.bincount(rows).tolist() == [1] * 36 + [9] * 4


def test_a_seed_fixes_the_epochs_and_they_differ():
    first, second = (BalancedBatchSampler(y, 8, random_state=3) for _ in range(2))
    epochs = [list(first), list(first)]
    assert epochs == [list(second), list(second)]
    assert epochs[0] != epochs[1]


@pytest.mark.parametrize("name", ["batch_size", "n_batches"])
def test_sizes_must_be_positive(name):
    with pytest.raises(ValueError, match=name):
        BalancedBatchSampler(y, **{name: 0})


@pytest.mark.parametrize("n_splits", [1, 2.5, None])
def test_a_bad_number_of_folds_is_named(n_splits):
    with pytest.raises(ValueError, match="n_splits"):
        next(InstanceHardnessCV(None, n_splits=n_splits).split([[0], [1]], [0, 1]))
