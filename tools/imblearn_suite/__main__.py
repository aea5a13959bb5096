"""`python -m tools.imblearn_suite [pytest options]`: non-zero if any failure is unsorted."""

import sys
from collections import Counter
from inspect import signature

import pytest

from tools.imblearn_suite.run import run
from tools.imblearn_suite.table import kind_of


class Sorter:
    """A pytest plugin that turns each explained failure into an expected one, and counts them."""

    def __init__(self):
        self.counts = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        try:
            return (yield)
        except (Exception, pytest.fail.Exception) as error:
            kind = kind_of(pyfuncitem.path.stem, pyfuncitem.originalname)
            if kind is None or (kind.sign and kind.sign not in str(error)):
                raise
        if kind.allowance:
            with pytest.MonkeyPatch.context() as patch:
                kind.allowance(patch, pyfuncitem.module)
                names = signature(pyfuncitem.obj).parameters
                pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
        self.counts[kind.name] += 1
        pytest.xfail(kind.name)

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("sorted failures")
        for name, count in self.counts.most_common():
            terminalreporter.line(f"{count:4}  {name}")


if __name__ == "__main__":
    sys.exit(run([Sorter()], sys.argv[1:]))
