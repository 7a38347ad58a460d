import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from tests.support import Clock, WordEmbedder


@pytest.fixture
def other(clock):
    with kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as opened:
        yield opened


def everything(graph):
    memories = sorted({*graph.memories(), *graph.memories(kind="entity")}, key=lambda memory: memory.id)
    return memories, graph.edges(), [graph.history(memory.id) for memory in memories]


def fill(graph, clock):
    graph.store("a", "one, see app.py", tags=["t"], metadata={"n": 1}, namespace="n")
    graph.store("gone", "deleted later", caused_by="a")
    clock.advance(days=1)
    graph.store("a", "two, see db.py", namespace="n")
    graph.link("a", "caused", "b", confidence=0.5, evidence="log")
    graph.delete("gone")
    clock.advance(days=1)


def test_an_export_restores_everything_into_an_empty_store(graph, other, clock, tmp_path):
    start = clock.now
    fill(graph, clock)
    graph.export_file(tmp_path / "backup.json")
    report = other.import_file(tmp_path / "backup.json")
    assert (report.added, report.conflicts) == (5, [])
    assert everything(other) == everything(graph)
    assert other.history("gone") == graph.history("gone")
    assert everything(other.as_of(start)) == everything(graph.as_of(start))
    assert other.export_document() | {"head": None} == graph.export_document() | {"head": None}
    position = other.stats().position
    assert other.import_file(tmp_path / "backup.json").unchanged == 5
    assert other.stats().position == position


def test_vectors_spare_the_embedding(graph, clock):
    fill(graph, clock)
    embedder = WordEmbedder()
    with kgraph.open(":memory:", clock=clock, embedder=embedder) as other:
        other.import_document(graph.export_document(include_vectors=True))
        other.wait_until_indexed()
        assert embedder.embedded == []
        assert other.search("two see", type="semantic")[0].memory.key == "a"


def test_a_merge_restores_what_is_missing_and_keeps_the_newer(graph, other, clock):
    other.store("theirs-newer", "old here")
    clock.advance(days=1)
    for key in ("theirs-newer", "ours-newer", "deleted"):
        graph.store(key, "from the file")
    graph.link("deleted", "caused", "ours-newer")
    document = graph.export_document()
    clock.advance(days=1)
    other.store("ours-newer", "new here")
    other.store("only-here", "v")
    report = other.import_document(document)
    assert [(each.name, each.kept) for each in report.conflicts] == [
        ("default:theirs-newer", "file"),
        ("default:ours-newer", "store"),
    ]
    assert [memory.value for memory in other.history("theirs-newer")] == ["old here", "from the file"]
    assert other.get("ours-newer").value == "new here"
    other.delete("deleted")
    assert other.import_document(document).added == 2
    assert [node.key for node in other.why("ours-newer")[0].nodes] == ["deleted", "ours-newer"]
    assert other.get("only-here")


def test_one_namespace_can_be_exported_and_replaced_alone(graph, clock):
    fill(graph, clock)
    graph.store("elsewhere", "v", caused_by="a")
    document = graph.export_document(namespace="n")
    assert graph.notices[0].count == 1
    assert {memory["key"] for memory in document["memories"]} == {"a", "b", "db.py"}
    graph.store("extra", "v", namespace="n")
    assert graph.import_document(document, replace=True).removed == 1
    assert graph.why("elsewhere")[0].nodes[0].key == "a"


KEYS = st.sampled_from(["a", "b", "c", "x.py"])
STEPS = st.lists(
    st.one_of(
        st.tuples(
            st.just("store"), KEYS, st.sampled_from(["one", "x.py", "y_z x.py"]), st.sampled_from("mn")
        ),
        st.tuples(st.sampled_from(["link", "unlink"]), KEYS, st.sampled_from(["caused", "supersedes"]), KEYS),
        st.tuples(st.sampled_from(["delete", "purge"]), KEYS),
    ),
    max_size=10,
)


def play(graph, clock, steps):
    for name, *arguments in steps:
        clock.advance(minutes=1)
        with contextlib.suppress(kgraph.NotFound, kgraph.Ambiguous, kgraph.Conflict, kgraph.InvalidInput):
            if name == "store":
                graph.store(*arguments[:2], namespace=arguments[2])
            elif name == "purge":
                graph.delete(*arguments, purge=True)
            else:
                getattr(graph, name)(*arguments)


@given(before=STEPS, after=STEPS, unrelated=STEPS)
def test_replace_restores_exactly_and_a_merge_settles(before, after, unrelated):
    clock = Clock()
    with (
        kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as graph,
        kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as other,
    ):
        play(graph, clock, before)
        expected, document = everything(graph), graph.export_document()
        play(graph, clock, after)
        play(other, clock, unrelated)
        for store in (graph, other):
            held = {
                (memory.namespace, memory.key)
                for memory in (*store.memories(), *expected[0])
                if memory.version
            }
            store.import_document(document)
            assert {(memory.namespace, memory.key) for memory in store.memories() if memory.version} == held
            again = store.import_document(document)
            assert (again.added, again.updated) == (0, 0)
            store.import_document(store.export_document())  # It refuses dangling edges and repeated names.
            store.import_document(document, replace=True)
            assert everything(store) == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: "[1]", "not written by"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2.*Upgrade"),
        (lambda text: text.replace('"confidence":0.5', '"confidence":5'), "confidence"),
        (lambda text: text.replace('"key":"b"', '"key":""'), "key: must not be empty"),
        (lambda text: text.replace('"key":"b"', '"key":"db.py"'), "listed twice"),
        (lambda text: json.dumps(json.loads(text) | {"memories": []}), "not in `memories`"),
    ],
)
def test_a_bad_file_changes_nothing(graph, other, clock, tmp_path, spoil, message):
    fill(graph, clock)
    path = tmp_path / "backup.json"
    graph.export_file(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(kgraph.Error, match=f"backup.json.*{message}"):
        other.import_file(path)
    assert other.stats().position == 0


def test_an_edited_file_is_believed_over_its_history(graph, other, clock):
    fill(graph, clock)
    document = graph.export_document()
    document["edges"] = []
    document["memories"][0]["value"] = "edited"
    other.import_document(document)
    assert (other.get("a").value, other.edges()) == ("edited", [])


@pytest.mark.parametrize("into", ["the same store", "a new store"])
def test_an_edge_edited_in_the_file_replaces_the_old_one(graph, other, into):
    graph.link("a", "caused", "b")
    graph.link("a", "caused", "b", confidence=0.5)
    document = graph.export_document()
    document["edges"][0]["relation"] = "preceded"
    target = graph if into == "the same store" else other
    target.import_document(document, replace=True)
    assert [edge.relation for edge in target.edges()] == ["preceded"]


def test_an_edge_restored_to_a_keys_next_life_has_a_new_id(graph):
    edge = graph.link("a", "caused", "b")
    document = graph.export_document()
    graph.why("b", engine="projection")
    graph.delete("b")
    graph.store("b", "stored again")
    graph.import_document(document)
    assert graph.edges()[0].id != edge.id
    assert [len(graph.why("b", engine=engine)) for engine in ("cypher", "projection")] == [1, 1]


def test_a_linked_entity_from_a_file_is_no_longer_a_mere_mention(graph, other):
    graph.link("app.py", "caused", "outage")
    other.store("note", "see app.py")
    other.import_document(graph.export_document())
    assert "app.py" in [memory.key for memory in other.memories()]


def test_a_file_cannot_empty_a_namespace_that_it_does_not_cover(graph):
    graph.store("k", "v", namespace="kept")
    document = graph.export_document(namespace="typo")
    assert [notice.code for notice in graph.notices] == ["empty"]
    with pytest.raises(kgraph.InvalidInput, match="covers only 'typo'"):
        graph.import_document(document, namespace="kept", replace=True)


@pytest.mark.parametrize("topic", ["alias", "track-record"])
def test_a_garbled_note_is_refused_before_it_can_break_later_calls(graph, topic):
    note = {"id": "n0000000000000001", "topic": topic, "name": '["k",null]', "data": 5}
    with pytest.raises(kgraph.InvalidInput, match=topic):
        graph.import_document(graph.export_document() | {"notes": [note]})


def test_an_edge_that_ends_before_it_begins_is_refused(graph):
    graph.link("a", "caused", "b", valid_from="2026-03-01")
    document = graph.export_document()
    document["edges"][0]["valid_to"] = "2026-02-01T00:00:00"
    with pytest.raises(kgraph.InvalidInput, match="valid_to: must be later"):
        graph.import_document(document, replace=True)
