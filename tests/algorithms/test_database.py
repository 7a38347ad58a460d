"""The embedded graph database holds exactly what the journal says, however it got there."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import kgraph
from kgraph.store import kuzu_graph
from kgraph.store.files import size_of

TEXTS = [
    "",
    "plain",
    'it\'s "quoted" \\ {$x} // MATCH',
    "한국어 🙂",
    "a\0b",
    "NULL",
    "[1, 2]",
    "long " * 3_000,
]


def follower(graph, name="graph"):
    return graph._connection.service.store.followers[name]


def assert_in_step(graph):
    nodes = graph.cypher(
        "MATCH (m:Memory) RETURN m.id AS id, m.value AS value, m.tags AS tags, m.agent AS agent"
    )
    expected = {
        m.id: {"id": m.id, "value": m.value, "tags": m.tags, "agent": m.agent} for m in graph.memories()
    }
    assert len(nodes) == len(expected)
    assert {row["id"]: row for row in nodes} == expected
    columns = "e.id AS id, a.id AS a, b.id AS b, e.confidence AS sure, e.metadata AS metadata"
    for pattern in ("(a:Memory)-[e:Link]->(b:Memory)", "(b:Memory)<-[e:Link]-(a:Memory)"):
        links = [
            (*[*row.values()][:4], json.loads(row["metadata"]))
            for row in graph.cypher(f"MATCH {pattern} RETURN {columns}")
        ]
        assert sorted(links) == [(e.id, e.source, e.target, e.confidence, e.metadata) for e in graph.edges()]
    assert follower(graph).fault is None  # A rebuild would hide a wrong statement.


def write_at_random(graph, rng, count):
    keys = [f"k{n}" for n in rng.sample(range(150), max(2, count))]
    action = rng.choice(["store", "store", "link", "link", "link", "unlink", "delete"])
    if action == "store":
        fields = [(key, rng.choice(TEXTS), rng.sample(TEXTS[1:7], rng.randint(0, 2))) for key in keys]
        steps = [{"key": k, "value": v, "tags": t, "agent": rng.choice([None, "x"])} for k, v, t in fields]
    elif action == "link":
        old = [(edge.source, edge.target) for edge in graph.edges()]
        pairs = rng.sample(old, min(len(old), count)) + [rng.sample(keys, 2) for _ in range(count)]
        steps = [
            {
                "source": a,
                "relation": "caused",
                "target": b,
                "confidence": rng.random(),
                "metadata": {"t": rng.choice(TEXTS)},
            }
            for a, b in pairs
        ]
    elif action == "unlink":
        edges = graph.edges()
        steps = [
            {"source": e.source, "relation": "caused", "target": e.target}
            for e in rng.sample(edges, min(len(edges), count))
        ]
    else:
        memories = graph.memories()
        steps = [{"ref": memory.id} for memory in rng.sample(memories, min(len(memories), count))]
    graph.batch([{action: step} for step in steps])


def test_it_follows_single_and_bulk_writes_across_checkpoints_and_reopening(tmp_path, embedder, monkeypatch):
    monkeypatch.setenv("KGRAPH_CHECKPOINT_BYTES", "100000")
    rng = random.Random(3)
    for _ in range(3):
        with kgraph.open(tmp_path, embedder=embedder) as graph:
            for _ in range(10):
                write_at_random(graph, rng, rng.choice([2, 5, 60]))
                assert_in_step(graph)
                source = rng.choice(graph.memories() or [None])
                if source:
                    by_cypher, projected = (
                        graph.impact(source, engine=each) for each in ("cypher", "projection")
                    )
                    assert [hit.memory for hit in by_cypher] == [hit.memory for hit in projected]
                    assert follower(graph, "projection").fault is None


def test_closing_brings_the_file_up_to_date(tmp_path, embedder, monkeypatch):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.link("a", "caused", "b")
    for method in ("load", "apply"):
        monkeypatch.setattr(kuzu_graph.KuzuGraph, method, None)
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        assert graph.path("a", "b", engine="cypher").score > 0.99


def test_a_script_that_never_closes_leaves_the_file_up_to_date_too(tmp_path):
    script = "import sys, kgraph; kgraph.open(sys.argv[1]).link('a', 'caused', 'b')"
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    assert json.loads((tmp_path / "views" / "graph" / "saved.json").read_text())["position"] == 3


@pytest.mark.parametrize("harm", ["cut short", "removed"])
def test_a_harmed_file_is_rebuilt(tmp_path, embedder, harm):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.link("a", "caused", "b")
    file = tmp_path / "views" / "graph" / "graph.db"
    file.unlink() if harm == "removed" else file.write_bytes(file.read_bytes()[:5_000])
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        assert_in_step(graph)


@pytest.mark.parametrize("what", ["Memory", "Link"])
def test_steady_overwriting_does_not_grow_the_file_without_bound(tmp_path, embedder, monkeypatch, what):
    monkeypatch.setattr(kuzu_graph, "_SLACK", 4 << 20)
    monkeypatch.setenv("KGRAPH_CHECKPOINT_BYTES", "100000")
    rng, sizes = random.Random(1), []
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        for _ in range(18):
            metadata = {"text": rng.randbytes(250_000).hex()}
            if what == "Memory":
                graph.store("key", "text", metadata=metadata)
            else:
                graph.link("a", "caused", "b", metadata=metadata)
            pattern = "(x:Memory)" if what == "Memory" else "()-[x:Link]->()"
            (row,) = graph.cypher(f"MATCH {pattern} RETURN x.metadata AS metadata")
            assert json.loads(row["metadata"]) == metadata
            sizes.append(size_of(tmp_path / "views" / "graph"))
    assert max(sizes[9:]) < 1.2 * max(sizes[:9])


def test_readers_see_whole_answers_while_others_write(tmp_path, embedder):
    with kgraph.open(tmp_path, embedder=embedder) as graph, ThreadPoolExecutor(3) as pool:
        graph.link("start", "caused", "end", confidence=0.1)

        def write():
            for n in range(40):
                steps = [{"source": "start", "target": f"via{n}"}, {"source": f"via{n}", "target": "end"}]
                graph.batch([{"link": step | {"relation": "caused"}} for step in steps])
                assert len(graph.path("start", "end", engine="projection").edges) == 2
                graph.delete(f"via{n}")

        def read(engine):
            while not writing.done():
                chain = graph.path("start", "end", engine=engine)
                assert [edge.target for edge in chain.edges] == [node.id for node in chain.nodes[1:]]

        writing = pool.submit(write)
        list(pool.map(read, ("cypher", "projection")))
        writing.result()
        assert_in_step(graph)


def test_a_store_in_memory_writes_no_file(tmp_path, embedder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with kgraph.open(":memory:", embedder=embedder) as graph:
        graph.batch(
            [{"link": {"source": f"k{n}", "relation": "caused", "target": "hub"}} for n in range(100)]
        )
        assert not follower(graph).loaded
        assert len(graph.why("hub", engine="cypher")) == 100
        assert not list(tmp_path.iterdir())


def test_auto_answers_by_cypher_until_the_projection_is_loaded(tmp_path, embedder, monkeypatch):
    from kgraph.algorithms import engines
    from kgraph.store.kuzu_reader import KuzuReader

    ran, run = [], KuzuReader.run
    monkeypatch.setattr(
        KuzuReader, "run", lambda self, name, *rest: ran.append(name) or run(self, name, *rest)
    )
    monkeypatch.setattr(engines, "_LOAD_DELAY", 600)
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.link("a", "caused", "b")
        first = graph.path("a", "b")
        assert ran[0] == "step"
        assert graph.path("a", "b", engine="projection").edges == first.edges
        assert ran[-1] == "projection"
        ran.clear()
        graph.link("b", "caused", "c")
        assert len(graph.path("a", "c").edges) == 2
        assert ran == []
