"""The catalogue gives back exactly the records that it was given."""

from contextlib import closing
from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from kgraph.model import Edge, Gap, Memory, edge_id, memory_id
from kgraph.store.catalog import Catalog
from kgraph.store.kuzu_tables import edge_table, memory_table
from kgraph.store.views import Delta
from tests.store.test_kuzu_tables import NUMBERS, TIMES

TEXTS = st.text() | st.sampled_from(["%s %d", "a\0b", '"}', "\u2028", "123", '{"a":1}'])
METADATA = st.dictionaries(TEXTS, TEXTS | st.integers(-(1 << 62), 1 << 62) | st.floats(0, 1), max_size=2)
MEMORIES = st.builds(
    Memory,
    id=NUMBERS.map(memory_id),
    **dict.fromkeys(("namespace", "key", "value", "kind", "tier"), TEXTS),
    **dict.fromkeys(("source", "agent", "session", "witness_id"), st.none() | TEXTS),
    **dict.fromkeys(("occurred_at", "created_at", "updated_at"), TIMES),
    expires_at=st.none() | TIMES,
    tags=st.lists(TEXTS, max_size=2),
    metadata=METADATA,
    confidence=st.floats(0, 1),
    version=st.integers(0, 9),
    digest=TEXTS | st.binary(min_size=32, max_size=32).map(bytes.hex),
)
EDGES = st.builds(
    Edge,
    id=NUMBERS.map(edge_id),
    **dict.fromkeys(("source", "target"), NUMBERS.map(memory_id)),
    relation=TEXTS,
    confidence=st.floats(0, 1),
    decay=st.just(0.001) | st.floats(0, 1e6),
    last_reinforced=TIMES,
    **dict.fromkeys(("valid_from", "valid_to"), st.none() | TIMES),
    gaps=st.lists(st.builds(Gap, TIMES, TIMES), max_size=1),
    **dict.fromkeys(("evidence", "witness_id"), st.none() | TEXTS),
    metadata=METADATA,
)


@given(MEMORIES, EDGES)
def test_a_record_comes_back_whole_and_reaches_the_database_whole(memory, edge):
    with closing(Catalog(None)) as catalog:
        catalog.apply(Delta([memory], [edge], [], [], [], []))
        catalog.last_number += 1
        assert (catalog.memory(memory.id), list(catalog.every(Edge))) == (memory, [edge])
        for record, table in ((memory, memory_table), (edge, edge_table)):
            (row,) = table(*catalog.lines(type(record))).to_pylist()
            for name in (row.keys() - {"metadata"}) & set(record.__struct_fields__):
                value = row[name].replace(tzinfo=UTC) if hasattr(row[name], "tzinfo") else row[name]
                assert value == getattr(record, name)
