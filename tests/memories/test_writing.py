import hashlib
import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kgraph

AWKWARD = [
    'it\'s "quoted"',
    "'}) DETACH DELETE n //",
    "NEAR(a b) OR c* -d ^e",
    "🔥 배포 장애",
    "a:b:c",
    "nul\x00inside",
    " padded ",
    "%_\\",
]


def test_a_stored_memory_comes_back_whole(graph, clock):
    stored = graph.store(
        "k",
        "v",
        namespace="n",
        kind="Decision",
        tags=["a", " b ", "a", ""],
        metadata={"x": (1, 2)},
        agent="one",
    )
    assert graph.get("k") == graph.get("n:k") == graph.get(stored.id) == graph.get(stored) == stored
    assert (stored.kind, stored.tags, stored.metadata) == ("decision", ["a", "b"], {"x": [1, 2]})
    assert (stored.version, stored.created_at, stored.occurred_at) == (1, clock.now, clock.now)
    assert stored.digest == hashlib.sha256(b"v").hexdigest()


def test_storing_again_makes_a_version_and_keeps_edges_and_labels(graph, clock):
    first = graph.store("k", "one", kind="decision", tags=["a"], ttl=60, caused_by="c")
    clock.advance(seconds=5)
    second = graph.store("k", "two")
    assert (second.id, second.version, second.kind, second.tags) == (first.id, 2, "decision", ["a"])
    assert (second.created_at, second.updated_at, second.expires_at) == (first.created_at, clock.now, None)
    assert [edge.target for edge in graph.edges()] == [first.id]
    assert [memory.value for memory in graph.history("k")] == ["one", "two"]
    assert graph.store("k", "three", tags=[]).tags == []


@pytest.mark.parametrize("text", AWKWARD)
def test_awkward_text_is_only_text(graph, text):
    graph.store(text, text, tags=[text], namespace=text, metadata={text: text})
    graph.link(text, "caused", "other")
    memory = graph.get(text)
    assert (memory.key, memory.value, memory.metadata) == (text, text, {text: text})
    assert graph.memories(prefix=text[:3], tags=[text], namespace=text) == [memory]
    assert graph.search(text)[0].memory == memory
    assert [node.key for node in graph.why("other")[0].nodes] == [text, "other"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(key=st.text(min_size=1).filter(str.strip), value=st.text())
def test_any_unicode_text_is_a_key(graph, key, value):
    graph.store(key, value, namespace="any")
    assert graph.get(key, namespace="any").value == value
    assert graph.delete(key, namespace="any").key == key


@pytest.mark.parametrize(
    ("field", "bad"),
    [
        ("key", ""),
        ("key", "  "),
        ("key", 7),
        ("key", "x" * 9000),
        ("key", "lone \ud800"),
        ("value", "é" * (1 << 19) + "x"),
        ("value", None),
        ("namespace", ""),
        ("kind", "fact"),
        ("tier", "forever"),
        ("confidence", 1.01),
        ("confidence", -0.1),
        ("confidence", math.nan),
        ("ttl", 0),
        ("ttl", "soon"),
        ("ttl", math.inf),
        ("occurred_at", "01/02/2026"),
        ("occurred_at", "2026-02-30"),
        ("embedding", [0.5] * 3),
        ("embedding", [math.nan] * 384),
        ("embedding", [0.0] * 384),
        ("metadata", {"x": math.nan}),
        ("metadata", {"x": object()}),
        ("tags", [1]),
        ("caused_by", ["k"]),
        ("caused_by", ["fine", ""]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_input_names_its_field_and_writes_nothing(graph, field, bad):
    with pytest.raises(kgraph.InvalidInput, match=f"^{field}: "):
        graph.store(**{"key": "k", "value": "v", field: bad})
    assert graph.stats().position == 0


def test_a_value_of_exactly_the_limit_is_stored(graph):
    assert len(graph.store("k", "x" * (1 << 20)).value) == 1 << 20


def test_arguments_may_be_numpy_values_and_datetimes(graph):
    naive = datetime.fromisoformat("2026-01-02T03:04")
    memory = graph.store(
        "k", "v", confidence=np.float32(0.5), occurred_at=naive, embedding=np.ones(384), tags={"t"}
    )
    assert (memory.confidence, memory.occurred_at, memory.tags) == (0.5, naive.replace(tzinfo=UTC), ["t"])


def test_changing_a_result_or_an_argument_does_not_change_the_store(graph):
    metadata = {"a": [1]}
    stored = graph.store("k", "v", metadata=metadata, tags=["t"])
    metadata["a"].append(2)
    stored.tags.append("u")
    stored.metadata["b"] = 1
    assert (graph.get("k").metadata, graph.get("k").tags) == ({"a": [1]}, ["t"])
    assert graph.changes()[0].memory.tags == ["t"]
    assert graph.search("v", tags=["u"]) == []


def test_if_version_guards_against_a_concurrent_edit(graph):
    graph.link("k", "caused", "x")
    graph.store("k", "one", if_version=0)
    graph.store("k", "two", if_version=1)
    for stale in (0, 1):
        with pytest.raises(kgraph.Conflict, match="is at version 2"):
            graph.store("k", "lost", if_version=stale)
    assert graph.get("k").value == "two"


@pytest.mark.parametrize(("tier", "life"), [("working", timedelta(hours=1)), ("episodic", timedelta(days=7))])
def test_a_tier_sets_the_expiry(graph, clock, tier, life):
    assert graph.store("k", "v", tier=tier).expires_at == clock.now + life


def test_an_expired_memory_is_invisible_at_once(graph, clock):
    graph.store("k", "short lived", ttl="90m")
    clock.advance(minutes=90)
    with pytest.raises(kgraph.NotFound, match="expired at 2026-06-01 01:30"):
        graph.get("k")
    assert graph.memories() == graph.search("short lived") == []
    assert (graph.stats().entries, graph.stats().expired) == (0, 1)
    assert graph.store("k", "back", if_version=0).expires_at is None


def test_cleanup_keeps_the_keys_that_chains_run_through(graph, clock):
    graph.store("alone", "v", ttl=1)
    graph.store("pair-a", "v", ttl=1)
    graph.store("pair-b", "v", ttl=1, caused_by="pair-a")
    graph.store("middle", "secret", ttl=1, caused_by="root")
    graph.link("middle", "caused", "outage")
    clock.advance(seconds=2)
    position = graph.stats().position
    planned = graph.cleanup(dry_run=True)
    assert graph.stats().position == position
    done = graph.cleanup()
    assert planned.removed == done.removed == ["default:alone", "default:pair-a", "default:pair-b"]
    assert planned.emptied == done.emptied == ["default:middle"]
    nodes = graph.why("outage")[-1].nodes
    assert [(node.key, node.expired) for node in nodes] == [
        ("root", False),
        ("middle", True),
        ("outage", False),
    ]
    assert graph.cleanup().emptied == []


def test_deleting_takes_the_edges_and_keeps_the_history(graph):
    first = graph.store("k", "one", caused_by="cause")
    assert graph.delete("k") == first
    assert graph.edges() == []
    with pytest.raises(kgraph.NotFound):
        graph.delete("k")
    assert graph.history("k") == [first]
    second = graph.store("k", "two")
    assert second.id != first.id
    assert graph.history("k") == [first, second]
    assert graph.history(first.id) == [first]


def test_only_its_importer_writes_claude_memories(graph):
    with pytest.raises(kgraph.Refused, match="importer"):
        graph.store("k", "v", namespace="claude-memories")


def test_a_batch_applies_whole_or_not_at_all(graph):
    steps = [
        {"store": {"key": "a", "value": "one"}},
        {"link": {"source": "a", "relation": "caused", "target": "b"}},
        {"reinforce": {"source": "a", "relation": "caused", "target": "b", "confidence": 0.5}},
    ]
    with pytest.raises(kgraph.NotFound, match=r"Step 4 \(delete\)"):
        graph.batch([*steps, {"delete": {"ref": "missing"}}])
    assert graph.stats().position == 0
    stored, linked, reinforced = graph.batch(steps)
    assert (linked.edge.source, reinforced.edge.id) == (stored.memory.id, linked.edge.id)
    assert [edge.confidence for edge in graph.edges()] == [0.5]
