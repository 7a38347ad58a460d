"""Dates with the year last, as a spreadsheet rewrites them on saving: `24.12.2026 01:40`, `12/24/26 1:40 AM`.

Jira's `30/Sep/21 17:20` is among them.

Whether the day or the month comes first is settled for a whole table, once all its rows have been read.
"""

import itertools
import re
from datetime import datetime
from typing import Any

from kgraph.clock import parse_time
from kgraph.errors import InvalidInput
from kgraph.ingest import pages
from kgraph.ingest.readers import cells
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, Place

_YEAR_LAST = re.compile(r"\s*(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?:,?( .{1,40}))?\s*", re.ASCII)
_FIELDS: dict[Any, tuple[str, ...]] = {
    MemoryRow: ("occurred_at", "expires_at"),
    EdgeRow: ("last_reinforced", "valid_from", "valid_to"),
}
_MONTHS = 12
_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED_MONTH = re.compile(
    rf"\s*(\d\d?)([-/ ])({'|'.join(_NAMES)})[a-z]{{0,6}}\.?\2(\d{{4}}|\d\d)(?:,?( .{{1,40}}?))?\s*",
    re.I | re.A,
)
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d.{0,20}")


def cell(value: Any, field: str) -> datetime | str:
    """A time, or the text of a date, which stands in its place until `settle`."""
    if _SERIAL.fullmatch(str(value)[:40]):
        raise InvalidInput(
            f"{field}: {value} looks like a spreadsheet's number for a date. Format the column as yyyy-mm-dd hh:mm."
        )
    if not isinstance(value, str):
        return cells.time(value, field)
    if parts := _NAMED_MONTH.fullmatch(value):
        return _assemble(parts, parts[1], str(_NAMES.index(parts[3].lower()) + 1), field)
    return str(value) if _YEAR_LAST.fullmatch(value) else cells.time(value, field)


def with_clock(day: Any, clock: Any) -> str:
    """A date and a time of day from two columns, as one cell."""
    return f"{day.date() if isinstance(day, datetime) else day} {clock}"


def settle(*batches: Batch) -> None:
    """Read a table's year-last dates in the order that some of them prove. A row with a bad one is refused."""
    orders = {
        _is_day_first(_parts(value))
        for batch in batches
        for kind, fields in _FIELDS.items()
        for column in pages.values(batch, kind, *fields)
        for value in column
        if type(value) is str
    }
    proven = {order for order in orders if order is not None}
    refused: set[Place] = set()

    def settle_row(row: MemoryRow | EdgeRow) -> bool:
        for field in _FIELDS[type(row)]:
            if type(text := getattr(row, field)) is str and row.place not in refused:
                try:
                    setattr(row, field, _read(_parts(text), proven, field))
                except InvalidInput as error:
                    batches[0].refuse(row.place, error)
                    refused.add(row.place)
        return row.place not in refused

    for batch, kind in itertools.product(batches, _FIELDS) if orders else ():
        pages.rewrite(batch, kind, settle_row)


def _parts(text: str) -> re.Match[str]:
    parts = _YEAR_LAST.fullmatch(text)
    assert parts
    return parts


def _is_day_first(parts: re.Match[str]) -> bool | None:
    first, second = int(parts[1]) > _MONTHS, int(parts[3]) > _MONTHS
    return None if first == second else first


def _read(parts: re.Match[str], proven: set[bool], field: str) -> datetime:
    first, separator, second, year, _ = parts.groups()
    if len(year) == 2 and separator == "-":  # 26-03-01 is as likely to begin with its year.
        raise _unclear(parts, field, "has no four-digit year")
    day_first = _is_day_first(parts)
    if day_first is None and int(first) != int(second):
        if len(proven) != 1 and (proven or separator != "."):  # With dots, every locale puts the day first.
            fault = "may have its day or its month first, and the other dates do not settle it"
            raise _unclear(parts, field, fault)
        day_first = False not in proven
    day, month = (first, second) if day_first else (second, first)
    return _assemble(parts, day, month, field)


def _assemble(parts: re.Match[str], day: str, month: str, field: str) -> datetime:
    year, time = parts[4], parts[5] or ""
    if len(year) == 2:
        year = f"20{year}" if year < "69" else f"19{year}"
    try:
        return parse_time(f"{year}-{month:0>2}-{day:0>2}{time}", field)
    except InvalidInput:
        raise _unclear(parts, field, "is no time that can be read") from None


def _unclear(parts: re.Match[str], field: str, fault: str) -> InvalidInput:
    return InvalidInput(f"{field}: {parts[0].strip()!r} {fault}. Format the column as yyyy-mm-dd hh:mm.")
