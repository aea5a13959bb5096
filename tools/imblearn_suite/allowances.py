"""Ways to run a failed test again without the one thing that we say differs."""

import numpy as np
import pytest


def any_wording(patch, module):
    """The same error or warning must come, in whatever words."""
    for name in ("raises", "warns"):
        patch.setattr(pytest, name, _without_match(getattr(pytest, name)))


def any_order(patch, module):
    """The same rows must come, in whatever order."""
    for name in ("assert_array_equal", "assert_allclose"):
        if hasattr(module, name):
            patch.setattr(module, name, _on_sorted_rows(getattr(module, name)))


def _without_match(expect):
    return lambda *args, match=None, **options: expect(*args, **options)


def _on_sorted_rows(compare):
    return lambda ours, theirs, **options: compare(_sorted(ours), _sorted(theirs), **options)


def _sorted(rows):
    return np.array(sorted(np.asarray(rows).tolist()))
