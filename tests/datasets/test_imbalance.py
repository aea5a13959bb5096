import imblearn.datasets
import pytest
from sklearn.datasets import load_iris

from counterpoise.datasets import make_imbalance

X, y = load_iris(return_X_y=True, as_frame=True)


def shares(y, rare):
    return {0: 30, 2: int(rare * (y == 2).sum())}


@pytest.mark.parametrize(
    "options", [{"sampling_strategy": {1: 7}}, {"sampling_strategy": shares, "rare": 0.2}]
)
def test_same_rows_as_imbalanced_learn_in_input_order(options):
    found, labels = make_imbalance(X, y, random_state=0, **options)
    expected, _ = imblearn.datasets.make_imbalance(X, y, random_state=0, **options)
    assert found.equals(expected.sort_index())
    assert labels.equals(y[found.index])


def test_the_sizes_must_be_given():
    with pytest.raises(ValueError, match="sampling_strategy must be a dict"):
        make_imbalance(X, y)


def test_verbose_gives_the_sizes(capsys):
    make_imbalance(X, y, sampling_strategy={1: 7}, verbose=True)
    assert "after: {0: 50, 1: 7, 2: 50}" in capsys.readouterr().out
