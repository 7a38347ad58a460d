"""A large import is drafted beside the store. Others write meanwhile, and it is still all or nothing."""

import shutil
import sqlite3
import threading

import pytest

import kgraph
from kgraph import spool
from kgraph.ingest import pages
from kgraph.store import draft, unembedded
from kgraph.store.catalog import Catalog
from kgraph.store.draft import Draft
from kgraph.store.views import Follower
from tests.support import files_holding, runtime_of

VECTOR = [1.0] * 384
ROWS = [{"key": f"k{n}", "value": f"quagga {n}", "embedding": VECTOR} for n in range(40)]
ROWS += [{"source": f"k{n}", "target": f"k{n + 1}"} for n in range(39)]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(draft, "DRAFT_FROM", 10)
    monkeypatch.setattr(pages, "PAGE_ROWS", 10)
    monkeypatch.setattr(unembedded, "SPAN_FROM", 10)


@pytest.fixture
def owned(tmp_path, embedder):
    with kgraph.open(tmp_path / "store", embedder=embedder) as graph:
        graph.store("old", "was here first", caused_by="older")
        graph.search("here")
        graph.why("old", engine="projection")
        yield graph


def meanwhile(monkeypatch, method, work, times=1):
    """Have another thread do some work whenever a draft has run this method. Gives the list of the drafts."""
    original, drafts = getattr(Draft, method), []

    def interrupted(self, *arguments):
        original(self, *arguments)
        drafts.append(self)
        if len(drafts) <= times:
            thread = threading.Thread(target=work)
            thread.start()
            thread.join(30)
            assert not thread.is_alive(), "it waited for the import"

    monkeypatch.setattr(Draft, method, interrupted)
    return drafts


def state(graph):
    names = {memory.id: memory.key for memory in graph.memories()}
    edges = sorted((names[edge.source], edge.relation, names[edge.target]) for edge in graph.edges())
    rows = graph.cypher("MATCH (a:Memory)-[e]->(b:Memory) RETURN a.key AS a, e.relation AS r, b.key AS b")
    assert sorted(tuple(row.values()) for row in rows) == edges
    assert graph.verify().ok
    return {memory.key: (memory.value, memory.version) for memory in graph.memories()}, edges


def test_a_small_write_is_answered_while_nothing_of_the_import_shows(owned, monkeypatch):
    seen = []

    def write():
        owned.store("small", "zebra", caused_by="old")
        seen.extend(
            [
                len(owned.memories()),
                owned.search("quagga", type="keyword"),
                len(owned.search("zebra", type="keyword")),
            ]
        )

    drafts = meanwhile(monkeypatch, "finish", write)
    owned.ingest(ROWS)
    assert (len(drafts), seen) == (1, [3, [], 1])
    memories, edges = state(owned)
    assert (len(memories), len(edges)) == (43, 41)
    assert len(owned.search("quagga", type="keyword", limit=50)) == 40
    assert owned.path("k0", "k5", engine="projection")
    changes = owned.changes()
    assert [each.time for each in changes] == sorted(each.time for each in changes)
    assert owned.get("small").id < owned.get("k0").id < owned.store("later", "text").id
    assert owned.stats().backlog == 0


@pytest.mark.parametrize(
    "write",
    [
        lambda graph: graph.store("k3", "the same key"),
        lambda graph: graph.link("old", "caused", "k7"),
        lambda graph: graph.link("older", "supports", "old", confidence=0.5),
        lambda graph: graph.delete("old"),
        lambda graph: graph.delete("older", purge=True),
        lambda graph: graph.link("old", "supersedes", "older"),
    ],
)
def test_a_write_that_clashes_has_the_result_of_coming_first(owned, monkeypatch, embedder, write):
    rows = [
        *ROWS,
        *({"source": "older", "relation": name, "target": "old"} for name in ("supports", "supersedes")),
    ]
    with kgraph.open(":memory:", embedder=embedder) as in_turn:
        in_turn.store("old", "was here first", caused_by="older")
        write(in_turn)
        in_turn.ingest(rows, skip_invalid=True)
        expected = state(in_turn)
    drafts = meanwhile(monkeypatch, "finish", lambda: write(owned))
    owned.ingest(rows, skip_invalid=True)
    assert len(drafts) == 2
    assert state(owned) == expected
    kept = {each.memory for each in runtime_of(owned).store.journal.all_embeddings()}
    assert len(kept - {memory.id for memory in owned.memories()}) <= 1  # That of a deleted memory stays.


def test_an_import_that_keeps_being_overtaken_ends(owned, monkeypatch):
    keys = iter(["k1", "k2"])
    drafts = meanwhile(monkeypatch, "finish", lambda: owned.store(next(keys), "first"), times=2)
    assert owned.ingest(ROWS).memories.updated == 2
    assert len(drafts) == 3
    assert len(state(owned)[0]) == 42


def test_a_write_while_the_import_is_indexed_is_found_and_stays_the_latest(owned, monkeypatch):
    found, update = [], Draft.update_search

    def write():
        owned.store("k5", "zebra")
        owned.delete("k6")
        found.extend(hit.memory.key for hit in owned.search("zebra", type="keyword"))

    def interrupted(self):
        thread = threading.Thread(target=write)
        thread.start()
        thread.join(30)
        update(self)

    monkeypatch.setattr(Draft, "update_search", interrupted)
    owned.ingest(ROWS)
    assert found == ["k5"] == [hit.memory.key for hit in owned.search("zebra", type="keyword")]
    assert len(owned.search("quagga", type="keyword", limit=50)) == 38


def test_a_refused_import_leaves_nothing(owned, tmp_path):
    before, position = state(owned), owned.position()
    with pytest.raises(kgraph.InvalidInput, match="row 80: confidence"):
        owned.ingest([*ROWS, {"source": "k1", "target": "k9", "confidence": 7}])
    assert (state(owned), owned.position()) == (before, position)
    assert len(list(runtime_of(owned).store.journal.all_embeddings())) == 2
    assert files_holding(tmp_path, "quagga") == []


def test_a_kill_before_the_commit_leaves_nothing(owned, monkeypatch, tmp_path, embedder):
    before = state(owned)
    meanwhile(monkeypatch, "finish", lambda: shutil.copytree(tmp_path / "store", tmp_path / "killed"))
    owned.ingest(ROWS)
    assert files_holding(tmp_path / "killed", "quagga")
    with kgraph.open(tmp_path / "killed", embedder=embedder) as graph:
        assert state(graph) == before
        assert len(list(runtime_of(graph).store.journal.all_embeddings())) == 2
    assert files_holding(tmp_path / "killed", "quagga") == []


def test_what_is_spooled_is_encrypted_and_goes_with_the_import(owned, monkeypatch, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    spooled = []
    meanwhile(
        monkeypatch, "finish", lambda: spooled.extend(path.read_bytes() for path in temporary.iterdir())
    )
    with kgraph.open(tmp_path / "store") as attached:
        assert attached.ingest(ROWS).added == len(ROWS)
    assert len(spooled) == 2
    assert not any(b"\x28\xb5\x2f\xfd" in data for data in spooled)  # How compressed data starts
    assert list(temporary.iterdir()) == []


def test_an_import_is_embedded_unless_it_says_not_to(owned, embedder):
    rows = [{"key": f"k{n}", "value": f"quagga {n}"} for n in range(40)]

    def embedded():
        runtime_of(owned).store.discard_views()
        owned.wait_until_indexed()
        return sum("quagga" in text for text in embedder.embedded)

    owned.ingest(rows, embed=False)
    assert (embedded(), len(owned.export_document()["not_embedded"])) == (0, 40)
    owned.store("k39", "quagga, edited")
    assert embedded() == 1
    owned.ingest(rows[:15])
    assert embedded() == 16
    owned.ingest([*rows[:39], {"key": "new", "value": "quagga"}])
    assert embedded() == 41


def failing_once(monkeypatch, owner, name, error):
    original = getattr(owner, name)

    def fail(*arguments):
        monkeypatch.setattr(owner, name, original)
        original(*arguments)
        raise error

    monkeypatch.setattr(owner, name, fail)


@pytest.mark.parametrize("step", ["skip", "adopt"])
def test_an_import_that_is_interrupted_after_its_commit_is_found_whole(owned, monkeypatch, step):
    failing_once(monkeypatch, Follower, step, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        owned.ingest(ROWS)
    assert len(state(owned)[0]) == 42
    assert len(owned.search("quagga", type="keyword", limit=50)) == 40


@pytest.mark.parametrize("step", ["save", "copy"])
def test_a_catalogue_that_cannot_be_saved_or_copied_is_not_used_or_left(owned, monkeypatch, tmp_path, step):
    before, catalog = state(owned), runtime_of(owned).store.catalog
    failing_once(monkeypatch, Catalog, step, sqlite3.OperationalError("database or disk is full"))
    with pytest.raises(kgraph.Unavailable, match="Make room"):
        owned.ingest(ROWS)
    assert state(owned) == before
    assert (runtime_of(owned).store.catalog is catalog) == (step == "copy")
    assert not (tmp_path / "store" / "views" / "catalog.draft").exists()
