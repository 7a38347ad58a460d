import base64
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

import kgraph
from tests.ingest.support import EXAMPLES, edges, position, values

KEY = "0123456789abcdef" * 4


@pytest.fixture
def swarm(shared, tmp_path, clock):
    clock.now = datetime(2026, 12, 25, 16, 30, tzinfo=UTC)
    return shutil.copytree(shared / "ruflo" / "swarm", tmp_path / ".swarm", copy_function=shutil.copyfile)


def test_the_swarm_folder(graph, swarm, shared):
    before = {path.name: path.read_bytes() for path in swarm.iterdir()}
    graph.ingest(swarm)
    assert {path.name: path.read_bytes() for path in swarm.iterdir()} == before
    stored = {(memory.namespace, memory.key): memory for memory in graph.memories()}
    for entry in json.loads((shared / "ruflo" / "inputs.json").read_text()):
        memory = stored.get((entry["namespace"], entry["key"]))
        if entry["key"] in ("obsolete-note", "task-scratch"):
            assert memory is None
        elif entry["key"] == "retry-backoff":
            assert (memory.value[-13:], memory.tags) == ("five attempts", ["resilience", "updated"])
        else:
            assert (memory.value, memory.tags) == (entry["value"], entry["tags"])
            assert (memory.expires_at is None) == (entry["ttl"] is None)
    assert ("default", "mcp-only") in stored
    assert (graph.get("current-focus").tier, graph.get("task-124-result").tier) == ("working", "episodic")
    assert [memory.confidence for memory in graph.memories(kind="pattern")] == [0.92]
    found = edges(graph)
    assert len(found) == 6
    assert found["fix-sql-injection", "caused", "security-audit-pass"].confidence == 0.5
    assert found["task-migrate-db", "preceded", "task-refactor-api"].decay == 0
    last = position(graph)
    graph.ingest(swarm / "memory.db")
    assert position(graph) == last


def test_the_export(graph, shared):
    report = graph.ingest(shared / "ruflo" / "export.json")
    assert (report.memories.added, report.edges.added, report.entities) == (34, 6, 0)
    assert len(graph.memories(namespace="ruflo-claude-memories")) == 2


def test_an_export_with_its_names_sorted(graph, write):
    export = json.loads((EXAMPLES / "ruflo-export.json").read_text())
    assert graph.ingest(write("sorted.json", json.dumps(export, sort_keys=True))).edges.added == 1


def test_an_old_export_without_values(graph, write):
    export = {"schema": "ruflo-memory-export/v1", "entries": [{"key": "k", "value": None}]}
    with pytest.raises(kgraph.InvalidInput, match="before May 2026"):
        graph.ingest(write("old.json", json.dumps(export)))


@pytest.mark.parametrize("key", [KEY, base64.b64encode(bytes.fromhex(KEY)).decode()])
def test_encrypted(graph, shared, monkeypatch, key):
    folder = shared / "ruflo" / "encrypted"
    for wrong, message in (("", "is encrypted. Set"), ("0" * 64, "is not its key")):
        monkeypatch.setenv("CLAUDE_FLOW_ENCRYPTION_KEY", wrong)
        with pytest.raises(kgraph.InvalidInput, match=message):
            graph.ingest(folder)
    monkeypatch.setenv("CLAUDE_FLOW_ENCRYPTION_KEY", key)
    assert graph.ingest(folder).added == 1


@pytest.mark.parametrize(
    ("name", "size"), [("memory.db", 5_000), ("memory.db", 8_192), ("memory.db-wal", 100_000)]
)
def test_a_cut_off_database(graph, swarm, name, size):
    (swarm / name).write_bytes((swarm / name).read_bytes()[:size])
    with pytest.raises(kgraph.InvalidInput, match=r"memory.db is damaged or cut off"):
        graph.ingest(swarm)
    assert position(graph) == 0


def test_few_columns_odd_ends_and_a_later_deletion(graph, tmp_path):
    with closing(sqlite3.connect(tmp_path / "memory.db", isolation_level=None)) as db:
        db.executescript("""
            CREATE TABLE memory_entries (key, namespace, content, status);
            INSERT INTO memory_entries VALUES ('k', 'x', '1', NULL), ('k', 'y', '2', NULL), ('j', 'x', '3', NULL);
            CREATE TABLE graph_edges (source_id, target_id, relation, weight, confidence);
            INSERT INTO graph_edges VALUES ('agent:coder', 'mem:k', 'caused', 0.5, 0.5);
        """)
        graph.ingest(tmp_path)
        assert edges(graph)["agent:coder", "caused", "mem:k"].confidence == 0.25
        db.execute("UPDATE memory_entries SET status = 'deleted' WHERE key = 'j'")
    assert graph.ingest(tmp_path).removed == 1
    assert "j" not in values(graph)


def test_the_mcp_memory_servers_file(graph, shared):
    report = graph.ingest(shared / "mcp-memory" / "mindstrike.memory.jsonl")
    assert (report.memories.added, report.edges.added, report.entities) == (5, 2, 1)
    assert ("useMindMaps Hook Testing", "is-part-of", "MindStrike") in edges(graph)


def test_a_repeated_entity_adds_up(graph, write):
    items = [
        {"type": "entity", "name": "n", "entityType": "t", "observations": [*each]} for each in ("ab", "bc")
    ]
    graph.ingest(write("memory.json", "\n".join(map(json.dumps, items))))
    assert (graph.get("n").value, graph.get("n").tags) == ("a\nb\nc", ["t"])
