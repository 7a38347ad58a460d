import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from kgraph.model import Edge, edge_id, memory_id
from kgraph.store import kuzu_loading
from kgraph.store.kuzu_tables import edge_table
from tests.support import runtime_of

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


@pytest.mark.parametrize(
    "extras", [{}, {"evidence": "a\0'b", "metadata": {"é": 1}, "gaps": ["2026-01-02..2026-01-03"]}]
)
@pytest.mark.parametrize(("name", "pool"), [("store", 2.2), ("it's [a] store*", 2.2), ("store", 1e12)])
def test_very_many_edges_reach_the_database_as_a_few_do(tmp_path, embedder, monkeypatch, extras, name, pool):
    columns = "e.id, e.confidence, e.last_reinforced, e.valid_from, e.evidence, e.metadata, e.gaps_us, e.to_us, a.key"
    rows = [{"source": f"a{n}", "target": f"b{n % 7}", "confidence": 1 / (n + 1)} for n in range(900)]
    with kgraph.open(tmp_path / name, embedder=embedder) as graph:
        graph.ingest([*rows, {"source": "x", "target": "y", **extras}], embed=False)
        query = f"MATCH (a)-[e]->() RETURN {columns} ORDER BY e.id"
        expected, follower = graph.cypher(query), runtime_of(graph).store.followers["graph"]
        monkeypatch.setattr(kuzu_loading, "_COPY_BYTES", 1_000)
        monkeypatch.setattr(kuzu_loading, "_POOL_PER_BYTE", pool)
        follower.discard()
        assert (graph.cypher(query), follower.fault) == (expected, None)
        graph.link("a1", "caused", "b1", evidence="seen again")
        assert len(graph.cypher(query)) == len(expected) == 901
        assert not list(tmp_path.rglob("*.parquet"))
