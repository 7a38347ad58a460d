"""A memory's nearest links, read from the catalogue in a time that does not grow for hubs."""

from datetime import datetime

import msgspec

from kgraph.model import Edge, holds, number
from kgraph.store.catalog import Catalog

_DECODER = msgspec.json.Decoder(list[Edge])
_QUERY = """
SELECT group_concat(record) FROM (
    SELECT * FROM (SELECT record FROM edges WHERE source = ? AND relation != 'mentions' ORDER BY target DESC LIMIT ?)
    UNION ALL SELECT * FROM (SELECT record FROM edges WHERE target = ? ORDER BY n DESC LIMIT ?)
)"""


def links(catalog: Catalog, memory: str, at: datetime, limit: int) -> list[Edge]:
    """The newest edges out of a memory and into it that hold now, but not those to what it mentions."""
    text = catalog.rows(_QUERY, number(memory), limit, number(memory), limit)[0][0]
    return [edge for edge in _DECODER.decode(f"[{text}]") if holds(edge, at)] if text else []


def other_end(edge: Edge, memory: str) -> str:
    return edge.target if edge.source == memory else edge.source
