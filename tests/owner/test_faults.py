"""Faults, on real processes."""

import contextlib
import os
import signal
import threading

import pytest

import kgraph
from benchmarks import interruptions, kills
from benchmarks.measuring import apart
from kgraph import wire
from kgraph.owner.connection import attach
from tests.support import filled_up

VECTOR = [1.0] * 384


@pytest.fixture(autouse=True)
def no_model(tmp_path, monkeypatch):
    """These tests supply their vectors, and an owner does not load a model that is not there yet."""
    monkeypatch.setenv("KGRAPH_MODEL_CACHE", str(tmp_path / "models"))


def test_twenty_kills_lose_nothing_and_apply_nothing_twice(tmp_path, monkeypatch):
    for name, value in kills.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    outcome = kills.run(tmp_path / "store", 20)
    assert outcome.faults == []
    assert outcome.kills.keys() == {"opening", "writing", "saving"}
    assert outcome.kills.total() == 20
    assert outcome.acknowledged > outcome.kills.total()


def test_a_long_job_that_is_killed_is_there_whole_or_not_at_all():
    moments, _, faults = apart(interruptions.run, 12)
    assert faults == []
    assert moments.keys() == interruptions.JOBS.keys()


def test_a_request_sent_again_to_the_next_owner_gets_the_same_reply(cli):
    folder = str(cli.store)
    message = wire.message("store", {"key": "k", "value": "v", "embedding": VECTOR, "if_version": 0})
    first = wire.call(folder, message)
    os.kill(wire.find(folder)["pid"], signal.SIGKILL)
    assert wire.call(folder, message) == first
    assert cli.json("memory", "history", "--key", "k") == [first]


def test_a_silent_owner_is_named(cli):
    cli("link", "a", "caused", "b")
    pid = wire.find(str(cli.store))["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        done = cli("memory", "list", code=1, env={"KGRAPH_OWNER_TIMEOUT": "0.5"})
    finally:
        os.kill(pid, signal.SIGCONT)
    assert f"process {pid}" in done.stderr


def test_a_full_disk_refuses_the_write_keeps_the_rest_and_recovers(small_disk):
    folder = str(small_disk / "store")
    with attach(folder) as graph:
        graph.store("before", "kept", embedding=VECTOR, caused_by=[])
        graph.store("effect", "kept too", embedding=VECTOR, caused_by="before")
        with pytest.raises(OSError, match="No space"):
            (small_disk / "ballast").write_bytes(bytes(30 << 20))
        for restart in (False, True):
            if restart:
                os.kill(wire.find(folder)["pid"], signal.SIGKILL)
            stored = []
            with pytest.raises(
                kgraph.Unavailable, match="Make room"
            ):  # Discarded views free a little room first.
                stored.extend(
                    graph.store(f"big-{restart}-{n}", "x" * 900_000, embedding=VECTOR) for n in range(99)
                )
            assert graph.memories(prefix=f"big-{restart}") == stored
            assert graph.why("effect", engine="cypher")[0].nodes[0].value == "kept"
            assert len(graph.search("kept", type="keyword")) == 2
        (small_disk / "ballast").unlink()
        graph.store("after", "x" * 900_000, embedding=VECTOR)
        wire.stop(wire.find(folder))
        assert {"before", "effect", "after"} <= {memory.key for memory in graph.memories()}


@pytest.mark.parametrize("free", [0, 200_000, 1_500_000, 3_000_000])
def test_a_large_import_on_a_full_disk_stores_all_or_nothing(small_disk, embedder, free):
    rows = [{"key": f"k{n}", "value": f"text {n}", "embedding": VECTOR} for n in range(2_500)]
    with kgraph.open(small_disk / "store", embedder=embedder) as graph:
        graph.store("before", "kept", caused_by="cause")
        with filled_up(small_disk, free):
            with pytest.raises(kgraph.Unavailable, match="Make room"):
                graph.ingest(rows)
            assert len(graph.memories()) == 2
        assert graph.ingest(rows).added == len(rows)
        with filled_up(small_disk, free), contextlib.suppress(kgraph.Unavailable):
            graph.compact()
        assert (len(graph.memories()), graph.verify().ok) == (len(rows) + 2, True)


def test_a_backup_taken_while_writers_run_is_consistent(tmp_path, embedder, graph):
    with kgraph.open(tmp_path / "store", embedder=embedder) as owner:
        done = threading.Event()

        def write(name):
            with kgraph.open(tmp_path / "store") as attached:
                for n in range(10_000):
                    attached.batch([{"store": {"key": f"{name}-{side}", "value": str(n)}} for side in "lr"])
                    attached.store(f"{name}-child", "v", caused_by=f"{name}-l")
                    attached.delete(f"{name}-child")
                    if done.is_set():
                        return

        owner.store("first", "v")
        writers = [threading.Thread(target=write, args=(name,)) for name in "ab"]
        for writer in writers:
            writer.start()
        seen = set()
        try:
            while len(seen) < 10:
                graph.import_document(owner.export_document(), replace=True)
                values = {memory.key: memory.value for memory in graph.memories()}
                assert all(values.get(f"{name}-l") == values.get(f"{name}-r") for name in "ab")
                assert len(graph.edges()) == sum(key.endswith("child") for key in values)
                seen.add(values.get("a-l"))
        finally:
            done.set()
            for writer in writers:
                writer.join()
