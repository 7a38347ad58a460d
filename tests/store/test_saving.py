"""Views are saved as they work, so that after a kill only the end of the journal is replayed."""

import shutil

import pytest

import kgraph
from kgraph.index.view import SearchView
from kgraph.store import files, view_files, views
from kgraph.store.catalog import Catalog
from kgraph.store.kuzu_graph import KuzuGraph
from tests.support import runtime_of

ROWS = [{"key": f"k{n}", "value": f"text {n}", "caused_by": f"k{n - 1}"} for n in range(1, 60)]


def answers(graph):
    causes = [[memory.key for memory in chain.nodes] for chain in graph.why("k9", engine="cypher")]
    return graph.memories(), graph.edges(), causes, [hit.memory for hit in graph.search("quagga")]


@pytest.fixture
def killed(tmp_path, clock, embedder, monkeypatch):
    """The files of a store that was written to after its views were last saved, and what it answered."""
    with kgraph.open(tmp_path / "store", clock=clock, embedder=embedder) as graph:
        with monkeypatch.context() as patch:
            patch.setattr(views, "_SAVE_SECONDS", 0)
            patch.setattr(views, "_SAVE_RATIO", 0)
            graph.ingest(ROWS)
            graph.wait_until_indexed()
            answers(graph)
        with monkeypatch.context() as patch:
            patch.setattr(views, "_SAVE_SECONDS", 1e9)
            graph.store("new", "quagga", caused_by="k3")
            graph.link("new", "caused", "k9")
            graph.delete("k7")
            expected = answers(graph)
            shutil.copytree(tmp_path / "store", tmp_path / "killed")
    return tmp_path / "killed", expected


def test_only_what_followed_the_last_saving_is_replayed(killed, clock, embedder, monkeypatch):
    folder, expected = killed
    applied = {}
    for view in (Catalog, SearchView, KuzuGraph):

        def apply(self, delta, view=view, original=view.apply):
            applied.setdefault(view, []).extend(memory.key for memory in delta.memories)
            original(self, delta)

        monkeypatch.setattr(view, "apply", apply)
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected
    assert applied == {view: ["new"] for view in (Catalog, SearchView, KuzuGraph)}


@pytest.mark.parametrize("name", ["catalog/catalog.db", "graph/graph.db", "search/keywords.bin"])
def test_a_file_that_a_kill_left_half_written_is_not_believed(killed, clock, embedder, name):
    folder, expected = killed
    with (folder / "views" / name).open("r+b") as file:
        file.seek(300)
        file.write(b"half")
    with kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected


def test_a_view_whose_database_wrote_to_its_file_is_saved_at_once(tmp_path, embedder, monkeypatch):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.link("a", "caused", "b")
        follower = runtime_of(graph).store.followers["graph"]
        follower.current()
        follower.save()
        monkeypatch.setattr(views, "_SAVE_SECONDS", 1e9)
        graph.ingest(ROWS, embed=False)  # So many rows are copied straight into the file.
        follower.current()
        assert files.read_mark(tmp_path / "views/graph/saved.json")["position"] == graph.position()


def test_a_kill_while_large_files_are_saved_goes_back_to_their_copy(
    killed, clock, embedder, monkeypatch, tmp_path
):
    folder, expected = killed
    save = KuzuGraph.save

    def killed_again(self):
        save(self)
        shutil.copytree(folder, tmp_path / "again")

    with monkeypatch.context() as patch, kgraph.open(folder, clock=clock, embedder=embedder) as graph:
        patch.setattr(view_files, "_SPARE_BYTES", 0)
        patch.setattr(views, "_SAVE_SECONDS", 1e9)
        patch.setattr(KuzuGraph, "save", killed_again)
        graph.cypher("RETURN 1")
    monkeypatch.setattr(KuzuGraph, "load", lambda *_: pytest.fail("rebuilt"))
    with kgraph.open(tmp_path / "again", clock=clock, embedder=embedder) as graph:
        assert answers(graph) == expected
    assert not list(tmp_path.rglob("*.spare"))
