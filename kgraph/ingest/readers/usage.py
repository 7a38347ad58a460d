"""A table's part of the report: which columns filled which fields, and which defaults applied."""

from collections import Counter
from typing import Any

from kgraph.ingest.pages import Columns
from kgraph.ingest.readers.columns import Reading
from kgraph.ingest.records import Batch
from kgraph.ingest.report import TableReport

_NOW = "the time of the import"
_DEFAULTS = {
    "memories": {"occurred_at": _NOW},
    "edges": {"relation": "caused", "last_reinforced": _NOW, "confidence": "1"},
    "links": {},
}
_FIRST = ("key", "value", "source", "relation", "target")
_MOST_NAMES = 200


class Usage:
    def __init__(self, batch: Batch) -> None:
        self._origin = batch.origin
        self._rows: Counter[str] = Counter()
        self._defaulted: Counter[tuple[str, str]] = Counter()
        self._last: Reading | None = None
        self._columns: dict[str, dict[str, dict[str, None]]] = {}

    def count(self, sort: str, reading: Reading, values: dict[str, Any]) -> None:
        self._rows[sort] += 1
        for field in _DEFAULTS[sort]:
            if field not in values:
                self._defaulted[sort, field] += 1
        if reading is not self._last or sort not in self._columns:
            self._last = reading
            self._note(self._columns.setdefault(sort, {}), reading)

    def count_page(self, sort: str, reading: Reading, columns: Columns) -> None:
        rows = len(next(iter(columns.values())))
        self._rows[sort] += rows
        for field in _DEFAULTS[sort]:
            self._defaulted[sort, field] += columns[field].count(None) if field in columns else rows
        self._note(self._columns.setdefault(sort, {}), reading)

    def _note(self, found: dict[str, dict[str, None]], reading: Reading) -> None:
        pairs = [(field, column) for field, columns in reading.fields.items() for column in columns]
        pairs += [("links", column) for column in reading.links]
        pairs += [("metadata", name) for name in reading.others]
        for field, column in sorted(pairs, key=lambda pair: pair[0] not in _FIRST):
            names = found.setdefault(field, {})
            repeats, _, number = str(column).rpartition(".")
            if len(names) < _MOST_NAMES and not (repeats in names and number.isdecimal()):
                names[str(column).encode(errors="replace").decode()] = None

    def reports(self, *, weighted: int = 0) -> list[TableReport]:
        """`weighted` edges took their confidence from a weight."""
        self._defaulted["edges", "confidence"] -= weighted
        return [
            TableReport(
                origin=self._origin,
                sort=sort,
                rows=self._rows[sort],
                columns={field: list(names) for field, names in found.items()},
                defaults=self._defaults(sort),
            )
            for sort, found in self._columns.items()
        ]

    def _defaults(self, sort: str) -> dict[str, str]:
        applied = {}
        for field, default in _DEFAULTS[sort].items():
            count, rows = self._defaulted[sort, field], self._rows[sort]
            if count:
                applied[field] = default if count == rows else f"{default} (in {count:,} of {rows:,} rows)"
        return applied
