"""Options that several commands share.

A command takes `reading: Reading = AS_IT_IS` and calls `reading.load(file)`.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from counterpoise._table.load import Dataset

Json = Annotated[
    bool, Parameter(name="--json", help="Print the result as JSON.", show_default=False)
]
Seed = Annotated[int, Parameter(help="Seed for every random choice.")]
Jobs = Annotated[int | None, Parameter(help="Threads to use. By default, every core.")]
Scale = Annotated[
    Literal["standard", "minmax", "robust", "none"],
    Parameter(help="How columns are scaled before distances are measured."),
]
_Several = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading:
    target: str | None = None
    """The label column, by name or position (1 is the first). By default, the last column."""
    positive: str | None = None
    """The class of interest. Any others become one class."""
    drop: _Several = ()
    """Columns to leave out, separated by commas."""
    categorical: _Several = ()
    """Columns to treat as categories though they hold numbers, separated by commas."""
    missing: _Several = ()
    """A cell value that means missing. Repeat the option for more."""
    sheet: str | None = None
    """The sheet of a workbook, by name."""
    header: int | None = None
    """The line that holds the column names, or 0 if none does."""
    separator: str | None = None
    """The character between fields, or 'tab' or 'space'."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where 1,234 could be read either way."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order in dates, where 01/02/2024 could be read either way."""
    encoding: str | None = None
    """The encoding of text that is not Unicode, such as cp1252."""

    def load(self, file: Path) -> "Dataset":
        from counterpoise._table.load import load_dataset

        return load_dataset(file, **asdict(self))


AS_IT_IS = Reading()


def to_scale(scale: str) -> str | None:
    """The library's spelling of a `--scale` value."""
    return None if scale == "none" else scale
