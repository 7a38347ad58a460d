"""Whatever is done to one key after a fold, the other keeps saying what was stored under it."""

import pytest

import kgraph
from tests.ingest.support import edges, values
from tests.support import WordEmbedder

ROLE = "Leads the payments team"


@pytest.fixture
def folded(graph):
    graph.store("alice", ROLE, tags="a")
    graph.store("bob", ROLE, tags="b")
    assert len(graph.consolidate().folded) == 1
    return graph


def overwrite_by_import(graph, clock):
    clock.advance(days=1)
    with kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as other:
        other.store("alice", "Has left")
        graph.import_document(other.export_document())


@pytest.mark.parametrize(
    "change",
    [
        lambda graph, _: graph.store("alice", "Has left"),
        lambda graph, _: graph.store("alice", ROLE, ttl=1),
        lambda graph, _: graph.delete("alice"),
        lambda graph, _: graph.ingest([{"key": "alice", "value": "Has left"}]),
        overwrite_by_import,
    ],
)
def test_a_change_of_the_survivor_brings_the_duplicate_back(folded, clock, change):
    change(folded, clock)
    clock.advance(days=1)
    bob = folded.get("bob")
    assert (bob.key, bob.value, bob.tags, bob.version) == ("bob", ROLE, ["b"], 1)
    folded.delete("alice", purge=True)
    assert folded.get("bob") == bob


def test_deleting_a_folded_key_spares_the_survivor(folded):
    assert folded.delete("bob").key == "bob"
    assert [memory.key for memory in folded.memories()] == ["alice"]
    with pytest.raises(kgraph.NotFound):
        folded.get("bob")


def test_a_folded_key_can_be_edited_with_the_version_that_was_read(folded):
    with pytest.raises(kgraph.Conflict):
        folded.store("bob", "Has left", if_version=0)
    folded.store("bob", "Has left", if_version=folded.get("bob").version)
    assert [memory.value for memory in folded.memories()] == [ROLE, "Has left"]


def test_purging_a_survivor_that_was_cleaned_up_erases_its_duplicates_too(graph, clock):
    for key in "ab":
        graph.store(key, ROLE, ttl=60)
    graph.consolidate()
    clock.advance(hours=1)
    graph.cleanup()
    graph.delete("a", purge=True)
    assert "payments" not in repr(graph.export_document())


def test_a_fold_never_voids_a_signature(graph, tmp_path):
    kgraph.keygen(key := tmp_path / "key")
    graph.store("alice", ROLE)
    graph.store("bob", ROLE, tags="new")
    graph.sign(key, only=[graph.link("alice", "caused", "launch")])
    assert graph.consolidate().folded == []
    assert [check.status for check in graph.verify().signatures] == ["valid"]


def test_a_folded_key_that_came_with_a_merge_comes_back_too(folded, clock):
    with kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as other:
        other.store("in", "use")
        other.import_document(folded.export_document())
        other.store("alice", "Has left")
        assert other.get("bob").value == ROLE


def test_a_purged_key_does_not_lead_back_to_what_it_was_once_folded_into(folded):
    folded.store("bob", "A secret")
    folded.delete("bob", purge=True)
    with pytest.raises(kgraph.NotFound):
        folded.get("bob")
    folded.store("alice", "Has left")
    assert [memory.key for memory in folded.memories()] == ["alice"]


@pytest.mark.parametrize(
    "change",
    [
        lambda graph: graph.store("alice", "Has left"),
        lambda graph: graph.store("bob", "Has left"),
        lambda graph: graph.ingest([{"key": "bob", "value": "Has left"}]),
    ],
)
def test_each_gets_its_own_edges_back(graph, clock, change):
    for name in ("alice", "bob", "carol"):
        graph.store(name, ROLE, caused_by="reorganisation")
    for name, effect in [("bob", "outage"), ("carol", "outage"), ("alice", "launch"), ("bob", "retracted")]:
        graph.link(name, "caused", effect, evidence=f"{name}'s log")
    clock.advance(days=1)
    assert len(graph.consolidate().folded) == 2
    graph.unlink("bob", "caused", "retracted")
    change(graph)
    assert {ends: edge.evidence for ends, edge in edges(graph).items()} == {
        **{("reorganisation", "caused", name): None for name in ("alice", "bob", "carol")},
        ("bob", "caused", "outage"): "bob's log",
        ("carol", "caused", "outage"): "carol's log",
        ("alice", "caused", "launch"): "alice's log",
    }


def test_deleting_the_survivor_spares_the_edges_of_a_duplicate(graph):
    graph.store("alice", ROLE)
    graph.store("bob", ROLE)
    graph.ingest([{"source": "bob", "target": f"effect-{n}"} for n in range(250)], embed=False)
    graph.consolidate()
    graph.delete("alice")
    assert len(graph.edges(memory="bob")) == 250


def test_storing_a_folded_key_makes_its_next_version(folded):
    bob = folded.store("bob", "Has left")
    assert (bob.version, bob.tags) == (2, ["b"])


def test_an_import_that_changes_the_survivor_keeps_the_duplicate_and_its_edges(graph, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    for name in "bc":
        (notes / f"{name}.md").write_text(ROLE)
    graph.ingest(notes)
    assert len(graph.consolidate().folded) == 1
    (notes / "b.md").write_text("Has left")
    graph.ingest(notes)
    assert values(graph) == {"notes/b": "Has left", "notes/c": ROLE}
    graph.ingest({"key": key, "value": ROLE} for key in ("alice", "bob"))
    graph.consolidate()
    graph.ingest(
        [
            {"key": "bob", "value": ROLE},
            {"key": "alice", "value": "Has left"},
            {"source": "bob", "target": "x"},
        ]
    )
    assert list(edges(graph)) == [("bob", "caused", "x")]
