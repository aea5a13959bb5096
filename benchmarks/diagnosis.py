"""A full diagnosis beside a quick one on the same table. The full one may cost five times as much.

The commands run in a new process each time, with compiled kernels cached, so they include
start-up and reading the file. The Python calls start from an array in memory.
"""

import subprocess
import sys
from functools import partial

from benchmarks.harness import DATA, Race, real
from counterpoise import diagnose

TITLE = "Diagnosis"


def command(path, *options):
    words = [sys.executable, "-m", "counterpoise", "diagnose", path, "--target", "target"]
    subprocess.run([*words, *options], check=True, capture_output=True)


def cases():
    full = partial(command, DATA / "cover.parquet")
    yield Race("counterpoise diagnose", "cover", full, {"--quick": partial(full, "--quick")})
    X, y = real("cover")

    def call(quick):
        return diagnose(X, y, quick=quick).to_dict()

    yield Race("diagnose", "cover", partial(call, False), {"quick=True": partial(call, True)})
