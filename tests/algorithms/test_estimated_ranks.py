"""highest-impact from ranks that are brought up to date, against ranks that are computed from nothing."""

import random
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgraph
from kgraph.algorithms import pagerank, projection_engine, rank_matrix
from kgraph.algorithms.projection_engine import ProjectionEngine
from tests.algorithms.test_against_oracle import Scene
from tests.support import Clock, WordEmbedder

TOLERANCE = 6e-8


def answer(graph, *ends, **options):
    chain = graph.path(*ends, algorithm="highest-impact", engine="projection", **options)
    return chain and ([edge.id for edge in chain.edges], chain.score), graph.notices


def assert_as_from_nothing(graph, *ends, **options):
    estimated, notices = answer(graph, *ends, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            pagerank.Standings, "get", lambda _, engine, scope, **__: pagerank._computed(engine, scope)
        )
        expected, expected_notices = answer(graph, *ends, **options)
    assert notices == expected_notices
    assert estimated == (expected and (expected[0], pytest.approx(expected[1], rel=1e-5)))


def measure_errors(patch):
    """The list gets each estimate's distance from the limit."""
    errors, estimate = [], ProjectionEngine.estimate

    def measured(engine, scope):
        standing = estimate(engine, scope)
        limit = pagerank.pagerank(engine, scope, iterations=200)
        ranks = standing.of(limit.nodes)
        errors.append(np.abs(ranks / ranks.sum() - limit.scores).sum())
        return standing

    patch.setattr(ProjectionEngine, "estimate", measured)
    return errors


@pytest.mark.kuzu
@given(st.integers(0, 2**32))
@settings(max_examples=25, derandomize=True)
def test_any_writes_and_any_waits_leave_the_same_answers(seed):
    clock, rng = Clock(), random.Random(seed)
    with (
        kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as graph,
        pytest.MonkeyPatch.context() as patch,
    ):
        errors, scene = measure_errors(patch), Scene(graph, clock, rng)
        for _ in range(25):
            for _ in range(rng.choice([1, 1, 3])):
                scene.write()
            clock.advance(seconds=rng.choice([0, 0, 0, 3_600]))
            ends = rng.sample(scene.visible(), 2)
            options = scene.options(*ends) if rng.random() < 0.3 else {}
            assert_as_from_nothing(graph, *ends, max_hops=rng.randint(1, 5), **options)
    assert max(errors) < TOLERANCE


def random_edge(rng, clock, nodes):
    source, target = rng.sample(range(nodes), 2)
    return {
        "source": f"k{source}",
        "target": f"k{target}",
        "confidence": rng.uniform(0.1, 1),
        "decay": rng.uniform(0, 0.01),
        "last_reinforced": clock.now - timedelta(days=rng.uniform(0, 300)),
    }


def test_errors_do_not_add_up_over_many_writes(graph, clock, monkeypatch):
    monkeypatch.setattr(rank_matrix, "_ROUND_COST", 1)  # So that it pushes, as in a large graph.
    monkeypatch.setattr(rank_matrix, "_BLOCK", 100)
    rng, errors = random.Random(3), measure_errors(monkeypatch)
    rows = {(row["source"], row["target"]): row for row in (random_edge(rng, clock, 150) for _ in range(600))}
    graph.ingest([*rows.values()], embed=False)
    for _ in range(300):
        if rng.random() < 0.3:
            source, target = rng.choice([*rows])
            del rows[source, target]
            graph.unlink(source, "caused", target)
        else:
            row = random_edge(rng, clock, 170)
            rows[row["source"], row["target"]] = row
            graph.link(relation="caused", **row)
        assert_as_from_nothing(graph, rng.choice([*rows])[0], rng.choice([*rows])[1])
    assert len(errors) > 250
    assert max(errors) < TOLERANCE


def test_a_write_is_answered_without_a_whole_pagerank_or_weighing_every_edge(graph, monkeypatch):
    for n in range(20):
        graph.link(f"k{n}", "caused", f"k{n + 1}")
    answer(graph, "k0", "k3")
    weighed, weigh = [], rank_matrix.RankMatrix.weigh
    monkeypatch.setattr(
        rank_matrix.RankMatrix, "weigh", lambda *given: weighed.append(len(given[-1])) or weigh(*given)
    )
    monkeypatch.setattr(projection_engine, "MatrixWalk", None)
    graph.link("k1", "caused", "k3", confidence=0.9)
    assert len(answer(graph, "k0", "k3")[0][0]) == 2
    assert weighed == [2]


@pytest.mark.parametrize("late", ["left", "right"])
def test_a_tie_goes_to_the_older_edges_whichever_side_was_written_last(graph, late):
    def circle(side):
        graph.link(side, "caused", f"{side}-echo", decay=0)
        graph.link(f"{side}-echo", "caused", side, decay=0)

    for side in ("left", "right"):
        graph.link("start", "caused", side, decay=0)
        graph.link(side, "caused", "end", confidence=0.1, decay=0)
    circle("right" if late == "left" else "left")
    answer(graph, "start", "end")
    circle(late)
    assert graph.path("start", "end", algorithm="highest-impact", engine="projection").nodes[1].key == "left"
