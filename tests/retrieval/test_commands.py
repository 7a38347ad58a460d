import pytest


@pytest.fixture
def stocked(quick_cli):
    quick_cli.graph.store("outage", "Checkout is timing out", namespace="ops", source="pager")
    quick_cli.graph.store("deploy", "Raised the worker count")
    quick_cli.graph.link("deploy", "caused", "outage")
    return quick_cli


def test_search(stocked):
    assert stocked("memory", "search", "-q", "checkout").stdout.splitlines()[2].split()[1] == "ops:outage"
    explained = stocked("memory", "search", "-q", "checkout", "--explain", "--smart").stdout
    assert "pager" in explained
    assert "link       caused: outage" in explained
    hits = stocked.json("memory", "search", "-q", "checkout", "--no-expand", "--threshold", "0.1")
    assert [hit["memory"]["key"] for hit in hits] == ["outage"]
    assert "hybrid, semantic, keyword" in stocked("memory", "search", "-q", "x", "--type", "y", code=1).stderr


def test_recall(stocked):
    assert stocked.json("recall", "checkout timing out")[0]["memory"]["key"] == "outage"
    assert stocked("recall", "bread").stdout == "Nothing found.\n"


def test_context(stocked):
    task = "checkout is timing out"
    text = stocked.graph.context(task)
    assert stocked("context", task).stdout == f"{text}\n"
    assert stocked.json("context", task)["text"] == text
    assert '-->|"caused 1.00"|' in stocked("context", task, "--format", "mermaid").stdout
    assert stocked("context", "bread").stdout == ""
    assert "left out" in stocked("context", task, "--budget", "5").stderr
