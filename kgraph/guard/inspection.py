"""What is gathered while one command is checked, and the limits on checking it."""

import time

from kgraph.guard.axioms import TooIntricate, Verdict
from kgraph.guard.grammar import MOST_SECONDS

MOST_CHARACTERS = 1_000_000
MOST_ARGUMENTS = 50_000
MOST_DEPTH = 64
MOST_WORK = 20_000_000


class Inspection:
    """What all the shells of one command share."""

    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []
        self.written: dict[str, str] = {}
        self.branches: dict[str, str] = {}
        self.work = 0
        self.depth = 0
        self.deadline = time.thread_time() + MOST_SECONDS

    def note(self, verdict: Verdict | None) -> None:
        if verdict:
            self.verdicts.append(verdict)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK or self.depth > MOST_DEPTH or time.thread_time() > self.deadline:
            raise TooIntricate

    @property
    def fresh(self) -> bool:
        """Whether there is work to spare for following each turn of a loop and each call of a function."""
        return self.work < MOST_WORK / 20
