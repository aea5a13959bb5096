"""Writing tables and other outputs: whole or not at all, and never over an input."""

import errno
import gzip
import io
import math
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from counterpoise._table.sheet import FilePath

_FORMATS = {
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".csv.gz": "text",
    ".tsv.gz": "text",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _CELL_DIGITS = 1_048_575, 16_384, 32_767, 15


def output_format(path: FilePath) -> str:
    """The format that the ending of the name asks for: text, parquet or xlsx."""
    for ending, kind in _FORMATS.items():
        if str(path).lower().endswith(ending):
            return kind
    raise ValueError(f"Cannot tell what format to give {path}. End it in {', '.join(_FORMATS)}.")


def check_output(path: FilePath, *, inputs: Iterable[FilePath] = (), table: bool = False) -> None:
    """Refuse an output that cannot or must not be written. Call it before long work."""
    path = Path(path)
    if path.exists():
        if not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file to write.")
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise ValueError(f"{path} is the input, which is never overwritten. Name another file.")
    if table:
        output_format(path)
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def atomic_path(path: FilePath, *, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """Give a draft path with the same ending, which replaces `path` if the block succeeds."""
    check_output(path, inputs=inputs)
    final = Path(path).resolve()
    draft = final.with_name(f".draft-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())  # Some file systems report a full disk only now.
        draft.replace(final)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, f"{reason}, so nothing was written", str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    table: Any,
    path: FilePath,
    *,
    inputs: Iterable[FilePath] = (),
    separator: str = ",",
    header: bool = True,
) -> None:
    """Write a pandas frame, without its index, in the format that the name's ending gives.

    Parquet also takes an Arrow table. `separator` and `header` apply to delimited text.
    """
    kind, name = output_format(path), str(path).lower()
    with atomic_path(path, inputs=inputs) as draft:
        if kind == "parquet":
            _write_parquet(table, draft)
        elif kind == "xlsx":
            _write_workbook(table, draft)
        else:
            separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else separator
            _write_text(table, draft, separator, header, packed=name.endswith(".gz"))


def _write_text(frame: Any, path: Path, separator: str, header: bool, packed: bool) -> None:
    with path.open("wb") as file:
        # Neither the draft's name nor the time goes in, so equal tables give equal files.
        sink: Any = gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file
        with io.TextIOWrapper(sink, encoding="utf-8", newline="") as text:
            frame.to_csv(text, sep=separator, header=header, index=False, lineterminator="\n")


def _write_parquet(table: Any, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    with path.open("wb") as file:
        pq.write_table(table, file)


def _write_workbook(frame: Any, path: Path) -> None:
    import xlsxwriter

    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"A workbook holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns, and this table "
            f"has {len(frame):,} of {frame.shape[1]:,}. Write .csv or .parquet instead."
        )
    # The archive is built in memory, since xlsxwriter leaves it open when a write to it fails.
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(archive, options)
        sheet = book.add_worksheet()
        try:
            _fill_sheet(book, sheet, frame)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()
    path.write_bytes(archive.getbuffer())


def _fill_sheet(book: Any, sheet: Any, frame: Any) -> None:
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    for row, values in enumerate(chain([map(str, frame.columns)], rows)):
        for column, value in enumerate(values):
            if value is None:
                continue
            if isinstance(value, bool | np.bool_):
                sheet.write_boolean(row, column, bool(value))
            elif _fits_number_cell(value):
                sheet.write_number(row, column, value)
            elif isinstance(value, datetime) and value.year > 1900 and not value.tzinfo:
                sheet.write_datetime(row, column, value, day if value.time() == time() else moment)
            elif len(text := str(value)) > _CELL_CHARACTERS:
                raise ValueError(
                    f"Column {frame.columns[column]!r} holds more than the {_CELL_CHARACTERS:,} "
                    "characters that fit a workbook's cell. Write .csv or .parquet instead."
                )
            elif text.startswith("<r>") and text.endswith("</r>"):
                # xlsxwriter would take this for its own markup and copy it in unescaped.
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text)  # Never a formula or a link.


def _fits_number_cell(value: Any) -> bool:
    if isinstance(value, int | np.integer):
        return abs(int(value)) < 10**_CELL_DIGITS
    return isinstance(value, float | np.floating) and math.isfinite(value)
