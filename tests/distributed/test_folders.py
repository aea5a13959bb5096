"""The commands on a folder or glob of files."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from counterpoise.cli import main
from counterpoise.distributed import clusters, folder, resampling
from counterpoise.distributed.listing import list_files
from tests.distributed.tables import make_table
from tests.distributed.test_diagnosis import assert_close, exact_parts

pytestmark = pytest.mark.usefixtures("serial")


@pytest.fixture(autouse=True)
def no_processes(monkeypatch, tmp_path):
    monkeypatch.setattr(clusters, "cluster", lambda *_, **__: nullcontext())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    table = make_table("mixed", classes=3).sort_values("y", kind="stable", ignore_index=True)
    table.insert(0, "customer_id", [f"C{number}" for number in range(len(table))])
    table.insert(1, "late", np.arange(len(table)) // 399)
    table.loc[390:, "b"] += 0.5
    table.loc[[5, 200], "y"] = None
    return table


def save(table, suffix, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    pieces = {f"parts/part.{i}": table[35 * i : 35 * i + 35] for i in range(12)}
    for name, piece in {**pieces, "whole": table}.items():
        if suffix == "csv":
            piece.to_csv(f"{name}.csv", sep=";", index=False)
        else:
            piece.to_parquet(f"{name}.parquet", index=False, row_group_size=10)


def run(capsys, *words):
    code = main([*words, "--json"])
    out, errors = capsys.readouterr()
    assert code == 0, errors
    return json.loads(out)


@pytest.mark.parametrize(("suffix", "path"), [("csv", "parts"), ("parquet", "parts/*.parquet")])
@pytest.mark.parametrize("options", [[], ["--positive", "RARE", "--drop", "c"]])
def test_a_folder_is_diagnosed_as_one_file(
    table, suffix, path, options, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(folder, "_PIECE_CELLS", 200)
    monkeypatch.setattr(folder, "_SAMPLE_ROWS", 1)
    save(table, suffix, tmp_path)
    whole = run(capsys, "diagnose", f"whole.{suffix}", "--quick", *options)
    parted = run(capsys, "diagnose", path, "--quick", "--rows", "rows.csv", *options)
    assert_close(exact_parts(parted), exact_parts(whole))
    scored = pd.read_csv("rows.csv").query("label == 'rare'")
    assert scored["row"].tolist() == (np.flatnonzero(table["y"].fillna("") == "rare") + 1).tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("method", ["enn", "smote", "random-over"])
def test_a_folder_is_resampled_to_partitioned_parquet(table, suffix, method, tmp_path, capsys):
    save(table, suffix, tmp_path)
    options = "--method", method, "--provenance"
    whole = run(capsys, "resample", f"whole.{suffix}", "--output", "one.parquet", *options)
    parted = run(capsys, "resample", "parts", "--output", "out", *options)
    for key in ("classes_before", "classes_after", "kept", "removed", "copied", "synthetic"):
        assert parted[key] == whole[key]
    one, many = pd.read_parquet("one.parquet"), pd.read_parquet("out")
    kept = parted["kept"]
    pd.testing.assert_frame_equal(many.iloc[:kept, :-1], one.iloc[:kept, :-1])
    assert many["y"].value_counts().to_dict() == parted["classes_after"]
    sources = many["provenance"].str.split().str[1].astype(int) - 1
    assert many["y"].tolist() == table["y"][sources].tolist()
    assert many["customer_id"].isna().sum() == parted["synthetic"]


def test_whole_number_labels_and_a_strategy(tmp_path, capsys):
    save(make_table("floats"), "csv", tmp_path)
    done = run(capsys, "resample", "parts", "--output", "out", "--strategy", "1=100")
    assert pd.read_parquet("out")["y"].value_counts()[1] == done["classes_after"]["1"] == 100


def test_nothing_appears_if_a_part_fails(table, tmp_path, capsys, monkeypatch):
    def fail_late(table, path):
        if path.stem.endswith("7"):
            raise OSError(28, "full")
        path.touch()

    save(table, "parquet", tmp_path)
    monkeypatch.setattr(resampling, "_save", fail_late)
    assert main(["resample", "parts", "--output", "out"]) == 1
    assert "nothing was written" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "whole.parquet"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("resample parts --output parts", "is not empty"),
        ("resample parts --output whole.csv", "names a file"),
        ("resample parts --output new.csv", "names a file"),
        ("resample parts --output out --method all-knn", "For a folder, use random-over, smote"),
        ("resample parts --output out --method smote+enn", "no distributed form"),
        ("diagnose nothing*.csv", "no file in"),
        ("diagnose parts --target label", "no column 'label'"),
        ("diagnose whole.csv --scheduler local", "needs a folder"),
        ("diagnose *.csv", "not parts of one table"),
        ("diagnose keyed", "'year=2024'"),
    ],
)
def test_bad_input_names_its_cause(table, command, message, tmp_path, capsys):
    save(table, "csv", tmp_path)
    table.drop(columns="a").to_csv("other.csv", index=False)
    (tmp_path / "keyed" / "year=2024").mkdir(parents=True)
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


def test_a_label_by_position_must_be_one_column_in_every_file(tmp_path, capsys):
    part = pd.DataFrame({"x": np.arange(40.0) % 7, "flag": [0, 1] * 20, "y": list("aaab") * 10})
    save_parts([part, part[["x", "y", "flag"]]], "csv", tmp_path)
    assert main(["diagnose", "parts", "--quick"]) == 1
    assert "the label could be 'y', 'flag'" in " ".join(capsys.readouterr().err.split())
    assert main(["diagnose", "parts", "--quick", "--target", "y"]) == 0
    assert "80 rows" in capsys.readouterr().out


def save_parts(parts, suffix, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(parts):
        getattr(part, f"to_{suffix}")(f"parts/{number}.{suffix}", index=False)


def assert_read_as_one_file(whole, suffix, capsys):
    getattr(whole, f"to_{suffix}")(f"whole.{suffix}", index=False)
    options = "--target", "y", "--method", "enn"
    run(capsys, "resample", f"whole.{suffix}", "--output", "one.parquet", *options)
    run(capsys, "resample", "parts", "--output", "out", *options)
    pd.testing.assert_frame_equal(pd.read_parquet("out"), pd.read_parquet("one.parquet"))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_and_columns_may_be_empty(suffix, tmp_path, capsys):
    whole = make_table("mixed")
    whole.loc[:199, ["town", "day"]] = None
    blank = whole[:200].assign(town=np.nan, day=np.nan)
    save_parts([whole[:0], blank, whole[200:]], suffix, tmp_path)
    (tmp_path / "parts" / f"9.{suffix}").touch()
    assert_read_as_one_file(whole, suffix, capsys)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_late_cells_settle_codes_and_dates(suffix, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(folder, "_SAMPLE_ROWS", 1)
    place = np.arange(400) % 200
    whole = make_table("floats").assign(
        zip=np.where(place > 150, "01234", (12345 + place % 5).astype(str)),
        day=[f"{1 + day:02}/01/2020" for day in place // 10],
    )
    save_parts([whole[:200], whole[200:]], suffix, tmp_path)
    assert_read_as_one_file(whole, suffix, capsys)


@pytest.mark.parametrize(("row", "place"), [(203, "line 5 of 1.csv"), (300, "1.csv: Column 'b'")])
def test_a_bad_cell_is_named_with_its_file(row, place, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(folder, "_SAMPLE_ROWS", 1)
    whole = make_table("floats").astype({"b": object})
    whole.loc[row, "b"] = "oops"
    save_parts([whole[:200], whole[200:]], "csv", tmp_path)
    assert main(["diagnose", "parts", "--quick"]) == 1
    assert place in " ".join(capsys.readouterr().err.split())


def test_no_folder_is_passed_over_in_silence(tmp_path):
    names = "a=1.csv", "more/b.csv", "_temporary/c.csv"
    for name in (*(f"data/{name}" for name in names), "keyed/year=2024/d.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for pattern in ("data/**/*.csv", "data/**"):
        assert [file.name for file in list_files(pattern)] == ["a=1.csv", "b.csv"]
    for path in ("data", "data/*"):
        with pytest.raises(ValueError, match="'more', whose files would be left out"):
            list_files(path)
    with pytest.raises(ValueError, match="'year=2024'"):
        list_files("keyed/*/*.csv")
    assert len(list_files("keyed/year=2024")) == 1
