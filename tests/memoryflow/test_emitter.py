import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.memoryflow import (
    Config,
    Emitter,
    MemoryFlowError,
    audit,
    bind_metadata,
    bind_row,
    metadata_version,
    row_version,
)
from tests.memoryflow.streams import codes, lines, value

P0 = Config("P0", uptake_horizon_ms=1000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "flow.jsonl"


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc"), st.integers(0, 3)), max_size=40))
def test_any_truthful_history_is_valid_whatever_the_clock_does(steps):
    events, live, seen, now = [], {}, {}, [0]
    flow = Emitter(events.append, clock=lambda: now[0])
    for action, name, now[0] in steps:
        if action == 0 and name in seen:
            flow.use([seen[name]], request_id=flow.read(seen.values(), cap=2))
        elif action == 1 and name in live:
            flow.delete(name)
            del live[name]
        elif action == 2 and name in live and len(live) > 1:
            del live[name]
            flow.replace(name, next(iter(live)))
        elif action == 3 and name in live:
            flow.verify(live[name], passed=False, verifier_id="v")
            live[name] = seen[name] = flow.correct(live[name], "right")
        else:
            live[name] = seen[name] = flow.write(name, "text")
    report = audit(lines(events), P0)
    assert report.status == "VALID"
    assert sum(entry["state"] == "Active" for entry in report.certificate["entries"]) == len(live)


def test_a_later_run_carries_on_after_a_kill_and_a_clock_stepping_back(path):
    first = Emitter(path, collector_id="z", clock=lambda: 1000)
    first.write("key", "a secret")
    first.delete("key")
    with path.open("ab") as file:
        file.write(b'{"schema":"memoryflow/1.0","event_id":"z:4","coll')
    second = Emitter(path, collector_id="a", clock=lambda: 5)
    revived = second.write("key", "a secret")
    second.use([revived])
    report = audit(path, P0)
    assert (revived.entry_id, codes(report), value(report, "uptake")) == ("key#life2", [], "1/2")
    assert b"secret" not in path.read_bytes()


def test_processes_share_a_file(path):
    script = (
        "import sys; from kgraph.memoryflow import Emitter; flow = Emitter(sys.argv[1])\n"
        "for n in range(100): flow.write(f'key{n % 7}', n)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    report = audit(path, P0)
    assert (codes(report), report.certificate["counters"]["effective_writes"]) == ([], 300)


@pytest.mark.parametrize(
    "bad",
    [{"name": ""}, {"content": 0.5}, {"content": object()}, {"weight": -1}, {"weight": "x"}, {"ttl_ms": 1.5}],
)
def test_a_refused_call_writes_nothing(path, bad):
    path.touch()
    flow = Emitter(path)
    with pytest.raises(MemoryFlowError):
        flow.write(**{"name": "key", "content": "text"} | bad)
    assert path.read_bytes() == b""
    flow.write("key", "text", weight=0.3)
    assert audit(path, P0).certificate["entries"][0]["weight"] == {"num": "3", "den": "10"}


def test_somebody_elses_file_is_left_alone(path):
    path.write_text("my notes")
    with pytest.raises(MemoryFlowError, match="line 1"):
        Emitter(path).write("key", "text")
    assert path.read_text() == "my notes"


def test_a_version_travels_in_metadata(path):
    version = Emitter(path).write("key", "text")
    metadata = bind_metadata(version, {"topic": "db"})
    assert (metadata_version(metadata), metadata["topic"]) == (version, "db")
    assert metadata_version({"topic": "db"}) is metadata_version(None) is None


def test_a_row_edited_behind_the_emitters_back_shows_in_the_audit(path):
    flow = Emitter(path)
    with closing(sqlite3.connect(":memory:")) as database:
        assert row_version(database, "notes", 1) is None
        with database:
            bind_row(database, "notes", 1, flow.write("note-1", "as written"))
        bind_row(database, "notes", 2, flow.write("note-2", "never committed"))
        database.rollback()
        assert row_version(database, "notes", 2) is None
        flow.read([row_version(database, "notes", 1).holding("as written")])
        assert codes(audit(path, P0)) == []
        flow.read([row_version(database, "notes", 1).holding("edited")])
    assert codes(audit(path, P0)) == ["REFERENCE_DIGEST_MISMATCH"]
