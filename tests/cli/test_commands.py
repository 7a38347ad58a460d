import json
import shlex
import subprocess
import sys

import msgspec
import pytest

from kgraph.cli.main import load, parser_for

UNRELATED = [
    "The staging database is restored from backup every Monday",
    "Use four spaces for indentation in Python files",
    "The checkout page loads product images lazily",
    "Invoices are rendered as PDF by a nightly job",
    "Kafka consumers commit offsets after each batch",
    "The mobile app caches map tiles for offline use",
    "Release notes are drafted from merged pull requests",
    "Dark mode follows the operating system's setting",
    "CSV exports use a semicolon for German customers",
    "The search index is rebuilt when the schema changes",
    "Unit tests must not touch the network",
    "Log files rotate at 100 MB and are kept for a month",
    "Prices are stored as integer cents",
    "The build uses a multi-stage Dockerfile",
    "Feature flags are removed two releases after launch",
    "Email templates are written in MJML",
    "Time zones are converted at the edge of the system",
    "The recommendation model is retrained weekly",
    "Pagination uses cursors rather than offsets",
    "Thumbnails are generated on first request",
]


def test_a_new_process_finds_a_memory_by_its_meaning(cli, tmp_path):
    rows = "\n".join(json.dumps({"key": f"note-{n}", "value": text}) for n, text in enumerate(UNRELATED))
    (tmp_path / "notes.jsonl").write_text(rows)
    cli("ingest", tmp_path / "notes.jsonl")
    cli(
        *("memory", "store", "--key", "auth-jwt-pattern", "--value", "JWT with refresh tokens and blacklist"),
        *("--namespace", "patterns", "--tags", "authentication,security"),
    )
    cli("stop")
    for kind in ("hybrid", "semantic"):
        hits = cli.json("memory", "search", "--query", "authentication best practices", "--type", kind)
        assert hits[0]["memory"]["key"] == "auth-jwt-pattern"


def test_json_is_the_python_object(quick_cli):
    stored = quick_cli.json(
        "memory", "store", "--key", "k", "--value", "v", "--ttl", "3600", "--caused-by", "c"
    )
    assert stored == json.loads(msgspec.json.encode(quick_cli.graph.get("k")))
    assert quick_cli.json("memory", "retrieve", "--key", "k") == stored
    assert quick_cli.json("memory", "list", "--prefix", "k") == [stored]
    assert quick_cli.json("memory", "delete", "--key", "k") == stored


def test_the_life_of_a_memory_as_text(quick_cli, clock, tmp_path):
    def said(line):
        return quick_cli(*shlex.split(line)).stdout

    assert (
        said("memory store --key k --value one -n ops --ttl 1h")
        == "Stored ops:k (version 1, expires 2026-06-01 01:00 UTC).\n"
    )
    linked = quick_cli("link", "k", "causes", "outage", "--confidence", "0.9")
    assert linked.stdout == "Linked ops:k ─caused 0.90→ outage\n"
    assert "created as an entity" in linked.stderr
    assert said("reinforce k caused outage").startswith("Reinforced")
    assert said("edges").splitlines()[2].split()[:4] == ["ops:k", "caused", "outage", "0.90"]
    assert "2 memories, 1 edge" in said(f"memory export --output {tmp_path}/b.json")
    assert said("unlink k caused outage").startswith("Removed")
    clock.advance(hours=2)
    assert said("memory cleanup --dry-run") == "Would remove ops:k\n"
    assert said("memory cleanup") == "Removed ops:k\n"
    assert "one" in said("memory history --key k")
    assert "one" in said("memory retrieve --key k --as-of 2026-06-01T00:30")
    assert "2 added" in said(f"memory import --input {tmp_path}/b.json")
    assert "average entry" in said("memory stats")


def test_stored_text_cannot_steer_the_terminal(quick_cli):
    quick_cli.graph.store("k\x1b[2J", "a\x1b]0;title\x07\rb\u202e")
    for words in (["list"], ["retrieve", "--key", "k\x1b[2J"], ["search", "--query", "title"]):
        shown = quick_cli("memory", *words).stdout
        assert "title" in shown
        assert not set(shown) & set("\x1b\x07\r\u202e")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("memory retrieve --key missing", 1, "There is no memory 'missing'"),
        ("memory retrieve --key missing --format json", 1, '"code": "NOT_FOUND"'),
        ("link a caused b --confidence nan", 1, "confidence: "),
        ("memory store --key k --value v --metadata [1]", 1, "metadata: "),
        ("memory import --input missing.json", 1, "Cannot read missing.json"),
        ("memory export --output no/such/folder.json", 1, "Cannot write"),
        ("memory store --key k", 2, "--value"),
        ("memory list --store x", 2, "Put --store before the command"),
        ("memory lst", 2, "kgraph memory list"),
        ("search", 2, "kgraph memory search"),
        ("memory", 2, "retrieve"),
    ],
)
def test_exit_codes(quick_cli, line, code, message):
    done = quick_cli(*line.split(), code=code)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("name", load())
def test_every_command_has_help_and_an_example_that_parses(name):
    command = load()[name]
    parser = parser_for(command)
    assert command.summary in parser.format_help()
    calls = [line.partition(f"kgraph {name}") for line in command.example.replace("\\\n", " ").splitlines()]
    assert any(found for _, found, _ in calls)
    for before, found, rest in calls:
        if found:
            words = shlex.split(rest.partition(")")[0] if before.endswith("$(") else rest, comments=True)
            ends = [place for place, word in enumerate(words) if word in ("<", ">", "|", "&&")]
            parser.parse_args(words[: min(ends, default=len(words))])


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, kgraph.cli.main as main; main.load(); print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {name for name in loaded if name not in sys.stdlib_module_names and name[0] != "_"} == {"kgraph"}
