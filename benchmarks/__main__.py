"""Rebuild the suites' sections of docs/benchmarks.md: `python -m benchmarks [SUITE ...]`."""

import argparse
import importlib
import os
import platform
import re
import warnings
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from benchmarks.harness import Race, seconds

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
SUITES = sorted(path.stem for path in HERE.glob("*.py") if "\nTITLE = " in path.read_text())
INTRODUCTION = """# Benchmarks

`pip install -e ".[bench]"`, then `python -m benchmarks` rebuilds this page; name a suite to rebuild
its section alone. Each row times Counterpoise and its peers in one run, with every core on offer to
both. A time is the best of the calls that fit in half a second, or a single call if it is longer;
our kernels are compiled beforehand. Speed-up is the fastest peer's time over ours, and a loss is in
**bold**. Real tables are read from the folder that `COUNTERPOISE_DATA` names; the
[limits page](limits.md#data-used-in-tests-and-benchmarks) credits them. Other inputs are Gaussian
classes whose centres lie two deviations apart. IR is the largest class's rows over the smallest's.
"""


def show(time):
    return f"{time:.3g} s" if time >= 0.9995 else f"{1000 * time:.3g} ms"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 1.1 else f"{ratio:.2f}x"


def run_race(race, ratios):
    if race.warm:
        race.ours()
    ours = seconds(race.ours)
    theirs = {name: seconds(job) for name, job in race.peers.items()}
    for name, time in theirs.items():
        ratios.setdefault((race.method, name), []).append(time / ours)
    peers = ", ".join(f"{name} {show(theirs[name])}" for name in sorted(theirs, key=theirs.get))
    if race.floor:
        peers += f"; floor {show(seconds(race.floor))}"
    speed_up = ""
    if theirs:
        ratio = min(theirs.values()) / ours
        speed_up = times(ratio) if ratio >= 1 else f"**{times(ratio)}**"
        ratios.setdefault((race.method, None), []).append(ratio)
    return f"| {race.method} | {race.data} | {show(ours)} | {peers} | {speed_up} |"


def means(ratios):
    """Geometric means, against the fastest peer and against each that ran on every input."""
    for (method, peer), best in ratios.items():
        if peer is None and len(best) > 1:
            each = {
                p: r for (m, p), r in ratios.items() if m == method and p and len(r) == len(best)
            }
            others = [f"{times(geometric_mean(r))} {p}" for p, r in each.items() if r != best]
            yield f"| {method} | {times(geometric_mean(best))} | {', '.join(others)} |"


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    packages = ("numba", "numpy", "scikit-learn", "imbalanced-learn")
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.processor()}; Python "
        f"{platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def run_suite(name, only):
    suite = importlib.import_module(f"benchmarks.{name}")
    races, figures, ratios = [], [], {}
    for case in suite.cases():
        if not re.search(only, f"{case.method} {case.data}"):
            continue
        if isinstance(case, Race):
            races.append(line := run_race(case, ratios))
        else:
            figures.append(line := f"| {case.method} | {case.data} | {case.measure()} |")
        print(line, flush=True)
    parts = [f"## {suite.TITLE}", f"{suite.__doc__.strip()}\n\nSuite `{name}`, on {machine()}"]
    for header, lines in [
        ("| Method | Input | Ours | Peers | Speed-up |", races),
        ("| Geometric mean | Against the fastest | Against each |", list(means(ratios))),
        ("| Measurement | Input | Result |", figures),
    ]:
        if lines:
            parts.append("\n".join([header, re.sub(r"[^|]+", "---", header), *lines]))
    print(*means(ratios), sep="\n")
    return "\n\n".join(parts) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run matching rows and leave the page alone")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.suites or SUITES:
        section = run_suite(name, options.only)
        if not options.only:
            old = re.split(r"\n(?=## )", PAGE.read_text())[1:] if PAGE.exists() else []
            sections = {re.search(r"Suite `(\w+)`", text)[1]: text for text in [*old, section]}
            order = sorted(sections.keys() & SUITES, key=lambda suite: (suite != "overlap", suite))
            PAGE.write_text("\n".join([INTRODUCTION, *(sections[suite] for suite in order)]))


if __name__ == "__main__":
    main()
