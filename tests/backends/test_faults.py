"""Neo4j goes away, and the network fails in the middle of a commit."""

import itertools
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import kgraph
from kgraph.store.chain import verify
from tests.backends import fresh
from tests.backends.relay import Relay
from tests.backends.test_neo4j import fails
from tests.support import eventually

pytestmark = [pytest.mark.neo4j, pytest.mark.own_server]


@pytest.fixture
def relay(neo4j):
    with closing(Relay(int(neo4j["uri"].rpartition(":")[2]))) as started:
        yield started


@pytest.mark.parametrize("mishap", ["answer lost", "commit lost"])
def test_a_write_whose_commit_goes_unanswered_applies_once(relay, serve, mishap):
    graph = serve("a", uri=relay.uri)
    relay.mishaps.append(mishap)
    stored = graph.store("k", "written once")
    assert not relay.mishaps
    assert graph.history("k") == [stored]
    assert (stored.version, graph.stats().position) == (1, 1)
    assert graph.search("written once", type="semantic")[0].memory == stored


def test_a_write_whose_fate_cannot_be_learnt_says_so(relay, serve, monkeypatch):
    monkeypatch.setattr("kgraph.store.neo4j.connection._RETRY_SECONDS", 0)
    graph = serve("a", uri=relay.uri)
    relay.mishaps.append("answer lost for good")
    with pytest.raises(kgraph.Unavailable, match="either whole or not at all"):
        graph.store("k", "v")
    relay.refusing = False

    def recovered():
        with suppress(kgraph.Unavailable):  # The outage may be noticed only now, just as it ends.
            return graph.memories()

    assert [(memory.key, memory.version) for memory in eventually(recovered)] == [("k", 1)]


def test_a_silent_server_is_an_outage_too(relay, serve, monkeypatch):
    graph = serve("a", uri=relay.uri)
    graph.store("k", "v")
    with monkeypatch.context() as patch:
        patch.setattr("kgraph.store.neo4j.backend.SILENCE_SECONDS", 0.5)
        relay.flowing.clear()
        eventually(lambda: graph._connection.service.store.outage)
        assert "has stopped answering" in fails(graph)
        with pytest.raises(kgraph.Unavailable, match="has stopped answering"):
            graph.store("k", "again")
    relay.flowing.set()
    eventually(lambda: not fails(graph))
    assert graph.store("k", "again").version == 2


def test_servers_that_start_together_on_a_new_database_share_one_graph(serve):
    for kind, listing in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
        for (name,) in fresh.ask(f"SHOW {listing} YIELD name WHERE name STARTS WITH 'kgraph_' RETURN name"):
            fresh.ask(f"DROP {kind} {name}")
    with ThreadPoolExecutor(3) as pool:
        stored = list(pool.map(lambda name: serve(name).store("k", name), "abc"))
    assert sorted(memory.version for memory in stored) == [1, 2, 3]
    assert len(fresh.ask("SHOW INDEXES YIELD name WHERE name STARTS WITH 'kgraph_' RETURN name")) == 9


def test_neo4j_is_killed_and_started_under_load(serve, neo4j):
    server, done = fresh.own_server(), threading.Event()
    graphs = [serve("one"), serve("other", uri=neo4j["uri"].replace("bolt", "neo4j"))]
    acknowledged, failed = [[], []], [{}, {}]

    def write(writer):
        for turn in itertools.takewhile(lambda _: not done.wait(0.02), itertools.count()):
            try:
                acknowledged[writer].append(graphs[writer].store("counter", f"{writer} {turn}").value)
            except kgraph.Unavailable as error:
                failed[writer][f"{writer} {turn}"] = str(error)

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, writer) for writer in (0, 1)]
        try:
            eventually(lambda: all(len(each) > 5 for each in acknowledged))
            server.stop(signal.SIGKILL)
            try:
                eventually(lambda: all(failed) and all(map(fails, graphs)))
            finally:
                server.start()
            before = list(map(len, acknowledged))
            eventually(
                lambda: all(len(now) > then + 5 for now, then in zip(acknowledged, before, strict=True)), 120
            )
        finally:
            done.set()
            for writer in writers:
                writer.result()
    failures = failed[0] | failed[1]
    assert all("Neo4j at" in text and neo4j["password"] not in text for text in failures.values())
    eventually(lambda: graphs[0].get("counter") == graphs[1].get("counter"))
    stored = Counter(memory.value for memory in graphs[0].history("counter"))
    in_doubt = {value for value, text in failures.items() if "whole or not at all" in text}
    assert set(stored.values()) == {1}
    assert stored.keys() - in_doubt == {*acknowledged[0], *acknowledged[1]}
    journal = graphs[1]._connection.service.store.journal
    assert verify(journal.blocks(), journal.codec).number == len(stored)
