import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.memories.entities import MAX_PER_MEMORY, names_in


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Edit ./src/app/config.py, then README.md.", ["src/app/config.py", "README.md"]),
        ('File "/srv/app/db.py", line 3, in `parse_config`', ["/srv/app/db.py", "parse_config"]),
        (
            "ConnectionResetError and ECONNREFUSED from getUserById",
            ["ConnectionResetError", "ECONNREFUSED", "getUserById"],
        ),
        ("Fixes #12, see org/repo#7 and OPS-441", ["#12", "org/repo#7", "OPS-441"]),
        ("See [[Deploy notes|the notes]] and [[Runbook#Step 2]]", ["Deploy notes", "Runbook"]),
        ("設定はparse_configで読む", ["parse_config"]),
        ("Use `RateLimiter` with MAX_RETRIES", ["RateLimiter", "MAX_RETRIES"]),
        ("Node.js on GitHub, e.g. UTF-8 and/or v1.2.3, an iPhone, colour #00ff00 &#39;", []),
        ("https://example.com/a_b/setup.py or first_last@example.com", []),
    ],
)
def test_names_are_found_in_text(text, names):
    assert names_in(text) == names


@given(st.text(alphabet="aB_./#1[]| \n`E", max_size=200))
def test_every_name_stands_in_the_text(text):
    names = names_in(text)
    assert len(names) <= MAX_PER_MEMORY
    assert all(name.strip() and name in text for name in names)


def test_entities_follow_the_text_and_stay_out_of_lists(graph):
    graph.store("note", "parse_config fails in app.py")
    graph.store("other", "app.py is large")
    assert [memory.key for memory in graph.memories()] == ["note", "other"]
    assert len(graph.edges(memory="./app.py", relation="mentions")) == 2
    graph.store("note", "load_config fails")
    assert [memory.key for memory in graph.memories(kind="entity")] == ["app.py", "load_config"]
    graph.link("load_config", "caused", "outage")
    graph.delete("note")
    graph.delete("other")
    assert [memory.key for memory in graph.memories(kind="entity")] == ["load_config", "outage"]


def test_a_name_that_is_a_key_leads_to_that_memory(graph):
    runbook = graph.store("Runbook", "steps", namespace="docs")
    graph.store("note", "See [[Runbook]]")
    assert [edge.target for edge in graph.edges()] == [runbook.id]
