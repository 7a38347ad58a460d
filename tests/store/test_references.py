import pytest

import kgraph

FIRST, SECOND = "b196cdb9" + "a" * 32, "b196cdb1" + "a" * 32


def test_the_start_of_a_hash_stands_for_its_commit(graph):
    graph.store(FIRST, "Shrink the pool", namespace="commits")
    graph.store("abcdef0123", "Not a whole hash")
    assert graph.get("b196cdb").key == graph.get("commits:b196cdb9a").key == FIRST
    assert graph.link("b196cdb", "caused", "outage").source == graph.get(FIRST).id
    for unknown in ("b196cd", "abcdef0", "default:b196cdb"):
        with pytest.raises(kgraph.NotFound):
            graph.get(unknown)


def test_a_start_that_two_hashes_share_is_refused_and_an_exact_key_wins(graph):
    for key in (FIRST, SECOND):
        graph.store(key, "A commit")
    with pytest.raises(kgraph.Ambiguous, match="start of 2 hashes"):
        graph.get("b196cdb")
    graph.store("b196cdb", "A note of its own")
    assert graph.get("b196cdb").value == "A note of its own"
