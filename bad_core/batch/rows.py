"""The rows of a shot list, from a text file, a table or JSON."""

import json
import re
from pathlib import Path

from ..errors import BadMotionError
from ..formats.tables import (
    FENCE,
    NO_SEPARATOR,
    Row,
    column_names,
    find_header,
    read_table,
    read_text,
)

_SINGLES = ("prompt", "name", "seconds", "seed", "variations", "loop", "in_place", "character")
_MOVES = ("speed", "direction", "once", "mirror")
LISTS = ("then", "constraints", "sampling", "hands")
"""The columns whose cell may hold several things."""
COLUMNS = (*_SINGLES, *_MOVES, *LISTS)
VERSION = 1
_BULLET = re.compile(r"^([-*\u2022]|\d+[.)])\s+")
_HEADING = re.compile(r"prompts?:?", re.IGNORECASE)
_MARKUP = re.compile(rf'[{{<\\]|\[\s*([{{"]|$)|(shots|{"|".join(COLUMNS)})\s*[:=]', re.IGNORECASE)
_NUMBER_CELL = re.compile(r"[,;|]\s*[\d.]+\s*s?\s*([,;|]|$)")
_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


class _JsonObject(list[tuple[str, object]]):
    """A JSON object with every key kept, so that a doubled one is noticed."""


def read_rows(path: Path, problems: list[str]) -> list[Row]:
    """A row that can't be split into its cells goes to `problems`."""
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        raise BadMotionError(f'{path.name} is a workbook. Save it as "CSV UTF-8".')
    if suffix and suffix not in _SUFFIXES:
        raise BadMotionError(
            f"{path.name} is not in a shot list's format. Save it as {', '.join(_SUFFIXES)}."
        )
    text = read_text(path)
    if suffix == ".json":
        return _json_rows(text, path.name, problems)
    # A spreadsheet's "Text (Tab delimited)" is a table too, with the suffix .txt.
    header = find_header(text, COLUMNS[:1], COLUMNS[1:])
    if suffix in (".csv", ".tsv") or (header and header[1] != NO_SEPARATOR):
        return read_table(path, COLUMNS[:1], COLUMNS[1:], problems)
    rows = [
        Row(f"{path.name}, line {number}", number, {"prompt": _BULLET.sub("", line)})
        for number, line in enumerate(map(str.strip, text.split("\n")), start=1)
        if line and not line.startswith(("#", FENCE)) and not _HEADING.fullmatch(line)
    ]
    _check_only_prompts(rows)
    return rows


def _check_only_prompts(rows: list[Row]) -> None:
    """Refuse lines that are another format, or a table without its header, saved as text."""
    # One prompt may well end in a number; half of them do so only in a table.
    tabular = 2 * sum(bool(_NUMBER_CELL.search(row["prompt"])) for row in rows) >= len(rows)
    for row in rows:
        text = row["prompt"]
        if _MARKUP.match(text):
            raise row.error(f"{text[:40]!r} is no prompt. Write one a line, or use JSON or CSV.")
        if "\t" in text or (tabular and _NUMBER_CELL.search(text)):
            raise row.error("it has several cells. Name them in a header, such as prompt,seconds.")


def _json_rows(text: str, name: str, problems: list[str]) -> list[Row]:
    try:
        entries = json.loads(text, object_pairs_hook=_JsonObject)
    except (ValueError, RecursionError) as error:
        raise BadMotionError(f"{name} is not valid JSON: {error}.") from error
    if isinstance(entries, _JsonObject):
        top = {key.casefold(): value for key, value in entries}
        if top.get("version", VERSION) != VERSION:
            raise BadMotionError(f"{name} is not a version {VERSION} list. Update BAD Motion.")
        if "shots" in top and (shared := top.keys() & (set(COLUMNS) - {"name"})):
            raise BadMotionError(f"{name} has {min(shared)} beside its shots. Put it in each shot.")
        entries = [entries] if "prompt" in top else top.get("shots")
    if type(entries) is not list:
        raise BadMotionError(f'{name} holds no list of shots. Write [{{"prompt": "..."}}, ...].')
    rows = []
    for number, entry in enumerate(entries, start=1):
        try:
            rows.append(_json_row(entry, f"{name}, shot {number}", number))
        except BadMotionError as error:
            problems.append(str(error))
    return rows


def _json_row(entry: object, place: str, number: int) -> Row:
    if isinstance(entry, str):
        return Row(place, number, {"prompt": entry.strip()})
    if not isinstance(entry, _JsonObject):
        raise BadMotionError(f'{place}: write it as {{"prompt": "..."}} or as a prompt in quotes.')
    cells = {}
    columns = column_names([key for key, _ in entry], COLUMNS, place)
    for column, (_, value) in zip(columns, entry, strict=True):
        if column in LISTS and type(value) is list and all(type(item) is str for item in value):
            value = ";".join(value)
        if column in LISTS and isinstance(value, list):
            raise BadMotionError(f"{place}: write {column} as text, or as a list of texts.")
        if isinstance(value, list) and column in COLUMNS:
            raise BadMotionError(f"{place}: {column} holds several values. Give one.")
        cells[column] = "" if value is None else str(value).strip()
    return Row(place, number, cells)
