"""Which folder is the store. Like `wire`, it loads quickly enough for a hook."""

from __future__ import annotations

import os

MEMORY = ":memory:"
GLOBAL = ":global:"


def global_store() -> str:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data, "kgraph", "global")


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline()).strip()


def repository(start: str) -> tuple[str, str] | None:
    """The working tree that holds a folder, and git's common directory, which all its worktrees share."""
    folder = os.path.realpath(start)
    while True:
        git = os.path.join(folder, ".git")
        if os.path.isfile(git):
            git = os.path.join(folder, _first_line(git).removeprefix("gitdir:").strip())
        if os.path.isfile(os.path.join(git, "HEAD")):
            if os.path.isfile(common := os.path.join(git, "commondir")):
                git = os.path.join(git, _first_line(common))
            if os.path.isdir(git):
                return folder, os.path.realpath(git)
        if folder == (folder := os.path.dirname(folder)):
            return None


def in_repository(path: str) -> str | None:
    """A file's key: its path from the root of the working tree that it lies in, or lay in."""
    if len(path) > 4096 or "\0" in path:
        return None
    folder, name = os.path.split(os.path.abspath(path))
    try:
        found = repository(folder)
    except OSError:
        return None
    return os.path.relpath(os.path.join(os.path.realpath(folder), name), found[0]) if found else None


def locate(given: str | os.PathLike[str] | None = None, start: str = ".") -> str:
    """The store's absolute path: the one given, else `KGRAPH_STORE`, else the repository's, else `.kgraph`."""
    chosen = os.fspath(given or os.environ.get("KGRAPH_STORE") or "")
    if chosen == MEMORY:
        return MEMORY
    if chosen:
        return os.path.realpath(global_store() if chosen == GLOBAL else os.path.expanduser(chosen))
    found = repository(start)
    return os.path.join(found[1], "kgraph") if found else os.path.realpath(os.path.join(start, ".kgraph"))
