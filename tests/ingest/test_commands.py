import subprocess

import pytest

from tests.ingest.support import EXAMPLES


@pytest.mark.parametrize(
    ("name", "format", "memories", "edges"),
    [
        ("incident-memories.jsonl", "jsonl", 9, 0),
        ("incident-edges.csv", "csv", 0, 7),
        ("services.graphml", "graphml", 2, 2),
        ("adr", "adr", 3, 2),
        ("notes", "markdown", 5, 2),
        ("claude-memory", "claude", 2, 0),
        ("ruflo-export.json", "ruflo", 2, 1),
        ("mcp-memory.jsonl", "mcp-memory", 2, 1),
        ("make-repository.sh", "git", 5, 8),
    ],
)
def test_every_example(quick_cli, tmp_path, name, format, memories, edges):
    source = EXAMPLES / name
    if format == "git":
        subprocess.run(["sh", source, source := tmp_path / "shop"], check=True)
    report = quick_cli.json("ingest", source)
    assert (report["formats"], report["memories"]["added"], report["edges"]["added"]) == (
        [format],
        memories,
        edges,
    )
    assert all(memory.source for memory in quick_cli.graph.memories())
    again = quick_cli.json("ingest", source, "--as", format.upper())
    assert (again["added"], again["updated"], again["removed"]) == (0, 0, 0)


def test_what_the_commands_say(quick_cli, write, tmp_path):
    path = write("edges.csv", "from,to,weight\na,a,1\na,b,2\na,c,1\n")
    words = ("ingest", path, "--columns", "source=from", "--columns", "target=to")
    assert "line 3: confidence" in quick_cli(*words, code=1).stderr
    said = quick_cli(*words, "--skip-invalid").stdout
    assert all(
        part in said for part in ("Created 2 entities", "1 row linking something to itself", "Refused 1 row")
    )
    assert "2 memories and 1 edge" in quick_cli("write-graph", tmp_path / "out", "--as", "csv").stdout
    assert "kgraph ingest --as claude" in quick_cli("auto-memory", EXAMPLES / "claude-memory").stdout
    assert "say what to ingest" in quick_cli("ingest", code=2).stderr


def test_a_backup_is_sent_to_its_own_command(quick_cli, tmp_path):
    quick_cli.graph.store("k", "v")
    quick_cli("memory", "export", "--output", tmp_path / "backup.json")
    assert "kgraph memory import" in quick_cli("ingest", tmp_path / "backup.json", code=1).stderr


def test_real_decision_records_through_a_background_owner(cli, shared):
    assert cli.json("ingest", shared / "adr" / "govuk-aws", "--wait")["added"] == 41
    hits = cli.json("memory", "search", "--query", "how are DNS zones organised?", "--limit", 3)
    assert "0015-dns-infrastructure" in [hit["memory"]["key"] for hit in hits]
    assert "0004-dns-definitions" in cli("why", "0015-dns-infrastructure").stdout
