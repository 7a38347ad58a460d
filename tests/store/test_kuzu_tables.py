import json
from datetime import UTC, datetime

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from kgraph.model import Edge, edge_id, memory_id
from kgraph.store.kuzu_tables import edge_table

TIMES = st.datetimes(timezones=st.just(UTC))
NUMBERS = st.integers(0, 1 << 62)
EDGES = st.builds(
    Edge,
    id=NUMBERS.map(edge_id),
    source=NUMBERS.map(memory_id),
    target=NUMBERS.map(memory_id),
    relation=st.text(),
    confidence=st.floats(0, 1),
    decay=st.floats(0, 1e6),
    last_reinforced=TIMES,
    valid_to=st.none() | TIMES,
    evidence=st.none() | st.text() | st.just("2026-01-01T00:00:00Z\n\0"),
    metadata=st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.none() | st.floats(0, 1))),
)


@given(st.lists(EDGES, min_size=1, max_size=4))
def test_a_table_holds_exactly_what_the_records_do(edges):
    rows = edge_table(msgspec.json.Encoder().encode_lines(edges)).to_pylist()
    for edge, row in zip(edges, rows, strict=True):
        assert json.loads(row.pop("metadata")) == edge.metadata
        assert (edge_id(row["n"]), memory_id(row["target_n"])) == (edge.id, edge.target)
        for name in row.keys() & edge.__struct_fields__:
            value = row[name].replace(tzinfo=UTC) if isinstance(row[name], datetime) else row[name]
            assert value == getattr(edge, name)
