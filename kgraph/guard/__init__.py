"""The guard: reads a shell command, without running it, and objects to the few that destroy things.

It runs in a fresh process before every command, so it imports nothing else of kgraph and nothing slow
(`typing`, `dataclasses`, `pathlib`).
"""

import os

from kgraph.guard.axioms import AXIOMS, UNCHECKED, TooIntricate, Verdict
from kgraph.guard.inspection import Inspection
from kgraph.guard.shell import Shell

__all__ = ["AXIOMS", "UNCHECKED", "Verdict", "check"]


def check(command: str, cwd: str | None = None) -> Verdict | None:
    """The gravest objection to running `command` in the folder `cwd`, or None if there is none."""
    inspection = Inspection()
    try:
        Shell(inspection, cwd, {"HOME": os.path.expanduser("~")}).read(command)
    except (TooIntricate, RecursionError):
        inspection.note(UNCHECKED)
    return min(inspection.verdicts, key=lambda verdict: verdict.decision != "deny", default=None)
