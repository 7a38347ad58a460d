"""Views are rebuilt whatever happens to them; the journal is never second-guessed."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import kgraph
from kgraph.index.view import SearchView
from kgraph.owner.salvage import salvage
from kgraph.store.catalog import Catalog
from tests.support import WordEmbedder


def answers(graph):
    return (
        graph.memories(),
        graph.edges(),
        graph.history("k3"),
        [(chain.score, chain.nodes) for chain in graph.why("k9", engine="cypher")],
        [hit.memory for hit in graph.search("text 7", limit=3)],
        [hit.memory for hit in graph.search("text 7", type="semantic", limit=1)],
    )


@pytest.fixture
def filled(tmp_path, clock):
    """A closed store, and what it answered."""
    folder = tmp_path / "store"
    with kgraph.open(folder, clock=clock, embedder=WordEmbedder()) as graph:
        graph.batch(
            [
                {"store": {"key": f"k{n}", "value": f"text {n}", "caused_by": f"k{n - 1}"}}
                for n in range(1, 60)
            ]
        )
        graph.store("k3", "edited")
        graph.delete("k20")
        graph.wait_until_indexed()
        return folder, answers(graph)


def garble(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 64] = b"\xa5" * 64
    path.write_bytes(data)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("harm", [garble, truncate, lambda path: path.unlink()])
def test_harmed_views_are_rebuilt_without_embedding_again(filled, clock, embedder, harm):
    folder, expected = filled
    for path in (folder / "views").rglob("*"):
        if path.is_file() and path.name != "saved.json":
            harm(path)
    garble(folder / "usage.db")
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected
    assert set(embedder.embedded) == {"text 7"}


def test_the_journal_alone_is_enough(filled, clock, embedder, tmp_path):
    folder, expected = filled
    (tmp_path / "copy").mkdir()
    shutil.copy(folder / "journal.db", tmp_path / "copy")
    with kgraph.open(tmp_path / "copy", clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected
        assert graph.store("new", "v").id > max(memory.id for memory in expected[0])


def test_cleanly_closed_views_are_not_rebuilt(filled, clock, embedder, monkeypatch):
    folder, expected = filled
    monkeypatch.setattr("kgraph.store.view_files.shutil.rmtree", lambda *_, **__: pytest.fail("rebuilt"))
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected


def test_views_of_another_journal_are_not_believed(filled, clock, embedder, tmp_path):
    folder, expected = filled
    with kgraph.open(tmp_path / "other", embedder=embedder) as graph:
        graph.store("stranger", "text 7")
    shutil.copy(folder / "journal.db", tmp_path / "other")
    with kgraph.open(tmp_path / "other", clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected


@pytest.mark.parametrize("view", [Catalog, SearchView])
def test_a_views_failure_does_not_fail_a_committed_write(filled, embedder, monkeypatch, view):
    with kgraph.open(filled[0], embedder=embedder) as graph:
        graph.search("text")
        with monkeypatch.context() as patch:
            patch.setattr(view, "apply", lambda *_: 1 / 0)
            assert graph.store("new", "quagga").version == 1
        assert graph.search("quagga")[0].memory.key == "new"


def sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return run


def edit_text(path):
    path.write_bytes(path.read_bytes().replace(b"text 41", b"text 14"))


@pytest.mark.parametrize(
    "harm",
    [
        truncate,
        edit_text,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 500),
        sql("DELETE FROM changes WHERE number = 9"),
        sql("UPDATE changes SET time = 1 WHERE number = 9"),
    ],
)
def test_a_damaged_journal_stops_kgraph_and_is_left_untouched(filled, embedder, harm):
    path = filled[0] / "journal.db"
    harm(path)
    before = path.read_bytes()
    for _ in range(2):
        with pytest.raises(kgraph.Damaged, match=r"journal\.db is damaged.*--salvage"):
            kgraph.open(filled[0], embedder=embedder)
    assert path.read_bytes() == before


def test_a_missing_journal_is_not_replaced_by_an_empty_one(filled, embedder):
    (filled[0] / "journal.db").unlink()
    with pytest.raises(kgraph.Damaged, match="missing"):
        kgraph.open(filled[0], embedder=embedder)
    assert not (filled[0] / "journal.db").exists()


def test_a_newer_store_is_refused_untouched(filled, embedder):
    folder = filled[0]
    sql("PRAGMA user_version = 3")(folder / "journal.db")
    before = {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "owner.lock"
    }
    with pytest.raises(kgraph.Refused, match="format version 3"):
        kgraph.open(folder, embedder=embedder)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(("harm", "least"), [(edit_text, 58), (lambda path: os.truncate(path, 45056), 1)])
def test_what_can_be_read_is_salvaged(filled, graph, tmp_path, harm, least):
    folder, expected = filled
    harm(folder / "journal.db")
    saved, lost = salvage(folder, tmp_path / "saved.json")
    graph.import_file(tmp_path / "saved.json")
    assert lost >= 1
    assert least <= len(graph.memories()) == saved.memories < len(expected[0])
    assert graph.get("k1") == expected[0][0]


def test_ids_rise_though_the_clock_falls(graph, clock):
    graph.store("a", "v")
    clock.advance(days=-1)
    graph.store("b", "v")
    first, second = graph.changes()
    assert second.time == clock.now
    assert first.memory.id < second.memory.id
