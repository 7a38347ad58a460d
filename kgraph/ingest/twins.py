"""What earlier writes left in the place of a row: an entity named `0015-dns.md`, or an edge that was misread."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from kgraph.ingest import import_history, pages, renames
from kgraph.ingest.endpoints import Endpoints
from kgraph.ingest.placing import BAD_ROW
from kgraph.ingest.records import Batch, EdgeRow
from kgraph.memories import entities
from kgraph.model import Memory, is_mention, is_placeholder
from kgraph.store.transaction import Transaction


def remove(tx: Transaction, batch: Batch) -> None:
    """Texts that were stored before the document, or by an earlier release, may have left such entities."""
    stored = [(row, tx.find(batch.namespace, row.key)) for row in batch.memories if row.links]
    for _, memory in stored:
        if memory and batch.format == "adr":
            for twin in _named_after(tx, memory):
                renames.merge(tx, twin, memory)
    for row, memory in stored:
        if memory and row.links and (row.links.resolved or "[[" in row.value):
            entities.drop_mentions(tx, memory, keep=entities.names_of(memory, row.links))


def remove_misread(tx: Transaction, batch: Batch, ends: Endpoints) -> int:
    """An import that did not take a column for the relation made `caused` edges, with that cell in their metadata."""
    columns = {name for table in batch.tables for name in table.columns.get("relation", ())} - {"relation"}
    if not any(map(tx.store.catalog.has_edge_metadata, columns)):
        return 0
    removed = 0
    for row in pages.rows(batch, EdgeRow):
        try:
            source = ends.find((row.source_namespace, row.source), "source")
            target = ends.find((row.target_namespace, row.target), "target")
        except BAD_ROW:
            continue
        edge = source and target and tx.edge(source.id, "caused", target.id)
        if not edge or not any(edge.metadata.get(column) == row.relation for column in columns):
            continue
        if (
            tx.store.relations.read(row.relation) != ("caused", False)
            and not import_history.Past(tx, edge).is_edited
        ):
            tx.delete(edge)
            removed += 1
    return removed


def _named_after(tx: Transaction, record: Memory) -> Iterator[Memory]:
    """The entities whose names are the end of the record's path, or its number as a neighbour gave it."""
    path = PurePosixPath(import_history.file_in(record.source) or "")
    parts, number = path.parts, record.metadata.get("number")
    for name in {str(number).zfill(width) for width in (1, 3, 4)} if number else ():
        entity = tx.find(record.namespace, name)
        if entity and is_placeholder(entity) and PurePosixPath(entity.source or "").parent == path.parent:
            yield entity
    for start in range(max(0, len(parts) - 3), len(parts)):
        for up in ("", "../", "../../", "../../../"):
            yield from filter(is_mention, tx.named(up + "/".join(parts[start:])))
