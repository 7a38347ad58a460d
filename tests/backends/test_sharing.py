"""Several servers on one graph in Neo4j."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.backends.fresh import ask
from tests.support import WordEmbedder, eventually

pytestmark = pytest.mark.neo4j


def store_of(graph):
    return graph._connection.service.store


def found(graph, query, **options):
    return [hit.memory.key for hit in graph.search(query, **options)]


@pytest.fixture
def never_polling(monkeypatch):
    monkeypatch.setattr("kgraph.store.neo4j.backend.POLL_SECONDS", 3_600)


def test_a_write_reaches_the_other_server_s_indexes_and_projection(serve):
    one, other = serve("one"), serve("other")
    other.link("deploy", "caused", "outage")
    assert len(other.why("outage", engine="projection")) == 1
    one.store("pool", "connections ran out")
    one.link("pool", "caused", "outage")
    eventually(lambda: len(other.why("outage", engine="projection")) == 2)
    assert found(other, "connections", type="keyword") == ["pool"]
    eventually(lambda: found(other, "connections ran out", type="semantic")[:1] == ["pool"])
    one.delete("pool")
    eventually(lambda: not found(other, "connections", type="keyword"))


def test_an_unknown_reference_is_looked_for_again_after_catching_up(never_polling, serve):
    one, other = serve("one"), serve("other")
    stored = one.store("a", "just now")
    assert other.memories() == []
    assert other.get("a") == stored


def test_cypher_passes_over_what_the_server_has_not_caught_up_with(never_polling, serve):
    one, other = serve("one"), serve("other")
    other.link("a", "caused", "z")
    one.link("b", "caused", "z")
    for engine in ("cypher", "projection"):
        assert [chain.nodes[0].key for chain in other.why("z", engine=engine)] == ["a"]
    store_of(other).refresh()
    for engine in ("cypher", "projection"):
        assert len(other.why("z", engine=engine)) == 2


def test_two_servers_writing_the_same_keys_lose_nothing_and_converge(serve):
    with ThreadPoolExecutor(4) as pool:
        servers = list(pool.map(serve, ("one", "other")))  # They also race to create the graph.

        def write(writer):
            for turn in range(15):
                servers[writer % 2].store(
                    f"key-{turn % 3}", f"by {writer} at {turn}", caused_by=f"cause-{turn % 2}"
                )

        list(pool.map(write, range(4)))
    one, other = servers
    eventually(lambda: one.stats().position == other.stats().position)
    assert one.memories() == other.memories()
    assert one.edges() == other.edges()
    assert len(one.edges()) == 6
    histories = [other.history(f"key-{n}") for n in range(3)]
    assert [[memory.version for memory in history] for history in histories] == [[*range(1, 21)]] * 3
    assert len({memory.value for history in histories for memory in history}) == 60


def test_embeddings_are_computed_once_and_a_new_server_catches_up_by_itself(serve, monkeypatch):
    monkeypatch.setattr("kgraph.index.feeder.GRACE_SECONDS", 0.2)
    embedders = [WordEmbedder() for _ in range(3)]
    one, other = serve("one", embedders[0]), serve("other", embedders[1])
    one.ingest([{"key": f"k{n}", "value": f"text number{n}"} for n in range(100)])
    eventually(lambda: other.stats().entries == 100)
    assert (other.wait_until_indexed(), one.wait_until_indexed()) == (0, 0)
    new = serve("new", embedders[2])
    assert new.wait_until_indexed() == 0
    assert sum("number" in text for embedder in embedders for text in embedder.embedded) == 100
    assert found(new, "number42", type="semantic")[0] == "k42"
    assert new.memories() == one.memories()


def test_one_server_holds_a_lease_until_it_runs_out_or_the_server_closes(serve):
    one, other = serve("one"), serve("other")
    first, second = store_of(one).journal, store_of(other).journal
    assert [first.lease("job", 600), second.lease("job", 600), second.lease("another", 600)] == [
        True,
        False,
        True,
    ]
    assert first.lease("job", 0.01)
    eventually(lambda: second.lease("job", 600))
    assert not first.lease("job", 600)
    other.close()
    assert first.lease("job", 600)


def test_a_purge_reaches_neo4j_and_every_server(serve, neo4j, tmp_path):
    secret = "zebra-crossing-4711"
    one, other, absent = serve("one"), serve("other"), serve("absent")
    one.store("kept", "harmless")
    one.store("leak", f"the word is {secret}", caused_by="kept")
    for graph in (other, absent):
        eventually(lambda graph=graph: found(graph, secret, type="keyword"))
        store_of(graph).record_usage("tool", data={"output": f"the word is {secret}"})
    absent.close()

    def in_neo4j():
        nodes = ask(
            "MATCH (n:KgraphMemory|KgraphChange|KgraphState {graph: $graph}) RETURN n", graph=neo4j["graph"]
        )
        return secret in repr([dict(node) for (node,) in nodes])

    assert in_neo4j()
    leak = one.delete("leak", purge=True)
    assert not in_neo4j()
    assert not ask("MATCH (v:KgraphEmbedding {memory: $id}) RETURN 1", id=leak.id)
    eventually(lambda: store_of(other).generation)
    for graph in (one, other, serve("absent"), serve("new")):
        assert [memory.key for memory in graph.memories()] == ["kept"]
        assert graph.edges() == []
        graph.close()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]
