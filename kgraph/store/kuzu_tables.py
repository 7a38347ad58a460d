"""Memories, edges and occurrences as the Arrow tables that match cypher/kuzu/schema.cypher, column for column.

They are made from the records' JSON, a line for each, which Arrow reads without holding up other threads.
"""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import json

from kgraph.model import DEFAULT_DECAY, Gap, Note, memory_id
from kgraph.store.database import ALWAYS, NEVER, gap_times
from kgraph.store.occurrence_notes import edge_of, from_note

_TEXT, _TIME, _REAL, _WHOLE = pa.large_string(), pa.timestamp("us"), pa.float64(), pa.int64()
_TIMES = pa.list_(_WHOLE)
_ID_LENGTH = len(memory_id(0))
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
#: For the fields that a record's JSON may leave out.
_DEFAULTS = {"tags": [], "confidence": 1.0, "version": 1, "decay": DEFAULT_DECAY}


class _Metadata(msgspec.Struct, gc=False):
    """The one field that has no schema, and so stays JSON."""

    metadata: msgspec.Raw = msgspec.Raw(b"{}")


class _Gaps(msgspec.Struct, gc=False):
    gaps: tuple[Gap, ...] = ()


_GAPS = msgspec.json.Decoder(_Gaps)
_METADATA = msgspec.json.Decoder(_Metadata)


def _columns(lines: bytes, types: dict[str, Any]) -> dict[str, Any]:
    typed = {
        name: pa.timestamp("us", "UTC") if kind is _TIME else kind
        for name, kind in types.items()
        if name != "metadata"
    }
    table = json.read_json(
        pa.BufferReader(lines),
        json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        json.ParseOptions(explicit_schema=pa.schema(typed), unexpected_field_behavior="ignore"),
    )
    columns = {name: table[name].combine_chunks().view(types[name]) for name in typed}
    for name in _DEFAULTS.keys() & typed:
        columns[name] = columns[name].fill_null(pa.scalar(_DEFAULTS[name], types[name]))
    if b'"metadata":' in lines:
        columns["metadata"] = pa.array(
            [bytes(each.metadata) for each in _METADATA.decode_lines(lines)], _TEXT
        )
    else:
        columns["metadata"] = pa.repeat(pa.scalar("{}", _TEXT), len(table))
    return {name: columns[name] for name in types}


def _numbers(ids: pa.Array) -> pa.Array:
    """`model.number` of many ids at once."""
    digits = np.frombuffer(ids.buffers()[2], np.uint8, len(ids) * _ID_LENGTH).reshape(len(ids), -1)[:, 1:]
    return pa.array(np.frombuffer(bytes.fromhex(digits.tobytes().decode()), ">i8").astype(np.int64))


def memory_table(lines: bytes) -> pa.Table:
    columns = _columns(lines, _MEMORY)
    return pa.table({**columns, "n": _numbers(columns["id"])})


def edge_table(lines: bytes) -> pa.Table:
    """Its first two columns name the ends, as COPY wants them."""
    columns = _columns(lines, _EDGE)
    for name, field in (("n", "id"), ("source_n", "source"), ("target_n", "target")):
        columns[name] = _numbers(columns[field])
    columns["reinforced_us"] = columns["last_reinforced"].view(_WHOLE)
    columns["from_us"] = columns["valid_from"].view(_WHOLE).fill_null(ALWAYS)
    columns["to_us"] = columns["valid_to"].view(_WHOLE).fill_null(NEVER)
    if b'"gaps":[{' in lines:
        columns["gaps_us"] = pa.array([gap_times(each.gaps) for each in _GAPS.decode_lines(lines)], _TIMES)
    else:
        columns["gaps_us"] = pa.repeat(pa.scalar([], _TIMES), len(columns["n"]))
    return pa.table(columns)


def is_unused(edges: pa.Table, name: str) -> bool:
    """Whether no edge has anything in this column."""
    column = edges[name]
    if name == "gaps_us":
        return not any(len(chunk.values) for chunk in column.chunks)
    if name == "metadata":
        return bool(column.unique().equals(pa.array(["{}"], _TEXT)))
    return bool(column.null_count == len(column))


def occurrence_table(notes: list[Note]) -> pa.Table:
    seen = [from_note(note) for note in notes]
    columns = {
        "id": pa.array([note.id for note in notes], _TEXT),
        "edge": pa.array([edge_of(note) for note in notes], _TEXT),
        "occurred_at": pa.array([each.occurred_at for each in seen], _TIME),
        "evidence": pa.array([each.evidence for each in seen], _TEXT),
        "dated": pa.array([each.dated for each in seen]),
    }
    numbers = {"n": _numbers(columns["id"]), "edge_n": _numbers(columns["edge"])}
    return pa.table({**columns, **numbers, "occurred_us": columns["occurred_at"].view(_WHOLE)})
