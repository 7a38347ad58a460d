"""What the prompt hook adds on the histories of real repositories: `python -m benchmarks.histories`.

histories.yaml names the repositories and holds the prompts. Each prompt goes, in a session of its own, through
the hook's translation of Claude Code's event and the operation that answers it. Every routine prompt is put to every
repository, and counts as left alone only if nothing at all is added. A specific one counts if the reply names the
commit or the decision record that it was written for. Other commits that would answer it as well do not count.

It runs twice: with the model, and by keyword alone, as when the model is not loaded yet.
"""

import argparse
import contextlib
import re
import statistics
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import kgraph
from benchmarks import CACHE, replay
from benchmarks.clones import cloned
from benchmarks.corpora import CachedModel, real_model
from benchmarks.measuring import print_table, run
from kgraph.errors import Unavailable
from kgraph.hooks import events
from kgraph.index.embedder import DEFAULT_MODEL
from kgraph.retrieval.quoting import tokens


class Reply(NamedTuple):
    prompt: str
    text: str
    routine: bool
    held_out: bool
    right: bool


class Unloaded:
    name, width = DEFAULT_MODEL, CachedModel.width

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise Unavailable("The model is not loaded yet.")


def _ask(graph: kgraph.Graph, prompt: str) -> str:
    happening: Any = events.happening("UserPromptSubmit", replay.prompt("", prompt))
    return str(graph._view(session=uuid.uuid4().hex)._hook(happening, time.time() + 600).text)


def _replies(graph: kgraph.Graph, routine: list[str], specific: dict[str, list[str]]) -> Iterator[Reply]:
    for place, prompt in enumerate(routine):
        text = _ask(graph, prompt)
        yield Reply(prompt, text, True, place % 2 == 1, not text)
    for place, (prompt, keys) in enumerate(specific.items()):
        text = _ask(graph, prompt)
        right = any(re.search(rf'"[\w/:-]*{key}[\w-]*" \(', text) for key in keys)
        yield Reply(prompt, text, False, place % 2 == 1, right)


def prepared(repository: str, commit: str) -> Path:
    """A checkout with its history in a store. It is kept between runs, because embedding takes minutes."""
    root = CACHE / "histories" / repository.partition("/")[2]
    if not root.exists():
        run("git", "clone", "--shared", "--no-checkout", cloned(repository), root)
        run("git", "-C", root, "checkout", "-B", "main", commit)
    with kgraph.open(root / ".kgraph", embedder=CachedModel()) as graph:
        graph.ingest(root)
        graph.wait_until_indexed()
    return root


def _row(name: str, replies: Sequence[Reply], target: str) -> list[str]:
    halves = [[each.right for each in replies if each.held_out == half] for half in (False, True)]
    added = [tokens(each.text) for each in replies]
    shares = [f"{statistics.mean(half):.1%} ({sum(half)} of {len(half)})" for half in halves]
    return [name, *shares, target, f"{statistics.mean(added):.0f}", str(max(added))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", action="store_true", help="list every prompt with the tokens that it added")
    arguments = parser.parse_args()
    script = replay.script("histories.yaml")
    real_model().embed(["A hook does not wait for the model to load."])
    warm: list[Reply] = []
    cold: list[Reply] = []
    for repository, given in script["repositories"].items():
        root = prepared(repository, given["commit"])
        for replies, model in ((warm, CachedModel()), (cold, Unloaded())):
            with contextlib.chdir(root), kgraph.open(root / ".kgraph", embedder=model) as graph:
                replies += _replies(graph, script["routine"], given["specific"])
    rows = []
    for replies, remark, target in ((warm, "", "85%"), (cold, ", by keyword alone", "")):
        rows.append(_row(f"Routine, gets nothing{remark}", [each for each in replies if each.routine], "95%"))
        specific = [each for each in replies if not each.routine]
        rows.append(_row(f"Specific, gets the right one{remark}", specific, target))
    print_table(["Prompt", "Tuned on", "Held out", "Target", "Tokens added, mean", "Most"], rows)
    if arguments.each:
        rows = [[each.prompt, "yes" if each.right else "NO", str(tokens(each.text))] for each in warm]
        print_table(["Prompt", "Right", "Tokens added"], rows)


if __name__ == "__main__":
    main()
