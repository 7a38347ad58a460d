"""Asking git: which commits a repository has, and what each one says and touches."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from kgraph.clock import EPOCH
from kgraph.errors import InvalidInput, Unavailable

# Inside a git hook these name the repository that the hook runs in, whatever folder git is pointed at.
_REDIRECTS = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
}
#: Whatever the user's configuration says, the output has this shape and no other program is run.
_PLAIN = ("-z", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes", "--root")
_LATEST = 253_402_300_799


class Touch(NamedTuple):
    """`status` is git's letter: A added, D deleted, R renamed from `old`, and others modified."""

    status: str
    path: str
    old: str | None = None


class Commit(NamedTuple):
    hash: str
    time: datetime | None
    author: str
    message: str
    touches: list[Touch]


def run(folder: Path, *arguments: str, given: str = "") -> str:
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        done = subprocess.run(
            command, input=given.encode(), capture_output=True, env=environment, check=False
        )
    except OSError as error:
        raise Unavailable(f"Reading a repository needs git, which cannot be run: {error.strerror}.") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:500]
        raise InvalidInput(f"git cannot read {folder}: {said}")
    return done.stdout.decode(errors="replace")


def history(folder: Path, after: Sequence[str] = ()) -> list[str]:
    """The hashes of what is checked out, parents first, without the commits `after` and their ancestors."""
    given = "".join(f"^{each}\n" for each in after)
    order = ("--topo-order", "--reverse")
    return run(folder, "rev-list", *order, "--ignore-missing", "--stdin", "HEAD", "--", given=given).split()


def commits(folder: Path, hashes: Sequence[str]) -> Iterator[Commit]:
    shape = (
        "--format=%x00%H%x00%at%x00%aN%x00%B",
        "--encoding=UTF-8",
        "--name-status",
        "--find-renames",
        "-l5000",
    )
    output = run(
        folder, "log", "--no-walk=unsorted", "--stdin", *_PLAIN, *shape, given="\n".join(hashes) + "\n"
    )
    fields = iter(output.split("\0")[1:])
    for name in fields:
        time, author, message = _time(next(fields)), next(fields), next(fields)
        touches = []
        while status := next(fields, "").strip():
            old = next(fields) if status[0] in "RC" else None
            touches.append(Touch(status[0], next(fields), old))
        yield Commit(name, time, author, message.strip(), touches)


def first_added(folder: Path, paths: Sequence[str]) -> dict[str, datetime]:
    """When each file under these paths was first committed."""
    shape = ("--format=%x00%at", "--name-only", "--no-renames", "--diff-filter=A", "--ignore-missing")
    output = run(folder, "--literal-pathspecs", "log", *_PLAIN, *shape, "HEAD", "--", *paths)
    added: dict[str, datetime] = {}
    for commit in output.split("\0\0"):
        seconds, *files = commit.strip("\0").split("\0")
        if time := _time(seconds):
            added |= {file.removeprefix("\n"): time for file in files}
    return added


def _time(seconds: str) -> datetime | None:
    return (
        EPOCH + timedelta(seconds=int(seconds)) if seconds.isdecimal() and int(seconds) <= _LATEST else None
    )
