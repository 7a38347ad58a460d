"""A scripted Claude Code session, whose events go to the store as the hook sends them."""

import itertools
import time

from kgraph.hooks import events

MISSING = "Traceback (most recent call last):\n  File \"app.py\", line 1\nModuleNotFoundError: No module named 'yaml'"
DECODE = "UnicodeDecodeError: 'utf-8' codec can't decode byte 0xe9 in position 12: invalid continuation byte"
ENCODING_FIX = ("/repo/load.py", "open(path)", "open(path, encoding='cp1252')")
_ids = itertools.count()


def store_of(graph):
    return graph._connection.service.store


class Agent:
    def __init__(self, graph, session, agent=None):
        self.graph, self.session, self.agent = graph, session, agent

    def send(self, name, *, late=False, **fields):
        event = {"session_id": self.session, "cwd": "/repo", "agent_id": self.agent, **fields}
        event = {"hook_event_name": name, "tool_use_id": f"toolu_{next(_ids)}", **event}
        return self.deliver(event, late=late)

    def deliver(self, event, *, late=False):
        happening = events.happening(event["hook_event_name"], event)
        if happening["kind"] == "start" and "project" not in event:
            happening["text"] = ""
        answer = self.graph._view(session=self.session)._hook(happening, 0 if late else time.time() + 600)
        assert not answer.faults or self.expects_faults
        return answer.text

    expects_faults = False

    def start(self, source="startup", **fields):
        return self.send("SessionStart", source=source, **fields)

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def about_to_run(self, command):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def fail(self, command, error, **fields):
        given = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PostToolUseFailure", **given, error=f"Exit code 1\n{error}", **fields)

    def run(self, command, output="", **fields):
        given = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}
        return self.send("PostToolUse", **given | fields)

    def edit(self, path, old, new, **fields):
        edit = {"file_path": path, "old_string": old, "new_string": new}
        return self.send("PostToolUse", tool_name="Edit", tool_input=edit, tool_response={}, **fields)

    def end(self):
        return self.send("SessionEnd", reason="other")

    def solve(self, command="python load.py", error=DECODE, fix=ENCODING_FIX):
        """Fail, fix and pass. Returns what was offered at the failure."""
        offered = self.fail(command, error)
        self.run(fix) if isinstance(fix, str) else self.edit(*fix)
        self.run(command)
        self.graph.lessons()
        return offered


def teach(graph, session="first", **task):
    before = {lesson.memory.id for lesson in graph.lessons()}
    Agent(graph, session).solve(**task)
    (lesson,) = [each for each in graph.lessons() if each.memory.id not in before]
    return lesson


def current(graph, lesson):
    everything = graph.lessons(status=["unproven", "proven", "faded", "rejected"])
    return next(each for each in everything if each.memory.id == lesson.memory.id)
