import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest

from counterpoise.distributed import partitions, table, votes
from counterpoise.overlap import imr_aug, measure_overlap
from tests.distributed.tables import PARTITIONINGS, make_table, partition, split

pytestmark = pytest.mark.usefixtures("serial")


def assert_same_overlap(whole, parted, **options):
    expected, actual = (measure_overlap(*split(t), **options) for t in (whole, parted))
    assert actual.to_dict() == pytest.approx(expected.to_dict(), abs=1e-12)
    pd.testing.assert_frame_equal(actual.by_class, expected.by_class)
    pd.testing.assert_frame_equal(actual.by_row.compute(), expected.by_row, check_dtype=False)


@pytest.mark.parametrize("how", PARTITIONINGS)
@pytest.mark.parametrize(("kind", "classes"), [("floats", 2), ("grid", 3), ("mixed", 3)])
def test_any_partitioning_gives_the_in_memory_result(kind, classes, how):
    assert_same_overlap(*partition(make_table(kind, classes=classes), how), scale="standard")


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "robust"},
        {"scale": "minmax", "metric": "manhattan", "k": 12, "theta": 2},
        {"categorical": ["b"], "k": 1},
    ],
)
def test_options_apply_to_the_whole_table(options):
    whole = make_table("mixed").assign(c=np.random.default_rng(1).normal(size=400) ** 3)
    assert_same_overlap(*partition(whole, "ragged"), **options)


def test_undecided_rows_are_merged_in_batches_that_fit(monkeypatch):
    monkeypatch.setattr(votes, "capacity", lambda: (1, 100_000))
    assert_same_overlap(*partition(make_table("grid"), "ragged"))


def test_a_text_column_that_is_empty_in_one_partition():
    whole = make_table("mixed").astype({"town": object})
    whole.loc[:100, "town"] = None
    with dask.config.set({"dataframe.convert-string": False}):
        assert_same_overlap(*partition(whole, "even"))


def test_arrays_in_any_chunks():
    X, y = (part.to_numpy() for part in split(make_table("grid")))
    chunked = da.from_array(X, chunks=(70, 2)), da.from_array(y, chunks=150)
    assert imr_aug(*chunked) == pytest.approx(imr_aug(X, y))
    pd.testing.assert_frame_equal(
        measure_overlap(*chunked).by_row.compute(), measure_overlap(X, y).by_row
    )


def test_rare_classes_that_do_not_fit_are_refused_before_features_are_read(monkeypatch):
    monkeypatch.setattr(partitions, "capacity", lambda: (1, 1000))
    X, y = split(partition(make_table("floats"), "even")[1])
    unreadable = X.map_partitions(lambda _: 1 / 0, meta=X._meta)
    with pytest.raises(ValueError, match="rare classes .* do not fit a worker"):
        measure_overlap(unreadable, y)


def test_bad_input_names_its_cause(monkeypatch):
    whole, parted = partition(make_table("mixed"), "even")
    X, y = split(parted)
    monkeypatch.setattr(table, "MAX_LEVELS", 2)
    monkeypatch.setattr(partitions, "MAX_CLASSES", 3)
    ones = da.ones((10, 2))
    for arguments, message in [
        ((X, whole["y"]), "y must be a Dask Series"),
        ((X["a"], y), "1 dimension"),
        ((X, y.where(X["b"] > 0)), "missing label in"),
        ((X, X["b"]), "not a class label"),
        ((X, X["b"] * 0), "only one class"),
        ((X, y), "'town' has over 2 distinct values"),
        ((ones, da.ones(9)), "10 rows but y has 9"),
    ]:
        with pytest.raises(ValueError, match=message):
            measure_overlap(*arguments)
