"""MARS and FDA beside R's earth and mda, each with its default settings.

R is given a ready numeric matrix, with categories already dummy-coded, and times only its own fit:
the best of as many as run in half a second. Our time starts from the raw table. The races need
`Rscript` on the PATH with both packages, and are left out without it.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, make_friedman1

from benchmarks.harness import DATA, Figure, Race, Timed, peak_bytes, real
from counterpoise.discriminant import FlexibleDiscriminantAnalysis, MARSRegressor

TITLE = "MARS and flexible discriminant analysis"

PACKAGES = "suppressMessages({library(earth); library(mda)})"
SCRIPT = """
{packages}
table <- matrix(readBin("table.bin", "double", {cells}), ncol = {width}, byrow = TRUE)
x <- table[, -1]
colnames(x) <- paste0("x", seq_len(ncol(x)))
y <- table[, 1]
class <- if ({classify}) factor(y)
times <- c()
while (sum(times) < 0.5) {{
  start <- Sys.time()
  {fit}
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(min(times))
"""


def has_r():
    if shutil.which("Rscript") is None:
        return False
    return subprocess.run(["Rscript", "-e", PACKAGES], capture_output=True).returncode == 0


def in_r(X, y, classify, degree, max_terms):
    matrix = pd.get_dummies(pd.DataFrame(X), drop_first=True).to_numpy(np.float64)
    table = np.column_stack([y, matrix])
    settings = f"degree = {degree}, nprune = {max_terms or 'NULL'}"
    fit = f"fda(class ~ x, method = earth, {settings})" if classify else f"earth(x, y, {settings})"
    script = SCRIPT.format(
        packages=PACKAGES,
        cells=table.size,
        width=table.shape[1],
        classify=str(classify).upper(),
        fit=fit,
    )
    with tempfile.TemporaryDirectory() as folder:
        table.tofile(Path(folder, "table.bin"))
        Path(folder, "fit.R").write_text(script)
        return Timed(float(subprocess.check_output(["Rscript", "fit.R"], cwd=folder)))


def race(data, X, y, *, classify=False, degree=1, max_terms=None):
    model = FlexibleDiscriminantAnalysis if classify else MARSRegressor
    return Race(
        f"{'FDA' if classify else 'MARS'} fit, degree {degree}",
        data,
        lambda: model(degree=degree, max_terms=max_terms).fit(X, y),
        {
            "R earth and mda" if classify else "R earth": partial(
                in_r, X, y, classify, degree, max_terms
            )
        },
    )


def races():
    for degree in (1, 2):
        yield race(
            "diabetes, 442 x 10", *load_diabetes(scaled=False, return_X_y=True), degree=degree
        )
        for rows in (1000, 100_000):
            X, y = make_friedman1(rows, noise=1, random_state=0)
            yield race(f"Friedman 1, {rows:,} x 10", X, y, degree=degree)
    X = pd.read_csv(DATA / "insurance.csv.gz").query("split == 'train'").drop(columns="split")
    y = (X.pop("CARAVAN") == "insurance").to_numpy()
    yield race("insurance, 6,877 x 85", X, y, classify=True, max_terms=13)
    dummies = pd.get_dummies(X, drop_first=True).to_numpy(np.float64)
    yield race("insurance, dummy-coded", dummies, y, classify=True, max_terms=13)
    yield race("cover", *real("cover"), classify=True)


def memory(data, degree):
    setup = f"""
from counterpoise.discriminant import FlexibleDiscriminantAnalysis
X, y = real({data!r})
model = FlexibleDiscriminantAnalysis(degree={degree})
model.fit(X[::50].copy(), y[::50])
"""
    return f"{peak_bytes(setup, 'model.fit(X, y)') / real(data)[0].nbytes:.1f}x the input"


def cases():
    if has_r():
        yield from races()
    for data in ("cover", "skin"):
        for degree in (1, 2):
            yield Figure(f"FDA fit memory, degree {degree}", data, partial(memory, data, degree))
