import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from kgraph.lifecycle.agents import lower_bound


def test_feedback_reaches_what_the_task_was_shown(graph, clock):
    graph.store("pool", "database pool exhausted", confidence=0.5)
    graph.store("leak", "cursor leak", confidence=0.5)
    graph.store("other", "unrelated words", confidence=0.5)
    graph.link("leak", "caused", "pool", confidence=0.5, decay=0.01)
    clock.advance(days=10)
    assert "leak" in graph.context("database pool exhausted", task_id="t1")
    graph.search("unrelated words", task_id="t2")
    done = graph.feedback("t1", quality=1)
    assert {each.name: each.after for each in done.adjusted} == {
        "pool": 0.6,
        "leak": 0.6,
        "leak caused pool": 0.6,
    }
    assert "Strengthened 2 memories and 1 edge" in done.summary
    assert graph.edges()[0].strength == 0.6
    assert (graph.get("other").confidence, graph.get("pool").version) == (0.5, 1)


def test_failure_weakens_without_reinforcing_and_counts_once(graph, clock):
    graph.store("tip", "v")
    edge = graph.link("tip", "caused", "x")
    clock.advance(days=1)
    graph.feedback("t", success=False, memories="tip", edges=[edge.id])
    assert (graph.get("tip").confidence, graph.edges()[0].last_reinforced) == (0.8, edge.last_reinforced)
    assert "counted already" in graph.feedback("t", success=False, memories="tip").summary
    assert graph.feedback("t", success=True, memories="tip").adjusted[0].after == 1


def test_feedback_says_why_nothing_changed_and_refuses_bad_input(graph):
    for bad, error in [
        ({"quality": 2}, "quality"),
        ({"memories": ["no"]}, "'no'"),
        ({"edges": ["no"]}, "edges"),
    ]:
        with pytest.raises(kgraph.Error, match=error):
            graph.feedback("t", **bad)
    assert graph.stats().position == 0
    assert "no search or context with the task id 't'" in graph.feedback("t", agent="coder").summary
    assert graph.notices[0].code == "no-task-text"


def test_one_lucky_result_does_not_beat_a_long_record(quick_cli):
    graph = quick_cli.graph
    for n in range(10):
        graph.feedback(
            f"s{n}", agent="steady", success=n < 8, quality=0.8, task=f"tune the slow orders query {n}"
        )
        graph.feedback(f"p{n}", agent="painter", quality=1, task=f"restyle login button {n}")
    graph.feedback("l", agent="lucky", quality=1, task="tune the slow orders query")
    graph.feedback("late", agent="failing", success=False)
    graph.store("late", "tune the slow orders query", namespace="tasks")
    ranked = graph.route("tune the slow orders query")
    assert [each.agent for each in ranked] == ["steady", "lucky", "failing"]
    assert (ranked[0].tasks, ranked[0].successes, len(ranked[0].evidence)) == (10, 8, 5)
    assert (
        "steady: 8 of 10 similar tasks succeeded" in quick_cli("route", "tune the slow orders query").stdout
    )
    assert graph.route("water plants").notices[0].code == "no-evidence"


@given(st.floats(0, 1), st.floats(0.001, 1000))
def test_the_score_stays_under_the_mean_and_rises_with_evidence(mean, count):
    assert 0 <= lower_bound(mean, count) <= lower_bound(mean, 2 * count) + 1e-9 <= mean + 2e-9


def test_feedback_without_an_agent_leaves_the_tasks_key_alone(graph):
    task = graph.store("task-7", "Speed up the query", namespace="tasks")
    graph.link("ABC-12", "caused", "outage")
    graph.feedback("task-7")
    graph.feedback("ABC-12")
    assert (graph.get("task-7"), graph.get("ABC-12").kind) == (task, "entity")


def test_feedback_claims_no_change_that_it_did_not_make(graph, tmp_path):
    kgraph.keygen(key := tmp_path / "key")
    graph.store("signed", "v", confidence=0.5)
    graph.sign(key)
    summary = graph.feedback("t", success=False, memories="signed").summary
    assert summary.startswith("Recorded. For 1, only the track record grew")
    assert graph.get("signed").confidence == 0.5
