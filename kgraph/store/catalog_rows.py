"""Memories and edges as the catalogue's rows, and the SQL that makes JSON of a row again.

A field that has a column is kept only there. `rest` has the others, as JSON without those that have their default.
"""

import functools
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from kgraph.clock import micros
from kgraph.model import DEFAULT_DECAY, Edge, Gap, Memory, is_mention, number, numbers_of
from kgraph.store.facets import facets

_json_lines = msgspec.json.Encoder().encode_lines
_HEX = re.compile("[0-9a-f]{64}")
_micros = functools.lru_cache(maxsize=4)(micros)


# msgspec never takes a float for its default, so the usual confidence and decay are None here.
class _MemoryRest(msgspec.Struct, omit_defaults=True, gc=False):
    value: str
    version: int = 1
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    confidence: float | None = None
    expires_at: datetime | None = None
    witness_id: str | None = None


class _EdgeRest(msgspec.Struct, omit_defaults=True, gc=False):
    decay: float | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    gaps: list[Gap] = []
    witness_id: str | None = None
    evidence: str | None = None
    metadata: dict[str, Any] = {}


def _time(column: str) -> str:
    """Microseconds, which may be negative, as text."""
    part = f"({column} % 1000000 + 1000000) % 1000000"
    return f"printf('%s.%06dZ', datetime(({column} - {part}) / 1000000, 'unixepoch'), {part})"


# Spelling a time out is much of the work, and most memories have one for all three.
_TIMES = f"""iif(
    occurred = created AND created = updated,
    replace('"occurred_at":"@","created_at":"@","updated_at":"@"', '@', {_time("created")}),
    printf('"occurred_at":"%s","created_at":"%s","updated_at":"%s"', {_time("occurred")}, {_time("created")},
        {_time("updated")})
)"""
MEMORY_JSON = f"""printf(
    '{{"id":"m%016x","namespace":%s,"key":%s,"kind":%s,"tier":%s,"session":%s,"agent":%s,"source":%s,%s,"digest":%s,%s',
    n, json_quote(namespace), json_quote(key), json_quote(kind), json_quote(tier), json_quote(session),
    json_quote(agent), json_quote(source), {_TIMES},
    iif(typeof(digest) = 'blob', '"' || lower(hex(digest)) || '"', json_quote(digest)), substr(rest, 2)
)"""
EDGE_JSON = f"""printf(
    '{{"id":"e%016x","source":"m%016x","target":"m%016x","relation":%s,"confidence":%s,"last_reinforced":"%s"%s',
    n, source, target, json_quote(relation), confidence, {_time("((n >> 20) * 1000 + reinforced)")},
    coalesce(',' || substr(rest, 2), '}}')
)"""


def _texts(rests: Sequence[msgspec.Struct]) -> list[str]:
    return _json_lines(rests).decode().split("\n")[:-1]


def memory_rows(memories: Sequence[Memory]) -> list[tuple[Any, ...]]:
    rests = [
        _MemoryRest(
            m.value,
            m.version,
            m.tags,
            m.metadata,
            None if m.confidence == 1 else m.confidence,
            m.expires_at,
            m.witness_id,
        )
        for m in memories
    ]
    return [
        (
            *(number(m.id), m.namespace, m.key, m.kind, m.tier, m.session, int(is_mention(m))),
            *(_micros(m.occurred_at), _micros(m.created_at), m.expires_at and micros(m.expires_at)),
            *(len(m.value.encode()), _micros(m.updated_at), m.agent, m.source, facets(m.metadata), rest),
            bytes.fromhex(m.digest) if _HEX.fullmatch(m.digest) else m.digest,
        )
        for m, rest in zip(memories, _texts(rests), strict=True)
    ]


def edge_rows(edges: Sequence[Edge]) -> list[tuple[Any, ...]]:
    """The confidence is text, because SQLite would print only 15 digits of a number.

    `reinforced` counts from the time in the id, which mostly makes it short. The usual relation and an empty `rest`
    are NULL.
    """
    rests = [
        _EdgeRest(
            None if e.decay == DEFAULT_DECAY else e.decay,
            e.valid_from,
            e.valid_to,
            e.gaps,
            e.witness_id,
            e.evidence,
            e.metadata,
        )
        for e in edges
    ]
    confidences = _json_lines([e.confidence for e in edges]).decode().split()
    numbers = numbers_of([e.id for e in edges])
    columns = (
        numbers,
        numbers_of([e.source for e in edges]),
        numbers_of([e.target for e in edges]),
        [None if e.relation == "caused" else e.relation for e in edges],
        confidences,
        [_micros(e.last_reinforced) - (n >> 20) * 1000 for e, n in zip(edges, numbers, strict=True)],
        [None if rest == "{}" else rest for rest in _texts(rests)],
    )
    return list(zip(*columns, strict=True))
