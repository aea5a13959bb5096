import pytest

from counterpoise._sampling import resolve_strategy
from counterpoise._sampling.strategy import CLEAN, OVER, UNDER

COUNTS = {"a": 40, "b": 100, "c": 10}


@pytest.mark.parametrize(
    ("kind", "strategy", "expected"),
    [
        (OVER, "auto", {"a": 60, "c": 90}),
        (OVER, "minority", {"c": 90}),
        (OVER, "not minority", {"a": 60, "b": 0}),
        (OVER, "all", {"a": 60, "b": 0, "c": 90}),
        (OVER, 0.25, {"a": 0, "c": 15}),
        (OVER, {"c": 12.0, "a": 40}, {"a": 0, "c": 2}),
        (OVER, lambda y: {"c": len(y)}, {"c": 140}),
        (UNDER, "auto", {"a": 10, "b": 10}),
        (UNDER, "majority", {"b": 10}),
        (UNDER, "not majority", {"a": 10, "c": 10}),
        (UNDER, 0.2, {"b": 50}),
        (UNDER, 1e-320, {}),
        (UNDER, 1, {"a": 10, "b": 10}),
        (UNDER, {"b": 7}, {"b": 7}),
        (CLEAN, ["c", "a"], {"a": 10, "c": 10}),
        (CLEAN, lambda y: {"b": 3}, {"b": 10}),
    ],
)
def test_every_form(kind, strategy, expected):
    found = resolve_strategy(strategy, COUNTS, kind, lambda: range(150))
    assert list(found.items()) == list(expected.items())


@pytest.mark.parametrize(
    ("kind", "strategy", "message"),
    [
        (OVER, "majority", "cannot be used for over-sampling"),
        (UNDER, "minority", "cannot be used for under-sampling"),
        (OVER, 1.5, "range"),
        (OVER, float("nan"), "range"),
        (OVER, True, "must be a string"),
        (OVER, ["a"], "must be a string"),
        (OVER, {"z": 5}, "'z'.*not present"),
        (OVER, {"a": 39}, "class 'a', which has 40"),
        (UNDER, {"a": 41}, "class 'a', which has 40"),
        (UNDER, {"a": -1}, "negative"),
        (UNDER, {"a": 2.5}, "whole number"),
        (CLEAN, 0.5, "cleaning method"),
        (CLEAN, {"a": 5}, "cleaning method"),
        ("sideways", "auto", "sampling type"),
    ],
)
def test_impossible_requests_say_why(kind, strategy, message):
    with pytest.raises(ValueError, match=message):
        resolve_strategy(strategy, COUNTS, kind)
