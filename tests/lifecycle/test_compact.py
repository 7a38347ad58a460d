import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgraph
from kgraph.memories import compaction
from kgraph.model import EXPERIENCE
from kgraph.owner.migration import migrate
from kgraph.store import chain
from kgraph.store.files import size_of
from tests.backends import fresh
from tests.support import Clock, WordEmbedder, files_holding, runtime_of


def text(n):
    draw = random.Random(n)
    return " ".join(f"w{draw.randrange(3000)}" for _ in range(80))


def state(graph):
    edges = graph.cypher("MATCH (:Memory)-[e]->(:Memory) RETURN e.id AS id ORDER BY id")
    return graph.memories(), graph.edges(), list(edges)


def test_compacting_right_after_a_small_write_does_not_grow_the_graph_database(tmp_path, embedder):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.ingest([{"source": f"a{n}", "target": f"a{n + 1}"} for n in range(3_000)], embed=False)
        graph.cypher("RETURN 1")
        graph.store("small", "write", caused_by="a1")
        graph.cypher("RETURN 1")
        before = size_of(tmp_path / "views" / "graph")
        graph.compact()
        assert size_of(tmp_path / "views" / "graph") <= before * 1.05


def test_without_a_date_nothing_is_lost(graph, clock):
    graph.store("k", "first")
    graph.store("gone", "text")
    clock.advance(days=1)
    graph.store("k", "second")
    graph.delete("gone")
    position = graph.position()
    assert graph.compact().history_from is None
    assert (graph.notices, graph.position()) == ([], position)
    assert [memory.value for memory in graph.as_of("2026-06-01T12:00").memories()] == ["first", "text"]


def test_with_a_date_it_says_what_the_past_loses(graph, clock):
    for value in ("first", "second", "third"):
        graph.store("k", value)
        graph.store("gone", "text", caused_by="k")
        graph.delete("gone")
        clock.advance(days=1)
    done = graph.compact(before="2026-06-02T12:00")
    assert done.history_from.isoformat() == "2026-06-02T12:00:00+00:00"
    assert "`as_of` can no longer show a time before 2026-06-02 12:00" in graph.notices[0].text
    assert [memory.value for memory in graph.history("k")] == ["second", "third"]
    assert graph.notices[0].code == "history-dropped"
    assert len(graph.history("gone")) == 1
    assert graph.as_of("2026-06-02T12:00").get("k").value == "second"
    with pytest.raises(kgraph.InvalidInput, match="dropped the history before 2026-06-02 12:00"):
        graph.as_of("2026-06-01T12:00").get("k")
    graph.changes(2)
    assert graph.notices[0].warning
    assert graph.compact(before="2026-06-01").history_from == done.history_from
    assert graph.notices[0].code == "no-history"
    with pytest.raises(kgraph.InvalidInput, match="still to come"):
        graph.compact(before="2062-06-01")
    graph.delete("k", purge=True)
    assert graph.verify().ok


STEP = st.tuples(st.sampled_from(["store", "link", "unlink", "delete"]), *[st.sampled_from("abcd")] * 2)


@settings(max_examples=10)
@given(st.lists(st.lists(STEP, min_size=2, max_size=6), min_size=2, max_size=4), st.data())
def test_every_time_from_the_date_on_shows_what_it_did(days, data):
    clock = Clock()
    with (
        pytest.MonkeyPatch.context() as patch,
        fresh.open_graph(clock=clock, embedder=WordEmbedder()) as graph,
    ):
        patch.setattr(chain, "BATCH_FROM", 3)
        graph.store("start", "text")
        past = {}
        for steps in days:
            clock.advance(days=1)
            for action, one, other in steps:
                step = {"store": {"key": one, "value": f"see {other}_file.py"}, "delete": {"ref": one}}
                try:
                    graph.batch(
                        [{action: step.get(action, {"source": one, "relation": "caused", "target": other})}]
                    )
                except (kgraph.NotFound, kgraph.InvalidInput):
                    continue
            past[clock.now] = graph.memories(), graph.edges()
        before, now = data.draw(st.sampled_from(sorted(past))), state(graph)
        graph.compact(before)
        assert state(graph) == now
        assert graph.verify().ok
        for time in (each for each in past if each >= before):
            assert (graph.as_of(time).memories(), graph.as_of(time).edges()) == past[time]
        with kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as restored:
            restored.import_document(graph.export_document(), replace=True)
            assert (restored.memories(), restored.edges()) == now[:2]
            assert restored.as_of(before).edges() == past[before][1]


def test_what_later_work_reads_keeps_its_history(graph, clock, tmp_path):
    rows = [{"key": "imported", "value": "from the file"}]
    graph.ingest(rows)
    clock.advance(days=1)
    graph.store("imported", "corrected")
    graph.store("twin", "the same")
    graph.store("signed", "as signed")
    graph.trust(kgraph.keygen(tmp_path / "witness.key").public_key)
    graph.sign(tmp_path / "witness.key", only=["signed"])
    manifest = graph.export_document()
    graph.store("signed", "edited since")
    graph.merge("imported", "twin")
    clock.advance(days=1)
    graph.compact(clock.now)
    assert graph.ingest(rows).updated == 0
    assert graph.verify().ok
    assert runtime_of(graph).store.fingerprint(manifest["head"]["number"]) == manifest["head"]["hash"]
    assert graph.delete("twin", purge=True).key == "twin"


def test_an_import_still_finds_an_entity_that_has_moved(graph, clock):
    edges = [{"source": "x", "target": "y"}]
    graph.ingest(edges, namespace="a")
    clock.advance(days=1)
    graph.ingest([{"key": "x", "value": "now it has a text"}])
    graph.compact(clock.now)
    assert graph.ingest(edges, namespace="a").unchanged == 1


def test_deleted_experience_is_still_known(graph, clock):
    graph.store("episode", "It failed, and then passed", namespace=EXPERIENCE, kind="observation")
    graph.delete("episode")
    graph.compact(clock.now)
    assert len(runtime_of(graph).store.catalog.deleted("episode")) == 1


def test_no_reply_or_logged_use_keeps_what_was_dropped(tmp_path, clock, embedder):
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as owner, kgraph.open(tmp_path) as attached:
        attached.store("k", "quagga")
        attached.delete("k")
        runtime_of(owner).store.record_usage("tool", data={"text": "quagga"})
        owner.compact(clock.now)
        assert files_holding(tmp_path, "quagga") == []


@pytest.fixture
def folder(tmp_path, clock, embedder):
    """A closed store in which 300 of 400 memories have expired."""
    with kgraph.open(tmp_path / "store", clock=clock, embedder=embedder) as graph:
        graph.store("cause", "quagga", embedding=[1.0] * 384)
        graph.link("cause", "caused", "k399")
        graph.ingest([{"key": f"k{n}", "value": text(n), "ttl": 60 if n < 300 else None} for n in range(400)])
        graph.store("cause", "zebra")
        graph.wait_until_indexed()
        state(graph)
    clock.advance(days=1)
    return tmp_path / "store"


def test_deleting_does_not_grow_the_store_and_compacting_shrinks_it(folder, clock, embedder):
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        full = size_of(folder)
        assert len(graph.cleanup().removed) == 300
        expected, embedded = state(graph), len(embedder.embedded)
        assert size_of(folder) <= full
        lossless, dropping = graph.compact(), graph.compact(clock.now)
        assert full > lossless.bytes_after > dropping.bytes_after == size_of(folder)
        assert state(graph) == expected
        assert len(list(runtime_of(graph).store.journal.all_embeddings())) == 101
        assert (graph.stats().backlog, len(embedder.embedded)) == (0, embedded)
    assert files_holding(folder, "quagga") == []


def test_a_compaction_that_was_killed_is_finished_at_the_next_start(
    folder, clock, embedder, tmp_path, monkeypatch
):
    carry_out = compaction.carry_out

    def killed(*arguments):
        shutil.copytree(folder, tmp_path / "before")
        carry_out(*arguments)
        shutil.copytree(folder, tmp_path / "after")

    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        graph.cleanup()
        with monkeypatch.context() as patch:
            patch.setattr(compaction, "carry_out", killed)
            graph.compact(clock.now)
        expected = state(graph)
    for name in ("before", "after"):
        with kgraph.open(tmp_path / name, clock=clock, embedder=embedder) as graph:
            assert state(graph) == expected
            assert [memory.value for memory in graph.history("cause")] == ["zebra"]
            assert len(graph.search(text(1), type="keyword", limit=400)) <= 100
            assert graph.verify().ok


def test_a_compaction_excuses_no_emptying_of_what_stands(tmp_path, clock, embedder):
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph:
        graph.store("k", "text")
        graph.compact(clock.now)
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db, db:
        db.execute("UPDATE changes SET body = NULL WHERE number = 1")
    with pytest.raises(kgraph.Damaged, match="change 1 was emptied"):
        kgraph.open(tmp_path, clock=clock, embedder=embedder)


@pytest.mark.neo4j
def test_a_compacted_store_moves_to_neo4j_whole(folder, clock, embedder, monkeypatch):
    monkeypatch.setattr("kgraph.store.journal_copy.BATCH_CHANGES", 1)
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        graph.cleanup()
        graph.compact(clock.now)
        expected = state(graph)
    with fresh.neo4j_graph() as settings:
        fresh.configure(folder, settings)
        migrate(folder, "neo4j")
        with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
            assert state(graph) == expected


def test_the_command_gives_both_sizes(quick_cli):
    graph = quick_cli.graph
    graph.ingest([{"key": f"k{n}", "value": f"text {n} " * 1_000} for n in range(150)], embed=False)
    graph.cypher("RETURN 1")
    graph.batch([{"delete": {"ref": f"k{n}"}} for n in range(150)])
    assert quick_cli("compact").stdout.startswith("The store took ")
    graph.compact()
    assert quick_cli("compact").stdout.endswith("and has no more space to give back.\n")
    done = quick_cli.json("compact", "--before", "2026-06-01")
    assert done.keys() == {"bytes_before", "bytes_after", "history_from"}
