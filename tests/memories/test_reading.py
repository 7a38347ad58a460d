import threading

import pytest

import kgraph


def keys(memories):
    return [memory.key for memory in memories]


def test_references_are_tried_as_id_then_key_then_namespace_and_key(graph):
    inner = graph.store("b", "inner", namespace="a")
    assert graph.get("a:b") == inner
    assert graph.get(graph.store("a:b", "literal").key).value == "literal"
    assert graph.get(graph.store(inner.id, "looks like an id").key) == inner


def test_an_ambiguous_key_lists_the_candidates(graph):
    graph.store("k", "one", namespace="x")
    graph.store("k", "two", namespace="y")
    with pytest.raises(kgraph.Ambiguous, match="x:k, y:k"):
        graph.get("k")
    assert graph.get("k", namespace="y").value == "two"
    assert graph.store("effect", "v", namespace="x", caused_by="k")
    assert graph.get(graph.edges()[0].source).value == "one"


@pytest.mark.parametrize("typed", ["chekout-outage", "Checkout-Outage", "checkout", "xheckout-outage"])
def test_an_unknown_key_suggests_near_ones(graph, typed):
    graph.store("checkout-outage", "v")
    with pytest.raises(kgraph.NotFound, match="Did you mean 'checkout-outage'"):
        graph.get(typed)


def test_filters_and_paging(graph):
    for n in range(6):
        graph.store(
            f"k{n}", "v", namespace="ab"[n % 2], tags=["all", f"t{n % 3}"], occurred_at=f"2026-01-0{n + 1}"
        )
    assert keys(graph.memories(namespace="a")) == ["k0", "k2", "k4"]
    assert keys(graph.memories(tags=["all", "t1"])) == ["k1", "k4"]
    assert keys(graph.memories(since="2026-01-02", until="3 January 2026")) == ["k1", "k2"]
    assert graph.memories(kind="decision") == graph.memories(offset=9) == []
    page = graph.memories(limit=2, offset=1)
    assert (keys(page), page.notices[0].count) == (["k1", "k2"], 3)
    assert keys(graph.memories(after=page[-1].id)) == ["k3", "k4", "k5"]
    with pytest.raises(kgraph.InvalidInput, match="limit"):
        graph.memories(limit=-1)


def test_stats(graph, clock):
    oldest = graph.store("a", "é" * 5).created_at
    clock.advance(days=1)
    graph.store("b", "x" * 20, namespace="n")
    graph.link("a", "caused", "b")
    stats = graph.stats()
    assert (stats.entries, stats.edges, stats.bytes, stats.average_entry_bytes) == (2, 1, 30, 15)
    assert (stats.oldest, stats.newest, stats.namespaces) == (oldest, clock.now, {"default": 1, "n": 1})
    assert stats.index_bytes > 0
    assert graph.stats(namespace="n").bytes == 20


def test_changes_resume_from_a_number_and_can_be_waited_for(graph):
    graph.store("a", "v")
    graph.delete("a")
    first, second = graph.changes()
    assert (first.action, second.action) == ("memory.put", "memory.delete")
    assert graph.changes(first.number) == [second]
    writer = threading.Timer(0.05, graph.store, ("b", "v"))
    writer.start()
    assert graph.changes(second.number, wait=30)[0].memory.key == "b"
    writer.join()


def test_as_of_shows_what_was_known_and_refuses_writes(graph, clock):
    graph.store("k", "one", caused_by="cause", ttl="2d")
    then = clock.now
    clock.advance(days=1)
    graph.store("k", "two")
    graph.delete("cause")
    clock.advance(days=5)
    with graph.as_of(then) as past:
        assert keys(past.memories()) == ["k", "cause"]
        assert [memory.value for memory in past.history("k")] == ["one"]
        assert past.search("one")[0].memory.value == "one"
        assert past.edges()[0].strength == 1
        with pytest.raises(kgraph.Refused, match="past"):
            past.store("k", "three")
    assert graph.get("k").value == "two"
    with pytest.raises(kgraph.InvalidInput, match=r"first write was at 2026-06-01.*`at`.*`until`"):
        graph.as_of("2020-01-01")
