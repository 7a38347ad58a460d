import threading
from datetime import UTC, datetime

import numpy as np
import pytest

from kgraph.index import cores, feeder, table
from kgraph.index.backlog import Backlog
from kgraph.index.columns import Columns


def test_decisions_and_notes_come_first_and_then_the_newest_commits(graph, embedder, monkeypatch):
    monkeypatch.setattr(feeder, "INLINE_MEMORIES", 0)
    years = [2003, 2020, 1969, 2011]
    commits = [
        {"key": f"{year:040}", "value": f"of {year}", "tags": ["commit"], "occurred_at": day(year)}
        for year in years
    ]
    note = {"key": "1", "value": "a note", "occurred_at": day(2001)}
    decision = {"key": "2", "value": "a decision", "kind": "decision", "occurred_at": day(2000)}
    graph.ingest([decision, *commits[:2], note, *commits[2:]])
    graph.wait_until_indexed()
    order = [text.split()[-1] for text in embedder.embedded]
    assert order == ["decision", "note", "2020", "2011", "2003", "1969"]


def day(year):
    return datetime(year, 1, 1, tzinfo=UTC)


def test_the_order_is_that_of_sorting_all_that_wait_while_rows_come_and_go():
    random, columns = np.random.default_rng(0), Columns.of(table.TYPES)
    backlog = Backlog(columns, decision=1)

    def urgency(row):
        text, own = not columns["placeholder"][row], not columns["history"][row]
        return text, text and own, text and own and columns["kind"][row] == 1, columns["occurred"][row], row

    for _ in range(300):
        count = random.choice([0, 1, 40])
        start = columns.extend(count)
        for name, share in (("waiting", 0.8), ("history", 0.5), ("placeholder", 0.1), ("kind", 0.2)):
            columns[name][start:] = random.random(count) < share
        columns["occurred"][start:] = random.integers(-5, 5, count)
        columns["waiting"][random.random(len(columns)) < random.choice([0, 0.02, 0.7])] = False
        if random.random() < 0.05:
            columns["waiting"][::7] = True
            backlog.reset()
        limit = random.choice([1, 16, 500, None])
        expected = sorted(np.flatnonzero(columns["waiting"]).tolist(), key=urgency, reverse=True)[:limit]
        assert backlog.first(limit).tolist() == expected
        columns["waiting"][expected[1:9]] = False


def test_the_background_leaves_a_core_unless_there_is_only_one():
    assert [cores.background_threads(count) for count in (1, 2, 3, 5, 64)] == [1, 1, 2, 4, 4]


def test_work_is_spread_over_so_many_threads_and_keeps_its_order():
    together, threads = threading.Barrier(3, timeout=30), set()

    def double(number):
        threads.add(threading.current_thread())
        together.wait()
        return 2 * number

    assert cores.map_on_threads(double, range(9), 3) == list(range(0, 18, 2))
    assert len(threads) == 3
    with pytest.raises(ZeroDivisionError):
        cores.map_on_threads(lambda number: 1 / number, [2, 1, 0, 3], 3)
