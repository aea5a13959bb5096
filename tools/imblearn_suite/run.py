"""Find the installed test modules, and run them with `imblearn` standing for `counterpoise`."""

import ast
import sys
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PUBLIC = ["", ".base", ".combine", ".datasets", ".ensemble", ".metrics", ".metrics.pairwise"]
PUBLIC += [".model_selection", ".over_sampling", ".pipeline", ".under_sampling"]
# These test the downloader, and the peer's own docstrings, signatures and dependency list.
NOT_OFFERED = {"test_zenodo", "test_public_functions", "test_min_dependencies"}


def public_tests():
    """Each test module that imports public modules only, under a name like `ensemble_forest`."""
    root = Path(distribution("imbalanced-learn").locate_file("imblearn"))
    allowed = {f"imblearn{name}" for name in PUBLIC}
    for path in sorted(root.rglob("test_*.py")):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        modules = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
        used = {name for name in modules if name.startswith("imblearn")}
        if used <= allowed and path.stem not in NOT_OFFERED:
            yield f"{path.relative_to(root).parts[0]}_{path.stem.removeprefix('test_')}", path


def run(plugins, options):
    """Run them through links in a scratch folder, so that pytest never imports their package."""
    for name in PUBLIC:
        sys.modules[f"imblearn{name}"] = import_module(f"counterpoise{name}")
    with TemporaryDirectory() as folder:
        for name, path in public_tests():
            Path(folder, f"{name}.py").symlink_to(path)
        settings = Path(folder, "pytest.ini")
        settings.write_text("[pytest]\npython_files = *.py\n")
        quiet = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
        return pytest.main([folder, "-c", str(settings), *quiet, *options], plugins)
