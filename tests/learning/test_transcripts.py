import json

import pytest

import kgraph
from tests.learning.agents import DECODE, ENCODING_FIX, Agent, current, teach

EDIT = dict(zip(("file_path", "old_string", "new_string"), ENCODING_FIX, strict=True))
RUN = {"command": "python load.py"}


def call(session, second, tool, given, error=None):
    name = f"toolu_{session}_{second}"
    shared = {
        "parentUuid": None,
        "sessionId": session,
        "cwd": "/repo",
        "timestamp": f"2026-05-01T10:00:{second:02}Z",
    }
    use = {"type": "tool_use", "id": name, "name": tool, "input": given}
    result = {
        "type": "tool_result",
        "tool_use_id": name,
        "content": [{"type": "text", "text": error or "ok"}],
    }
    return [
        {**shared, "type": "assistant", "message": {"content": [use]}},
        {**shared, "type": "user", "message": {"content": [result | {"is_error": bool(error)}]}},
    ]


def solved(session="a", error=f"Exit code 1\n\x1b[31m{DECODE}\x1b[0m"):
    return [
        *call(session, 1, "Bash", RUN, error),
        *call(session, 2, "Edit", EDIT),
        *call(session, 3, "Bash", RUN),
    ]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(each if isinstance(each, str) else json.dumps(each) + "\n" for each in records))
    return path


def test_a_transcript_teaches_what_its_hooks_would_have_and_only_once(graph, tmp_path, embedder):
    path = write(tmp_path / "a.jsonl", [{"type": "future"}, "{cut off\n", [1], *solved()])
    report = graph.ingest(path)
    assert (report.formats, report.memories.added, report.edges.added) == (["transcript"], 3, 3)
    assert report.passed_over == {"not JSON": 1}
    (lesson,) = graph.lessons()
    assert lesson.confirmed_at.isoformat() == "2026-05-01T10:00:03+00:00"
    with kgraph.open(":memory:", embedder=embedder) as other:
        assert teach(other).memory.value == lesson.memory.value
    graph.delete(lesson.memory)
    again = graph.ingest(path)
    assert (again.added, again.unchanged, graph.lessons()) == (0, 1, [])


def test_a_session_that_the_hooks_saw_is_not_counted_again(graph, tmp_path):
    lesson = teach(graph)
    Agent(graph, "a").solve()
    before = current(graph, lesson)
    assert graph.ingest(write(tmp_path / "a.jsonl", solved())).added == 0
    assert graph.lessons() == [before]


def test_a_folder_with_subagents_and_several_sessions(graph, tmp_path):
    records = solved()
    write(tmp_path / "a.jsonl", records[:2] + records[4:])
    write(tmp_path / "a/subagents/agent-1.jsonl", records[2:4])
    write(tmp_path / "b.jsonl", solved("b"))
    write(tmp_path / "memory/MEMORY.md", ["# Notes\n"])
    graph.ingest(tmp_path)
    assert [(each.supports, each.memory.confidence) for each in graph.lessons()] == [(1, 0.73)]


def test_following_an_injected_lesson_is_no_discovery(graph, tmp_path):
    lesson = teach(graph)
    told = Agent(graph, "x").prompt(DECODE)
    injected = {
        "type": "attachment",
        "sessionId": "a",
        "attachment": {"type": "hook_additional_context", "content": [told]},
    }
    graph.ingest(write(tmp_path / "a.jsonl", [injected, *solved()]))
    assert current(graph, lesson).memory.confidence == 0.7


@pytest.mark.parametrize(
    "refusal", ["please use another approach", f"The user doesn't want to proceed. They said:\n{DECODE}"]
)
def test_a_users_refusal_is_no_failure(graph, tmp_path, refusal):
    report = graph.ingest(write(tmp_path / "a.jsonl", solved(error=refusal)))
    assert (report.added, list(report.passed_over.values())) == (0, [1])


def test_real_transcripts_without_a_fix_teach_nothing(graph, shared):
    folder = shared / "claude" / "transcripts"
    for path in (folder, *folder.iterdir()):
        report = graph.ingest(path)
        assert (report.formats, report.added) == (["transcript"], 0)


def test_other_files_and_a_namespace_are_refused(graph, tmp_path):
    with pytest.raises(kgraph.InvalidInput, match="no Claude Code transcript"):
        graph.ingest(write(tmp_path / "rows.jsonl", [{"key": "a", "value": "b"}]), format="transcript")
    with pytest.raises(kgraph.InvalidInput, match="namespace"):
        graph.ingest(write(tmp_path / "a.jsonl", solved()), namespace="mine")
