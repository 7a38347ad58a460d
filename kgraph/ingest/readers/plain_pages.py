"""A page of a long table, read column by column, if all its rows are plain memories or all are plain edges.

The result is that of `rows.Table.add` for each row. None, or an `InvalidInput`, says that the rows must go that way.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from kgraph.ingest.pages import Columns
from kgraph.ingest.readers import cells
from kgraph.ingest.readers.cells import is_filled
from kgraph.ingest.readers.columns import Header, Reading
from kgraph.ingest.readers.layout import EDGE_FIELDS, MEMORY_FIELDS

#: A page's cells, by the name of their column.
Cells = dict[Any, Sequence[Any]]


def _is_ascii(column: Sequence[Any]) -> bool:
    return set(map(type, column)) == {str} and "".join(column).isascii()


def _converted(column: Sequence[Any], field: str, convert: cells.Cell) -> Sequence[Any] | None:
    if convert in (cells.name, cells.text) and _is_ascii(column) and all(column):
        found = column
    else:
        found = [convert(cell, field) if is_filled(cell) else None for cell in column]
    if field in cells.NAMING and not set(found).isdisjoint(cells.FORMULA_ERRORS):
        return None
    return found


def _read(
    table: Cells, reading: Reading, types: dict[str, cells.Cell], needed: Sequence[str]
) -> Columns | None:
    if any(len(names) > 1 for names in (*reading.fields.values(), *reading.others.values())):
        return None
    ids = [table[name] for name in ("id", *reading.others.get("id", ())) if name in table]
    if any(cells.OWN_ID.fullmatch(str(cell)) for column in ids for cell in column):
        return None
    found: Columns = {}
    for field, (name,) in reading.fields.items():
        if (column := _converted(table[name], field, types[field])) is None:
            return None
        found[field] = column
    if not all(field in found and None not in found[field] for field in needed):
        return None
    for field in reading.spaces.keys() & found.keys():
        space = reading.spaces[field]
        found[field] = [f"{space}:{each}" if each and each.isdecimal() else each for each in found[field]]
    if reading.others:
        found["metadata"] = _with_others(table, reading, found.get("metadata"))
    return found


def _with_others(table: Cells, reading: Reading, own: Sequence[Any] | None) -> list[dict[str, Any] | None]:
    rows = zip(*(table[column] for (column,) in reading.others.values()), strict=True)
    merged = []
    for row, given in zip(rows, own or repeat(None), strict=False):
        others = {name: cell for name, cell in zip(reading.others, row, strict=True) if is_filled(cell)}
        merged.append(cells.metadata(others, given) if others else given)
    return merged


def memories(table: Cells, header: Header) -> Columns | None:
    reading = header.memory
    may_be_edges = header.ends and not {"key", "value"} <= header.stated.keys()
    if may_be_edges or header.identity is not None or header.has_nodes or reading.links:
        return None
    if "caused_by" in reading.fields or not (found := _read(table, reading, MEMORY_FIELDS, ("key", "value"))):
        return None
    if "tags" in found:
        found["tags"] = [each or [] for each in found["tags"]]
    for metadata in filter(None, found.get("metadata", ())):
        cells.spell_status(metadata)
    return found


def edges(table: Cells, header: Header) -> Columns | None:
    reading = header.edge
    if header.direction or {"key", "value"} <= header.stated.keys():
        return None
    if [reading.fields.get("source"), reading.fields.get("target")] != [[name] for name in header.ends[0]]:
        return None
    needed = ["source", "target", *(["relation"] if "relation" in reading.fields else [])]
    if "namespace" in reading.fields or not (found := _read(table, reading, EDGE_FIELDS, needed)):
        return None
    return found | {"occurs": [True] * len(found["source"])}
