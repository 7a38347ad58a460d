"""Which folder is the store. Like `wire`, it loads quickly enough for a hook."""

from __future__ import annotations

import os

MEMORY = ":memory:"
GLOBAL = ":global:"
#: Any of these shows that a folder has been a store, even if its journal is in Neo4j or has been lost.
_SIGNS = ("journal.db", "neo4j.json", "journal.closed", os.path.join("views", "catalog", "catalog.db"))


def global_store() -> str:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data, "kgraph", "global")


def claude_variables() -> dict[str, str]:
    """What says where this process's Claude Code keeps auto-memory. The store's owner may have other values."""
    return {name: os.environ.get(name, "") for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")}


def working_directory() -> str | None:
    """None if it has been deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None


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


def main_tree(root: str) -> str:
    """The working tree that a worktree was made from; any other folder itself."""
    found = repository(root)
    if found and os.path.basename(found[1]) == ".git":
        return os.path.dirname(found[1])
    return root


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
    return stores(start)[0]


def is_store(folder: str | os.PathLike[str]) -> bool:
    """Whether a store has been opened there. One in Neo4j exists before that: see `placement.exists`."""
    return any(os.path.exists(os.path.join(folder, name)) for name in _SIGNS)


def stores(start: str = ".") -> list[str]:
    """A folder's default store, followed by any others with memories that it hides.

    A `.kgraph` that was made before `git init` stays in use. The nearest store that holds anything comes first.
    """
    here, found = os.path.realpath(start), repository(start)
    if not found:
        return [os.path.realpath(os.path.join(here, ".kgraph"))]
    root, common = found
    usual = os.path.join(common, "kgraph")
    places = []
    while here != root:
        places.append(os.path.join(here, ".kgraph"))
        here = os.path.dirname(here)
    places += [usual, os.path.join(root, ".kgraph")]
    if os.path.basename(common) == ".git":  # All worktrees share the main one's.
        places.append(os.path.join(os.path.dirname(common), ".kgraph"))
    made = [place for place in dict.fromkeys(places) if is_store(place)]
    made = [os.path.realpath(place) for place in made if place == usual or not _is_tracked(place)]
    if len(made) > 1:
        made = list(filter(_may_hold_memories, dict.fromkeys(made))) or made[:1]
    return made or [usual]


def hidden_store(given: str | os.PathLike[str] | None) -> str | None:
    """A warning, if the default store is in use and hides another."""
    used, *hidden = [""] if given or os.environ.get("KGRAPH_STORE") else stores()
    if not hidden:
        return None
    return (
        f"{hidden[0]} also holds memories, which are not in {used}. To bring them in, run `kgraph --store "
        f"{hidden[0]} memory export -o other.json` and `kgraph memory import -i other.json`, then delete that folder."
    )


def _is_tracked(folder: str) -> bool:
    """A store that came with a clone is a stranger's, and its settings could name a command to run."""
    import subprocess

    command = ["git", "-C", os.path.dirname(folder), "ls-files", "--", ":(icase).kgraph"]
    try:
        return bool(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    except FileNotFoundError:
        return False


def _may_hold_memories(folder: str) -> bool:
    """False only if it was closed without ever having been written to."""
    import json

    log = os.path.join(folder, "journal.db-wal")
    try:
        if os.path.exists(log) and os.path.getsize(log):
            return True  # It has been written to since it was last closed.
        with open(os.path.join(folder, "views", "catalog", "saved.json"), "rb") as file:
            return bool(json.load(file)["position"])
    except (OSError, ValueError, KeyError, TypeError):
        return True
