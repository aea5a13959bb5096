"""Finding the table in a grid of text: its header, and the titles, units and totals around it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from counterpoise._table.cells import NO_NUMBER, looks_numeric
from counterpoise._table.sheet import Sheet, counted, quoted, tidy, unique_names
from counterpoise._types import Ints, Mask, Rows

_HEAD, _MOST_ABOVE, _MOST_BELOW = 100, 50, 20
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|gesamt|average|mean|count)\b.{0,20}",
    re.I,
)

Row = list[str]


@dataclass(frozen=True)
class Grid:
    columns: list[Any]
    """Arrow arrays of text, with short rows padded."""
    positions: Ints
    fields: Ints
    """How many fields each row really had."""

    def rows(self, rows: Rows) -> list[Row]:
        """Neighbouring rows, as tidy text."""
        first, span = rows[0], rows[-1] - rows[0] + 1
        cells = [
            column.slice(first, span).take(rows - first).to_pylist() for column in self.columns
        ]
        return [[tidy(cell) for cell in row] for row in zip(*cells, strict=True)]


def to_grid(records: Iterable[tuple[int, Row]], width: int) -> Grid:
    """Gather numbered rows, a batch at a time so that few Python strings live at once."""
    chunks: list[list[Any]] = [[] for _ in range(width)]
    positions, fields = [], []
    records = iter(records)
    while batch := list(islice(records, max(1, 2**18 // width))):
        for position, row in batch:
            spare_are_empty = len(row) > width and not "".join(row[width:]).strip()
            positions.append(position)
            fields.append(width if spare_are_empty else len(row))
            if len(row) != width:
                row[:] = (row + [""] * width)[:width]
        for chunk, cells in zip(chunks, zip(*(row for _, row in batch), strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return Grid(columns, np.array(positions, np.int64), np.array(fields, np.int64))


def find_table(
    file: str, grid: Grid, header: int | None, unit: str, *, ends_abruptly: bool = False
) -> Sheet:
    rows = np.flatnonzero(~_rows_equal_to(grid, [""] * len(grid.columns)))
    if len(rows) == 0:
        raise ValueError(f"{file} is empty.")
    head = _Head(grid.rows(rows[:_HEAD]), grid)
    top, start = head.find() if header is None else _given(file, grid.positions[rows], header, unit)
    names = None if top is None else grid.rows(rows[top : top + 1])[0]
    above, body = rows[:start], rows[start:]
    left_out = {"above the data": above if top is None else np.delete(above, top)}
    if names is not None:
        _check_header(file, grid, names, rows[top], body)
        repeats = _rows_equal_to(grid, names)[body] & (sum(map(bool, names)) > 1)
        left_out["repeating the header"], body = body[repeats], body[~repeats]
    stop = len(body) - _count_footers(grid, body, head, ends_abruptly)
    left_out["below the data"], body = body[stop:], body[:stop]
    _check_widths(file, grid, body)

    notes = [_note(grid, gone, place, unit) for place, gone in left_out.items() if len(gone)]
    if names is None:
        notes.append("No header was found, so columns are named by position: column1, column2...")
    whole = len(body) and body[-1] - body[0] + 1 == len(body)
    cells = [c.slice(body[0], len(body)) if whole else c.take(body) for c in grid.columns]
    given = names or [""] * len(cells)
    used = [j for j, column in enumerate(cells) if given[j] or not _is_empty(column)]
    kept = range(used[0], used[-1] + 1) if used else range(0)
    # pandas and R write their row labels first, under no name.
    final, renamed = unique_names(
        given[j] or ("index" if names and j == kept[0] else "") for j in kept
    )
    return Sheet(
        file,
        "",
        {name: cells[j] for name, j in zip(final, kept, strict=True)},
        grid.positions[body],
        unit,
        (*notes, *renamed),
        header=None if names is None else [names[j] for j in kept],
        ends_abruptly=bool(ends_abruptly and len(body) and body[-1] == len(grid.positions) - 1),
    )


class _Head:
    """The first rows of a grid. The later of them show what a row of data looks like."""

    def __init__(self, rows: list[Row], grid: Grid) -> None:
        self.rows, self.grid = rows, grid
        self.width = max(map(_filled, rows))
        full = [row for row in rows if 2 * _filled(row) > self.width]
        self.numeric = []
        for j, cells in enumerate(zip(*full[len(full) // 3 :][-30:], strict=True)):
            present = [cell for cell in cells if cell.lower() not in NO_NUMBER]
            if present and 2 * sum(map(looks_numeric, present)) >= len(present):
                self.numeric.append(j)
        self.textual = sorted(set(range(len(grid.columns))) - set(self.numeric))

    def find(self) -> tuple[int | None, int]:
        """The header's place, if there is one, and that of the first row of data."""
        leading = self.rows[:_MOST_ABOVE]
        full = [i for i, row in enumerate(leading) if self._is_full(row)] or [0]
        data = next((i for i in full if not self._is_names(leading[i])), len(leading))
        if not self.numeric:
            data = min(data, full[0] + 1)
        if not (candidates := [i for i in range(data) if self._is_names(leading[i])]) or (
            data == full[0] and all(_filled(leading[i]) < 2 for i in candidates)
        ):
            while data and self._count(leading[data - 1])[0] and _filled(leading[data - 1]) > 1:
                data -= 1
            return None, data
        top = max(candidates, key=lambda i: len(set(leading[i]) - {""}))
        start = top + 1
        while start < min(top + 3, len(self.rows) - 1) and self._is_units(self.rows[start]):
            start += 1
        return top, start

    def _is_full(self, row: Row) -> bool:
        """Whether a row has too many cells for a title, or for a detail such as "Date: ..."."""
        if self.width > 2 and _filled(row) == 2 and all(row[:2]) and row[0].endswith(":"):
            return False
        return _filled(row) >= min(self.width, max(3, self.width // 2 + 1))

    def _count(self, row: Row) -> tuple[int, int]:
        """The numbers and the words that a row has in number columns."""
        cells = [row[j] for j in self.numeric if row[j].lower() not in NO_NUMBER]
        numbers = sum(map(looks_numeric, cells))
        return numbers, len(cells) - numbers

    def _recurs(self, row: Row) -> bool:
        """Whether a row's text is found again in its column, as a category's would be."""
        return any(
            pc.sum(pc.equal(self.grid.columns[j], row[j])).as_py() > 1
            or sum(other[j] == row[j] for other in self.rows) > 1
            for j in self.textual[-20:]
            if row[j]
        )

    def _is_names(self, row: Row) -> bool:
        numbers, words = self._count(row)
        if words > numbers:
            return True
        if not self.numeric:
            copies = sum(other == row for other in self.rows)
            return not self._recurs(row) or (copies > 1 and not self._has_lookalike(row))
        if self._recurs(row):
            return False
        return words > 0 or self._is_numbered(row)

    def _has_lookalike(self, row: Row) -> bool:
        return any(other != row and any(map(str.__eq__, other, row)) for other in self.rows)

    def _is_numbered(self, row: Row) -> bool:
        """Whether names such as 0, 1, 2, years or wavelengths stand over the number columns."""
        cells = [row[j] for j in self.numeric if row[j]]
        if row is not self.rows[0] or not all(re.fullmatch(r"\d{1,9}(\.\d+)?", c) for c in cells):
            return False
        if len(cells) > 2 and cells == [str(place) for place in range(len(cells))]:
            return True
        # Otherwise it takes a name over a column whose values repeat, as labels do.
        named = any(
            row[j] and 2 * len({other[j] for other in self.rows}) < len(self.rows)
            for j in self.textual
        )
        return named and len(cells) > 1 and all(a < b for a, b in pairwise(map(float, cells)))

    def _is_units(self, row: Row) -> bool:
        if all(re.fullmatch(r"[-=:]{3,}|", cell) for cell in row):
            return True
        numbers, words = self._count(row)
        marked = words > 0 or any(row[j] == "-" for j in self.numeric)
        return marked and numbers == 0 and not self._recurs(row)

    def is_total(self, row: Row) -> bool:
        words = [cell for cell in row if cell and not looks_numeric(cell)]
        if len(words) != 1 or not _TOTAL.fullmatch(words[0]):
            return False
        return not self._recurs(row)


def _given(file: str, positions: Ints, header: int, unit: str) -> tuple[int | None, int]:
    if header == 0:
        return None, 0
    if header not in positions:
        raise ValueError(f"{file} has nothing on {unit} {header}, so it cannot be the header.")
    top = int(np.searchsorted(positions, header))
    return top, top + 1


def _count_footers(grid: Grid, body: Rows, head: _Head, ends_abruptly: bool) -> int:
    """How many of the last rows are totals, or remarks of one cell."""
    tail = body[1:][-_MOST_BELOW:]
    if len(tail) == 0:
        return 0
    for count, (place, row) in enumerate(zip(tail[::-1], grid.rows(tail)[::-1], strict=True)):
        text = "".join(row)
        alone = _filled(row) == 1 and (head.width > 2 or grid.fields[place] < len(row))
        wordy = " " in text or text.startswith(("#", "`", "*"))
        apart = grid.positions[place] - grid.positions[body[-count - 2]] > 1
        maybe_cut = ends_abruptly and count == 0 and not apart and not text.startswith(("#", "`"))
        remark = alone and wordy and not looks_numeric(text)
        if not head.is_total(row) and not (remark and not maybe_cut):
            return count
    return len(tail)


def _check_header(file: str, grid: Grid, names: Row, top: int, body: Rows) -> None:
    """A header of another width would put names over the wrong columns."""
    fields, width = grid.fields[top], len(names)
    if fields > width or not all(_is_empty(column.take(body)) for column in grid.columns[fields:]):
        raise ValueError(
            f"The header of {file}, on line {grid.positions[top]}, has {counted(fields, 'name')} "
            f"but the rows have {counted(width, 'field')}. Name every column, and put quotes "
            "around cells that hold the separator."
        )


def _check_widths(file: str, grid: Grid, body: Rows) -> None:
    width = len(grid.columns)
    odd = body[grid.fields[body] != width]
    if len(odd) and _is_empty(grid.columns[-1].take(body)):  # A separator that ends most lines.
        odd = odd[grid.fields[odd] != width - 1]
    if len(odd):
        fields = grid.fields[odd[0]]
        if fields > width:
            cause = "Put quotes around cells that hold the separator."
        elif odd[0] == body[-1]:
            cause = "The file looks truncated: save it again, or remove that line."
        else:
            cause = "Complete that line or remove it."
        raise ValueError(
            f"Line {grid.positions[odd[0]]} of {file} has {counted(fields, 'field')}, "
            f"where the others have {width}. {cause}"
        )


def _rows_equal_to(grid: Grid, row: Row) -> Mask:
    equal = np.ones(len(grid.positions), bool)
    for column, cell in zip(grid.columns, row, strict=True):
        if not equal.any():
            break
        equal &= pc.equal(_trimmed(column), cell).to_numpy()
    return equal


def _trimmed(column: Any) -> Any:
    return pc.utf8_trim(column, " \t\n\0\xa0\ufeff")


def _is_empty(column: Any) -> bool:
    return not any(pc.max(pc.binary_length(_trimmed(c))).as_py() for c in (column[:9], column))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _note(grid: Grid, rows: Rows, place: str, unit: str) -> str:
    text = quoted(" ".join(filter(None, grid.rows(rows[:1])[0])))
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return f"Left out {unit} {grid.positions[rows[0]]} ({text}){more}, {place}."
