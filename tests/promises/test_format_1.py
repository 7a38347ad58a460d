"""What format version 1 stored must open, whole, for good. The files in format-1/ are never written again.

They hold two made-up stores. One is a plain journal, an encrypted one and a signed export. The other, `folded`,
is a journal and an export of a store whose upkeep had folded memories and retired edges.
"""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

import kgraph
from kgraph.owner.migration import migrate
from kgraph.relations import DEFAULT
from tests.backends import fresh
from tests.support import filled_up

FILES = Path(__file__).with_name("format-1")
KEY = "0123456789abcdef" * 4
CAUSES = ("deploy", "certificate")


def check(graph, embedder):
    outage = graph.get("ops:outage")
    assert (outage.value, outage.tags, outage.metadata) == (
        "Checkout was down, see app/db.py 한글",
        ["db"],
        {"n": [1]},
    )
    assert [(memory.version, memory.agent) for memory in graph.history("outage")] == [
        (1, "first"),
        (2, "second"),
    ]
    assert [memory.value for memory in graph.history("deleted")] == ["Gone but remembered"]
    assert graph.get("old-rule").superseded_by == "new-rule"
    assert graph.get("twin").key == "twin"
    assert graph.get("draft").expires_at.isoformat() == "2026-06-08T00:00:00+00:00"
    (chain,) = graph.why("outage", trusted=True, engine="cypher")
    assert [each.evidence for each in chain.edges[0].occurrences] == [chain.edges[0].evidence]
    assert (chain.nodes[0].key, chain.edges[0].confidence, chain.edges[0].evidence) == (
        "deploy",
        0.9,
        "the log",
    )
    assert graph.as_of("2026-06-01T12:00").get("outage").value == "Checkout was slow"
    assert graph.search("checkout was down", type="semantic")[0].memory == outage
    # An export has no vector for what was folded.
    assert [text for text in embedder.embedded if not text.startswith("twin")] == ["checkout was down"]
    assert graph.route("restart the pool")[0].agent == "coder"
    assert graph.verify(json.loads((FILES / "export.json").read_text())).ok
    with pytest.raises(kgraph.NotFound):
        graph.history("purged")
    assert graph.store("outage", "Written today", namespace="ops").version == 3


@pytest.mark.parametrize("name", ["plain.db", "encrypted.db"])
def test_a_store_opens(name, tmp_path, clock, embedder, monkeypatch):
    shutil.copyfile(FILES / name, tmp_path / "journal.db")
    monkeypatch.setenv("KGRAPH_ENCRYPTION_KEY", KEY)
    clock.advance(days=2)
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph:
        assert graph.verify(json.loads((FILES / "export.json").read_text())).head_checked
        check(graph, embedder)


def test_an_export_is_imported(graph, clock, embedder):
    clock.advance(days=2)
    graph.import_file(FILES / "export.json", replace=True)
    check(graph, embedder)


def check_unfolded(graph):
    keys = {memory.id: memory.key for memory in graph.memories()}
    edges = {(keys[e.source], DEFAULT.read(e.relation)[0], keys[e.target]): e for e in graph.edges()}
    assert set(edges) == {
        *((f"{site}-{cause}", "caused", f"{site}-outage") for site in ("eu", "us") for cause in CAUSES),
        ("pollen", "caused", "bob-diet"),
        ("bad-config", "caused", "router-crash"),
        ("bad-config", "caused", "switch-crash"),
        ("pep-566", "supersedes", "pep-345"),
        ("log-flood", "caused", "disk-full"),
    }
    assert edges["eu-deploy", "caused", "eu-outage"].evidence == "the eu log"
    assert edges["us-certificate", "caused", "us-outage"].confidence == 0.6  # Reinforced while it was folded.
    assert {chain.nodes[0].key for chain in graph.why("us-outage")} == {"us-deploy", "us-certificate"}
    assert [chain.nodes[0].key for chain in graph.why("disk-full")] == ["log-flood"]
    assert graph.get("eu-outage").tags == ["eu"]
    assert graph.get("only-ignored").value.endswith("-fdX")
    assert graph.get("short").expires_at.isoformat() == "2026-06-03T00:00:00+00:00"
    assert graph.get("lasting").expires_at is None
    assert graph.get("pep-345").superseded_by == "pep-566"


@pytest.fixture
def folded(tmp_path, clock):
    shutil.copyfile(FILES / "folded.db", tmp_path / "journal.db")
    clock.advance(hours=30)
    return tmp_path


@pytest.mark.parametrize("encrypted", ["0", "1"])
def test_what_was_folded_or_retired_comes_back(folded, encrypted, clock, embedder, monkeypatch):
    monkeypatch.setenv("KGRAPH_ENCRYPT_AT_REST", encrypted)
    monkeypatch.setenv("KGRAPH_ENCRYPTION_KEY", KEY)
    with kgraph.open(folded, clock=clock, embedder=embedder) as graph:
        check_unfolded(graph)
        assert graph.verify().ok
        graph.delete("bob-diet", purge=True)
        assert graph.get("alice-diet").value == "Does not eat any peanuts"
    with closing(sqlite3.connect(folded / "journal.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_an_upgrade_that_was_cut_short_applies_once(folded, clock, embedder):
    with kgraph.open(folded, clock=clock, embedder=embedder) as graph:
        position = graph.stats().position
    with closing(sqlite3.connect(folded / "journal.db")) as db, db:
        db.execute("UPDATE meta SET value = '1' WHERE name = 'upgrade_from'")
    with kgraph.open(folded, clock=clock, embedder=embedder) as graph:
        assert graph.stats().position == position
        check_unfolded(graph)


@pytest.mark.parametrize("name", ["plain", "encrypted", "folded"])
def test_an_upgrade_survives_a_disk_that_fills_at_any_point(name, small_disk, clock, embedder, monkeypatch):
    monkeypatch.setenv("KGRAPH_ENCRYPTION_KEY", KEY)
    clock.advance(hours=30 if name == "folded" else 48)
    folder, has_opened = small_disk / "store", False
    for free in range(0, 1 << 20, 4096):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        shutil.copyfile(FILES / f"{name}.db", folder / "journal.db")
        with filled_up(small_disk, free), suppress(kgraph.Unavailable):
            kgraph.open(folder, clock=clock, embedder=embedder).close()
            has_opened = True
        with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
            assert graph.verify().ok
            if name == "folded":
                assert (graph.get("eu-outage").tags, len(graph.edges())) == (["eu"], 9)
            else:
                assert [memory.agent for memory in graph.history("outage")] == ["first", "second"]
        if has_opened:
            break
    assert has_opened
    assert free > 0


@pytest.mark.neo4j
def test_a_graph_in_neo4j_is_upgraded_wherever_that_is_cut_short(folded, clock, embedder, monkeypatch):
    from kgraph.store.neo4j.connection import Neo4jConnection

    managed, allowed = Neo4jConnection.managed, [0]

    def dying(self, work, **options):
        """The process is gone after so many writes."""
        if not options.get("reading"):
            allowed[0] -= 1
        if allowed[0] < 0:
            raise kgraph.Unavailable("killed")
        return managed(self, work, **options)

    with fresh.neo4j_graph() as settings:
        fresh.configure(folded, settings)
        migrate(folded, "neo4j")
        state = "MATCH (s:KgraphState {graph: $graph, name: $name})"
        fresh.ask(f"{state} SET s.format = 1", graph=settings["graph"], name="head")
        fresh.ask(f"{state} DELETE s", graph=settings["graph"], name="meta upgrade_from")
        with monkeypatch.context() as patch:
            patch.setattr(Neo4jConnection, "managed", dying)
            for writes in range(50):
                allowed[0] = writes
                with suppress(kgraph.Unavailable):
                    kgraph.open(folded, clock=clock, embedder=embedder).close()
                    break
        assert 1 < writes < 49
        with kgraph.open(folded, clock=clock, embedder=embedder) as graph:
            check_unfolded(graph)
        assert fresh.ask(f"{state} RETURN s.format", graph=settings["graph"], name="head") == [(2,)]


@pytest.mark.parametrize("in_use", [False, True])
def test_an_export_of_what_was_folded_or_retired_is_imported_whole(graph, clock, in_use):
    clock.advance(hours=30)
    if in_use:
        graph.store("other", "Stored before the import")
    graph.import_file(FILES / "folded.json")
    check_unfolded(graph)
