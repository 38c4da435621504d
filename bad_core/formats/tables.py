"""Tables as people save them: any usual separator, a title on top, gaps, untidy headers."""

import csv
import difflib
import io
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadMotionError
from . import limits

_SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
_HEADER_WITHIN_LINES = 30
FENCE = "```"
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,30})([.,]0{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_YES = {"yes", "y", "true", "1", "1.0", "x", "on", "\u2713", "\u2714"}
_NO = {"no", "n", "false", "0", "0.0", "-", "off", ""}


@dataclass(frozen=True)
class Row:
    """One record. `row[column]` is its stripped text, empty where the cell or column is absent."""

    place: str
    """Where it stands, for messages: "shots.csv, line 4"."""
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> BadMotionError:
        return BadMotionError(f"{self.place}: {cause}")

    def number(self, column: str) -> float:
        """A finite number, written with a decimal point or a decimal comma."""
        text = self[column]
        if _MAYBE_THOUSANDS.fullmatch(text):
            point, plain = text.replace(",", "."), text.replace(",", "")
            raise self.error(f"{column} is {text!r}, which is ambiguous. Write {point} or {plain}.")
        if _NUMBER.fullmatch(text) and math.isfinite(value := float(text.replace(",", "."))):
            return value
        raise self.error(f"{column} is {self._shown(column)}. Write a plain number, such as 2.5.")

    def whole_number(self, column: str) -> int:
        if match := _WHOLE_NUMBER.fullmatch(self[column]):
            return int(match[1])
        raise self.error(f"{column} is {self._shown(column)}. Write a whole number, digits only.")

    def flag(self, column: str) -> bool:
        word = self[column].casefold()
        if word not in _YES | _NO:
            raise self.error(f"{column} is {self._shown(column)}. Write yes or no.")
        return word in _YES

    def _shown(self, column: str) -> str:
        return repr(self[column][:40]) if self[column] else "empty"


def read_text(path: str | os.PathLike[str]) -> str:
    """A UTF-8 file's text with plain newlines, or an error that says what is wrong with it."""
    with limits.reading(path):
        limits.check_file_size(Path(path), limits.MAX_TABLE_BYTES, may_be_empty=True)
        return Path(path).read_text(encoding="utf-8-sig")


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    problems: list[str] | None = None,
) -> list[Row]:
    """The rows under the header, which must name every required column. Cells may be empty.

    Given a list of `problems`, a row with too many cells is reported there and left out.
    """
    name, text = Path(path).name, read_text(path)
    header = find_header(text, required, optional)
    if header is None:
        raise BadMotionError(
            f"{name} has no header row that names {', '.join(required)}. "
            f"Start it with a line such as: {','.join([*required, *optional])}"
        )
    header_line, separator = header
    records = _records(text, header_line, separator, name)
    _, titles = next(records)
    columns = column_names(titles, [*required, *optional], f"{name}, line {header_line}")
    rows = []
    for line, cells in records:
        # Files joined end to end repeat their header.
        if not any(cells) or cells == titles or cells[0].startswith(FENCE):
            continue
        row = Row(f"{name}, line {line}", line, dict(zip(columns, cells, strict=False)))
        if _TOTAL.fullmatch(row[required[0]]):
            continue
        if not any(cells[len(columns) :]):
            rows.append(row)
            continue
        error = row.error(
            f"it has {len(cells)} cells, and the header has {len(columns)}. "
            f'Put "quotes" round any text or number that holds {separator!r}.'
        )
        if problems is None:
            raise error
        problems.append(str(error))
    return rows


def find_header(
    text: str, required: Sequence[str], optional: Sequence[str] = ()
) -> tuple[int, str] | None:
    """The number of the line that best names the columns, and the separator that it uses."""
    known = {*required, *optional}
    found = []
    top = text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]
    for line, content in enumerate(top, start=1):
        for separator in _SEPARATORS:
            names = [_column_name(title) for title in content.split(separator)]
            if set(required) <= set(names):
                # Spreadsheets that separate with semicolons leave a lone column's commas bare.
                used = separator if len(names) > 1 else NO_SEPARATOR
                found.append((len(known.intersection(names)), -line, len(names), used))
    if not found:
        return None
    _, line, _, separator = max(found)
    return -line, separator


def column_names(titles: Sequence[str], known: Sequence[str], place: str) -> list[str]:
    """Titles in their plain form ("In place" is in_place). A doubled or misspelt one is refused."""
    joined = {column.replace("_", ""): column for column in known}
    names = [joined.get(name, name) for name in map(_column_name, titles)]
    absent = [column for column in known if column not in names]
    for title, name in zip(titles, names, strict=True):
        if name in known and names.count(name) > 1:
            raise BadMotionError(f"{place}: {name} is there twice. Remove or rename one.")
        if name not in known and (meant := difflib.get_close_matches(name, absent, 1, 0.8)):
            raise BadMotionError(
                f"{place}: {title!r} looks like {meant[0]}. "
                f"Call it {meant[0]}, or something unlike it to have it ignored."
            )
    return names


def _column_name(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", title.casefold()))


def _records(
    text: str, first_line: int, separator: str, name: str
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number and stripped cells, from `first_line` on."""
    body = io.StringIO(text.split("\n", first_line - 1)[-1])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise BadMotionError(
            f"{name}, line {line}: the quotes don't pair up ({error}). "
            'Put quotes round the whole cell, and write a quote inside it as "".'
        ) from error
