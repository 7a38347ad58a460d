"""The file of the reference MCP memory server: entities with their observations, and relations."""

from typing import Any

from kgraph.errors import InvalidInput
from kgraph.ingest.readers import cells, json_file
from kgraph.ingest.readers.source import Source, label
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow


def read(source: Source) -> list[Batch]:
    batch = Batch(origin=label(source.path), format="mcp-memory", lenient=True)
    entities: dict[str, tuple[MemoryRow, dict[str, None]]] = {}
    for line, item in json_file.lines(source.path, batch):
        try:
            kind = str(item.get("type")).strip().lower() if isinstance(item, dict) else None
            if kind == "entity":
                _add_entity(entities, line, item)
            elif kind == "relation":
                start, relation, end = (
                    cells.name(item.get(name), name) for name in ("from", "relationType", "to")
                )
                batch.edges.append(EdgeRow(place=line, source=start, relation=relation, target=end))
            else:
                raise InvalidInput('type: expected "entity" or "relation".')
        except InvalidInput as error:
            batch.refuse(line, error)
    for row, observations in entities.values():
        row.value = "\n".join(observations)
        batch.memories.append(row)
    return [batch]


def _add_entity(
    entities: dict[str, tuple[MemoryRow, dict[str, None]]], line: int, item: dict[str, Any]
) -> None:
    """A name that comes again adds to what is known of it."""
    key, listed = cells.name(item.get("name"), "name"), item.get("observations") or []
    texts = [cells.text(each, "observations") for each in (listed if isinstance(listed, list) else [listed])]
    types = [cells.name(item["entityType"], "entityType")] if item.get("entityType") else []
    row, observations = entities.setdefault(
        key, (MemoryRow(place=line, key=key, value="", kind="entity"), {})
    )
    row.tags = list(dict.fromkeys([*(row.tags or ()), *types]))
    observations.update(dict.fromkeys(texts))
