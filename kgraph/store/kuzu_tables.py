"""Memories and edges as the Arrow tables that match cypher/kuzu/schema.cypher, column for column."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from kgraph.model import Edge, Memory
from kgraph.store.database import ALWAYS, NEVER

_TEXT, _TIME, _REAL, _WHOLE = pa.large_string(), pa.timestamp("us"), pa.float64(), pa.int64()
_MEMORY = {
    **dict.fromkeys(("id", "namespace", "key", "value", "kind"), _TEXT),
    "tags": pa.list_(pa.string()),
    **dict.fromkeys(("metadata", "source", "agent", "session", "tier"), _TEXT),
    "confidence": _REAL,
    **dict.fromkeys(("occurred_at", "created_at", "updated_at", "expires_at"), _TIME),
    "version": _WHOLE,
    **dict.fromkeys(("digest", "witness_id"), _TEXT),
}
_EDGE = {
    **dict.fromkeys(("source", "target", "id", "relation"), _TEXT),
    **dict.fromkeys(("confidence", "decay"), _REAL),
    **dict.fromkeys(("last_reinforced", "valid_from", "valid_to"), _TIME),
    **dict.fromkeys(("witness_id", "evidence", "metadata"), _TEXT),
}


def _columns(records: Sequence[Memory] | Sequence[Edge], types: dict[str, Any]) -> dict[str, Any]:
    columns = {}
    for name, kind in types.items():
        values = list(map(attrgetter(name), records))
        if name == "metadata":
            values = [msgspec.json.encode(value) if value else b"{}" for value in values]
        columns[name] = pa.array(values, kind)
    return columns


def _numbers(records: Sequence[Memory] | Sequence[Edge], field: str) -> pa.Array:
    """`model.number` of many ids at once."""
    ids = np.frombuffer("".join(map(attrgetter(field), records)).encode(), np.uint8).reshape(len(records), -1)
    return pa.array(np.frombuffer(bytes.fromhex(ids[:, 1:].tobytes().decode()), ">i8").astype(np.int64))


def memory_table(memories: Sequence[Memory]) -> pa.Table:
    return pa.table({**_columns(memories, _MEMORY), "n": _numbers(memories, "id")})


def edge_table(edges: Sequence[Edge]) -> pa.Table:
    """Its first two columns name the ends, as COPY wants them."""
    columns = _columns(edges, _EDGE)
    for name, field in (("n", "id"), ("source_n", "source"), ("target_n", "target")):
        columns[name] = _numbers(edges, field)
    columns["reinforced_us"] = columns["last_reinforced"].cast(_WHOLE)
    columns["from_us"] = columns["valid_from"].cast(_WHOLE).fill_null(ALWAYS)
    columns["to_us"] = columns["valid_to"].cast(_WHOLE).fill_null(NEVER)
    return pa.table(columns)
