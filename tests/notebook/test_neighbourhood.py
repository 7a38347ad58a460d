import hypothesis
import networkx
import pytest
from hypothesis import strategies as st

import kgraph
from tests.support import WordEmbedder


def keys(around):
    return [memory.key for memory in around.memories]


def test_a_hub_gives_the_strongest_of_each_relation_and_direction(graph):
    rows = [{"source": f"in-{n}", "target": "hub", "confidence": n / 100} for n in range(1, 100)]
    rows += [{"source": "hub", "target": f"out-{n}", "confidence": n / 200} for n in range(1, 50)]
    graph.ingest([*rows, {"source": "patch", "relation": "fixes", "target": "hub", "confidence": 0.01}])
    first = graph.neighbourhood("hub", limit=5)
    assert keys(first) == ["hub", "in-99", "out-49", "patch", "in-98", "out-48"]
    assert first.left_out == graph.notices[0].count == 144
    second = graph.neighbourhood("hub", limit=2, known=[edge.id for edge in first.edges])
    assert (keys(second), second.left_out) == (["hub", "in-97", "out-47"], 142)
    assert keys(graph.neighbourhood("hub", relation="Fixes")) == ["hub", "patch"]


def test_strength_is_compared_at_the_time_asked_for(graph, clock):
    graph.link("fading", "caused", "x", decay=0.1)
    graph.link("lasting", "caused", "x", confidence=0.5, decay=0)
    graph.link("ended", "caused", "x", valid_to=clock.now)
    assert keys(graph.neighbourhood("x")) == ["x", "fading", "lasting", "ended"]
    assert keys(graph.neighbourhood("x", at="2026-07-01", limit=1)) == ["x", "lasting"]


def test_mentions_come_last_and_lead_no_further(graph):
    graph.store("a", "See src/pool.py")
    graph.store("other", "Also src/pool.py")
    graph.store("b", "See src/queue.py", caused_by="a")
    assert keys(graph.neighbourhood("a")) == ["a", "b", "src/pool.py"]


def test_what_has_expired_stays_only_in_causal_edges(graph, clock):
    for key, relation in (("cause", "caused"), ("aside", "contradicts")):
        graph.store(key, "secret", ttl=60)
        graph.link(key, relation, "x")
    clock.advance(hours=1)
    assert [(m.key, m.value, m.expired) for m in graph.neighbourhood("x").memories[1:]] == [
        ("cause", "", True)
    ]


def test_without_a_reference_it_starts_at_the_latest(graph):
    assert keys(graph.neighbourhood()) == []
    graph.store("a", "See src/pool.py")
    assert keys(graph.neighbourhood())[0] == "a"
    graph.link("a", "caused", "b")
    graph.store("c", "Alone")
    assert keys(graph.neighbourhood())[0] == "b"


@pytest.mark.parametrize("options", [{"limit": -1}, {"limit": 1001}, {"depth": -1}, {"at": "soon"}])
def test_bad_options_are_named(graph, options):
    with pytest.raises(kgraph.InvalidInput, match=next(iter(options))):
        graph.neighbourhood(**options)


PAIRS = st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg")).filter(lambda p: p[0] != p[1])


@hypothesis.settings(max_examples=15)
@hypothesis.given(st.lists(PAIRS, min_size=1, unique=True), st.integers(0, 3), st.integers(0, 20))
def test_it_is_connected_within_reach_and_counts_the_rest(pairs, depth, limit):
    with kgraph.open(":memory:", embedder=WordEmbedder()) as graph:
        graph.ingest([{"source": source, "target": target} for source, target in pairs], embed=False)
        around = graph.neighbourhood(pairs[0][0], depth=depth, limit=limit)
    near = networkx.single_source_shortest_path_length(networkx.Graph(pairs), pairs[0][0], depth)
    within = [pair for pair in pairs if any(near.get(end, depth) < depth for end in pair)]
    drawn = around.to_networkx()
    assert networkx.is_weakly_connected(drawn)
    assert set(drawn.edges()) <= set(within)
    assert len(around.edges) == min(limit, len(within))
    assert len(around.edges) + around.left_out == sum(bool(set(pair) & set(drawn)) for pair in pairs)
