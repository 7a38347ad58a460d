"""How long an agent waits for `kgraph hook`, as a multiple of `python -c "import json, socket"`.

Each figure is the median wall time of the whole process, with a running owner whose store holds 1,000 memories
and the lessons of tasks.yaml. The baseline and the hooks take turns, so both meet the same load. No prompt or
error is sent twice, so no cache answers; every prompt has a new session, so nothing is left out as already shown.
"""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from typing import Any

from benchmarks import replay
from benchmarks.measuring import print_table, seconds

BASELINE = [sys.executable, "-c", "import json, socket"]
COMMANDS = (
    "git status && pytest -q tests/ 2>&1 | tail -20",
    "rm -rf node_modules && npm ci",
    "grep -rn TODO src/",
)
TARGETS = {
    "Guard, no objection": "2",
    "Guard, denying": "2",
    "Observer, a command": "2",
    "Observer, an edit": "2",
    "Prompt with nothing to add": "3",
    "Prompt with a lesson": "3",
    "Failure with a lesson": "",
}


def _seconds(command: list[str], given: bytes = b"") -> float:
    time.sleep(0.05)  # An agent's calls are seconds apart, so the owner's work on the last one is over.
    return seconds(lambda: subprocess.run(command, input=given, capture_output=True, check=True))


def _events(turn: int, task: dict[str, Any], unrelated: str) -> list[replay.Event]:
    def before(command: str) -> replay.Event:
        return replay.event("PreToolUse", "work", tool_name="Bash", tool_input={"command": command})

    edit = {
        "file_path": "src/cart.py",
        "old_string": "total = 0\n" * 10,
        "new_string": f"total = {turn}.0\n" * 10,
    }
    return [
        before(COMMANDS[turn % len(COMMANDS)]),
        before("cd build && sudo rm -fr /"),
        replay.passed("work", task["command"]),
        replay.event("PostToolUse", "work", tool_name="Edit", tool_input=edit, tool_response={}),
        replay.prompt(f"other-{turn}", unrelated),
        replay.prompt(f"asked-{turn}", task["asked"]),
        replay.failed(f"again-{turn}", *task["again"]),
    ]


def main() -> None:
    script = replay.script()
    times: defaultdict[str, list[float]] = defaultdict(list)
    with replay.running() as (hooks, graph):
        for turn, task in enumerate(script["tasks"]):
            for event in replay.solving(f"task-{turn}", task):
                hooks.send(event)
        graph.lessons()
        for turn, (task, unrelated) in enumerate(
            zip(script["tasks"], script["unrelated prompts"], strict=False)
        ):
            for name, event in zip(TARGETS, _events(turn, task, unrelated), strict=True):
                times["baseline"].append(_seconds(BASELINE))
                times[name].append(_seconds(hooks.command, json.dumps(event).encode()))
    base = statistics.median(times["baseline"])
    medians = {name: statistics.median(times[name]) for name in TARGETS}
    rows = [
        [name, f"{median * 1000:.0f}", f"{median / base:.2f}", TARGETS[name]]
        for name, median in medians.items()
    ]
    print_table(["Hook", "ms", f"Times the baseline ({base * 1000:.0f} ms)", "Target, at most"], rows)


if __name__ == "__main__":
    main()
