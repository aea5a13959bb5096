"""Users' own samplers and other libraries'."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from counterpoise import FunctionSampler
from counterpoise._sampling import plan_of, resample_with
from counterpoise.base import Sampler
from counterpoise.combine import SMOTEENN, SamplerChain
from counterpoise.over_sampling import SMOTE
from counterpoise.over_sampling.base import BaseOverSampler
from counterpoise.under_sampling import RandomUnderSampler, TomekLinks
from tests.sampling.cases import clouds, counts

imblearn = pytest.importorskip("imblearn")


class RepeatFirst(BaseOverSampler):
    def _fit_resample(self, X, y):
        wanted = self.sampling_strategy_.items()
        extra = [row for label, n in wanted for row in [(y == label).argmax()] * n]
        return np.vstack([X, X[extra]]), np.append(y, y[extra])


def untouched(func):
    return FunctionSampler(func=func, validate=False)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_array_sampler_gets_its_containers_back(wrap):
    X = wrap({"n": np.array([1, 2, 3], "int8"), "x": [0.5, 1.5, 2.5]})
    X_new, y_new = RepeatFirst().fit_resample(X, pd.Series(["a", "b", "a"], dtype="category"))
    assert X_new.equals(wrap({"n": np.array([1, 2, 3, 2], "int8"), "x": [0.5, 1.5, 2.5, 1.5]}))
    assert (y_new.tolist(), y_new.dtype) == (["a", "b", "a", "b"], "category")


@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_an_array_sampler_gets_its_one_hot_target_back(wrap):
    y = wrap(np.eye(2, dtype=int)[[0, 1, 0]])
    _, y_new = RepeatFirst().fit_resample(np.eye(3), y)
    assert type(y_new) is type(y)
    assert_array_equal(sparse.csr_array(y_new).toarray(), np.eye(2)[[0, 1, 0, 1]])


def test_a_column_target_stays_a_column():
    assert RepeatFirst().fit_resample(np.eye(3), np.array([[0], [1], [0]]))[1].shape == (4, 1)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
def test_fractions_are_not_cut_to_fit_an_integer_column(wrap):
    halve = FunctionSampler(func=lambda X, y: (X / 2, y))
    assert list(halve.fit_resample(wrap({"n": [1, 2]}), [0, 1])[0]["n"]) == [0.5, 1]


def test_a_function_cannot_change_the_input():
    def wipe(X, y, value):
        X[:] = y[:] = value
        return X, y

    X, y = clouds()
    X_new, _ = FunctionSampler(func=wipe, kw_args={"value": 7}).fit_resample(X, y)
    assert (X_new == 7).all()
    assert_array_equal(np.column_stack([X, y]), np.column_stack(clouds()))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"func": 3}, "func"), ({"kw_args": 3}, "kw_args"), ({"accept_sparse": False}, "[Ss]parse")],
)
def test_function_sampler_refusals(parameters, message):
    with pytest.raises(TypeError, match=message):
        FunctionSampler(**parameters).fit(sparse.eye(3).tocsr(), [0, 0, 1])


def test_weights_follow_a_filter_on_a_regression_target_by_the_index():
    X, y = pd.DataFrame({"t": ["a", "a", "b"]}, [7, 8, 9]), pd.Series([0.5, 0.5, 1.5], [7, 8, 9])
    sampler = untouched(lambda X, y: (X.iloc[1:], y.iloc[1:]))
    *_, weights, none = resample_with(sampler, X, y, pd.Series([10, 20, 30], X.index), None)
    assert (weights.to_dict(), none) == ({8: 20, 9: 30}, None)


@pytest.mark.parametrize(
    ("func", "expected"),
    [
        (lambda X, y: (X[::-1], y[::-1]), [3, 2, 0, 1]),
        (lambda X, y: (X * 10, y), [0, 1, 2, 3]),
        (lambda X, y: (X[:, :1], y), [0, 1, 2, 3]),
        (lambda X, y: (X, y + 5), [0, 1, 2, 3]),
        (lambda X, y: (X[2:] + 0.1, y[2:] + 5), [2, 3]),
    ],
)
def test_weights_follow_whatever_a_function_does(func, expected):
    X, y = np.array([[1.0, 1], [1, 1], [2, 2], [3, 3]]), np.array([0, 0, 0, 1])
    assert resample_with(untouched(func), X, y, pd.Series(range(4)))[2].tolist() == expected


def test_what_cannot_be_traced_is_refused():
    X, y = clouds()
    with pytest.raises(ValueError, match="both the rows and the columns"):
        resample_with(untouched(lambda X, y: (X[1:, 1:], y[1:])), X, y, y)
    with pytest.raises(ValueError, match="changes the labels"):
        untouched(lambda X, y: (X, 1 - y)).plan(X, y)
    with pytest.raises(ValueError, match="new values in column 't'"):
        untouched(lambda X, y: (X + "!", y)).plan(pd.DataFrame({"t": ["a", "b"]}), [0, 1])


def test_weights_follow_another_librarys_selection():
    X, y = clouds()
    sampler = imblearn.under_sampling.RandomUnderSampler(random_state=0)
    X_new, _, rows = resample_with(sampler, X, np.eye(2, dtype=int)[y], np.arange(80))
    assert_array_equal(X[rows], X_new)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix])
def test_another_librarys_new_row_takes_after_the_nearest_of_its_class(wrap):
    X, y = clouds()
    sampler = imblearn.over_sampling.SMOTE(random_state=0)
    X_new, _, rows = resample_with(sampler, wrap(X), y, np.arange(80))
    X_new = sparse.csr_array(X_new).toarray()
    nearest = np.flatnonzero(y)[cdist(X_new[80:], X[y == 1]).argmin(axis=1)]
    assert_array_equal(rows, [*range(80), *nearest])
    assert_allclose(plan_of(sampler, wrap(X), y).apply(X), X_new)


def test_a_chain_with_another_librarys_steps_keeps_the_index_and_dtypes():
    X, y = clouds()
    frame = pd.DataFrame({"x": X[:, 0], "t": np.where(X[:, 1] > 0, "p", "q")}, np.arange(80) * 2)
    theirs = imblearn.over_sampling.SMOTENC(["t"], random_state=0)
    X_new, _ = SamplerChain([theirs, TomekLinks()]).fit_resample(frame, y)
    expected, _ = TomekLinks().fit_resample(*theirs.fit_resample(frame, y))
    pd.testing.assert_frame_equal(X_new.reset_index(drop=True), expected.reset_index(drop=True))
    old = X_new.index[X_new.index <= 158]
    pd.testing.assert_frame_equal(X_new.loc[old], frame.loc[old])


def test_a_chain_of_selections_has_sample_indices():
    X, y = clouds()
    chain = SamplerChain([FunctionSampler(), TomekLinks(), RandomUnderSampler()], random_state=0)
    X_new, y_new = chain.fit_resample(X, y)
    assert counts(y_new) == {0: 20, 1: 20}
    assert_array_equal(X[chain.sample_indices_], X_new)
    assert not hasattr(SMOTE().fit(X, y), "sample_indices_")


def test_given_steps_are_cloned_and_run_in_turn():
    X, y = clouds()
    smote = SMOTE(k_neighbors=2, random_state=1)
    X_new, _ = SMOTEENN(smote=smote, enn=TomekLinks()).fit_resample(X, y)
    assert not hasattr(smote, "plan_")
    assert_array_equal(X_new, TomekLinks().fit_resample(*smote.fit_resample(X, y))[0])


def test_a_subclass_that_edits_the_output_is_not_taken_at_its_plan():
    class Halved(SMOTE):
        def fit_resample(self, X, y):
            X, y = super().fit_resample(X, y)
            return X[::2], y[::2]

    X, y = clouds()
    X_new, _, rows = resample_with(Halved(random_state=0), X, y, np.arange(80))
    assert len(rows) == len(X_new)
    assert_array_equal(rows[:40], range(0, 80, 2))


def test_unfinished_samplers_and_lazy_tables_are_refused():
    with pytest.raises(NotImplementedError, match="_plan"):
        Sampler().fit_resample(*clouds())
    with pytest.raises(TypeError, match="lazy LazyFrame"):
        SMOTE().fit_resample(pl.LazyFrame({"x": [1, 2]}), [0, 1])


def test_columns_named_like_methods_are_ordinary_columns():
    X, y = clouds()
    frame = pd.DataFrame(X, columns=["compute", "collect", "column_names"])
    sampler = SMOTE(random_state=0)
    assert_array_equal(
        sampler.fit_resample(frame, y)[0], SMOTE(random_state=0).fit_resample(X, y)[0]
    )
    assert sampler.fit(frame, y).feature_names_in_.tolist() == list(frame)


@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda texts: [{t: 1} for t in texts],
        lambda texts: [[t] * int(t[-1]) + [t] for t in texts],
        lambda texts: pd.Series(texts).str.split(),
    ],
)
def test_weights_follow_a_function_over_documents(container):
    texts, y, rows = [f"document {n}" for n in range(6)], np.arange(6) % 2, [5, 0, 2, 5]

    def follow(made):
        sampler = FunctionSampler(func=lambda X, y: (container(made), y[rows]), validate=False)
        return resample_with(sampler, container(texts), y, np.arange(6) * 10)[2]

    assert_array_equal(follow([texts[row] for row in rows]), [50, 0, 20, 50])
    with pytest.raises(ValueError, match="makes new documents"):
        follow([texts[row].upper() for row in rows])


@pytest.mark.parametrize("shape", [(6,), (6, 2, 3)])
def test_weights_follow_a_function_over_numbers_or_images(shape):
    X, rows = np.random.default_rng(0).random(shape), [5, 0, 2]
    sampler = FunctionSampler(func=lambda X, y: (X[rows], y[rows]), validate=False)
    assert_array_equal(resample_with(sampler, X, np.arange(6) % 2, np.arange(6))[2], rows)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_function_leaves_large_integers_exact(frame):
    ids = 2**53 + 1 + 2 * np.arange(6)
    X = frame({"id": ids, "size": np.arange(6) / 3})
    made, y = FunctionSampler(func=lambda X, y: (X[:1:-1], y[:1:-1])).fit_resample(X, (0, 1) * 3)
    assert np.asarray(made["id"]).tolist() == ids[:1:-1].tolist()
    assert y == (1, 0, 1, 0)


def test_a_value_outside_a_columns_categories_is_not_lost():
    X = pd.DataFrame({"level": pd.Categorical([1, 2]), "size": [0.0, 1.0]})
    sampler = FunctionSampler(func=lambda X, y: (X + 0.5, np.where(y == "a", "c", y)))
    for y in (
        pd.Series(["a", "b"], dtype="category"),
        pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])),
    ):
        made, labels = sampler.fit_resample(X, y)
        assert (list(made["level"]), list(labels)) == ([1.5, 2.5], ["c", "b"])
        assert FunctionSampler().fit_resample(X, y)[1].dtype == y.dtype
