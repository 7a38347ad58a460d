"""Registers kgraph's hooks and MCP server in Claude Code's settings, and takes them out again.

`plan` only reads and `apply` only writes, so a file that cannot be understood stops everything before any
file has changed. Whatever is not kgraph's stays as it was.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from kgraph.errors import InvalidInput, Unavailable
from kgraph.store.files import write_whole

SERVER = "kgraph"
HOOK_SECONDS = 10
#: Each event that runs `kgraph hook`, with the tools that it is limited to.
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash",
    "PostToolUse": "Bash|Edit|MultiEdit|Write|NotebookEdit",
    "PostToolUseFailure": None,
    "PreCompact": None,
    "SessionEnd": None,
}
_OPERATORS = ";&|<>\n"

Json = dict[str, Any]


@dataclass
class Edit:
    """A settings file as it should become, and in words how that differs from what it is."""

    path: Path
    before: str
    content: Json
    changes: list[str] = field(default_factory=list)


def launcher() -> list[str]:
    """The command that starts this installation, whether or not its virtual environment is active."""
    folder = Path(sys.executable).parent
    script = folder / "kgraph"
    outside = [
        entry for entry in os.get_exec_path() if sys.prefix == sys.base_prefix or Path(entry) != folder
    ]
    found = shutil.which("kgraph", path=os.pathsep.join(outside))
    if found and Path(found).resolve() == script.resolve():
        return ["kgraph"]
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "kgraph"]


def uses_plugin(project: Path) -> bool:
    """Whether the kgraph plugin is enabled. Its hooks would run in addition to any in the settings."""
    enabled: Json = {}
    for scope in ("user", "project", "local"):
        edit = _read(_files(project, scope)[0])
        enabled |= _section(edit, edit.content, "enabledPlugins", dict)
    return any(name.startswith(f"{SERVER}@") and on for name, on in enabled.items())


def plan(project: Path, scope: str, command: list[str] | None) -> list[Edit]:
    """The edits that register `command` (kgraph with its options), or with None those that remove it."""
    if command is not None and not _runs_kgraph(command):
        raise InvalidInput(
            f"{shlex.join(command)!r} does not run kgraph. Give, for example, 'uv run kgraph'."
        )
    hooks, servers = map(_read, _files(project, scope))
    place = ["projects", str(project), "mcpServers"] if scope == "local" else ["mcpServers"]
    if command is None:
        _remove_hooks(hooks)
        _remove_server(servers, place)
    else:
        _add_hooks(hooks, shlex.join([*command, "hook"]))
        _add_server(servers, place, [*command, "mcp"])
    return [edit for edit in (hooks, servers) if edit.changes]


def apply(edits: list[Edit]) -> None:
    for edit in edits:
        try:
            _write(edit)
        except OSError as error:
            raise Unavailable(
                f"Cannot write {edit.path} ({error.strerror}). Fix that and run this again."
            ) from None


def hooks_for(command: str) -> Json:
    """The `hooks` section that runs `command` on every event."""
    handler = {"type": "command", "command": command, "timeout": HOOK_SECONDS}
    return {
        event: [({"matcher": tools} if tools else {}) | {"hooks": [dict(handler)]}]
        for event, tools in EVENTS.items()
    }


def _files(project: Path, scope: str) -> tuple[Path, Path]:
    """Where a scope keeps its hooks, and where its servers."""
    if scope == "project":
        return project / ".claude" / "settings.json", project / ".mcp.json"
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    state = Path(moved or Path.home()) / ".claude.json"
    if scope == "local":
        return project / ".claude" / "settings.local.json", state
    return Path(moved or Path.home() / ".claude") / "settings.json", state


def _read(path: Path) -> Edit:
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        content = json.loads(text) if text.strip() else {}
    except OSError as error:
        raise Unavailable(f"Cannot read {path} ({error.strerror}). Nothing was changed.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not valid JSON in UTF-8 ({error}). Mend it; nothing was changed."
        ) from None
    if not isinstance(content, dict):
        raise InvalidInput(f"{path} must hold a JSON object. Mend it; nothing was changed.")
    return Edit(path, text, content)


def _write(edit: Edit) -> None:
    if not edit.content and not edit.path.is_symlink():
        edit.path.unlink()
        if edit.path.parent.name == ".claude":
            with suppress(OSError):  # It holds something else.
                edit.path.parent.rmdir()
        return
    indent = re.search(r"(?m)^[ \t]+(?=\S)", edit.before)
    text = json.dumps(edit.content, indent=indent[0] if indent else 2, ensure_ascii=False)
    text += "\n" if edit.before.endswith("\n") or not edit.before else ""
    target = edit.path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    target.touch()
    mode = target.stat().st_mode
    newline = "\r\n" if "\r\n" in edit.before else "\n"
    write_whole(target, text.replace("\n", newline).encode(errors="backslashreplace"))
    target.chmod(mode)


def _section(edit: Edit, parent: Json, name: str, kind: type) -> Any:
    if parent.get(name) is None:
        parent[name] = kind()
    if not isinstance(parent[name], kind):
        shape = "an object" if kind is dict else "a list"
        raise InvalidInput(f"{edit.path}: {name!r} must be {shape}. Mend it; nothing was changed.")
    return parent[name]


def _runs_kgraph(words: list[str]) -> bool:
    program = takewhile(lambda word: word != "--store", words)
    chained = any(word and not word.strip(_OPERATORS) for word in words)
    return "kgraph" in map(os.path.basename, program) and not chained


def _shell_words(command: str) -> list[str]:
    """Operators and line breaks outside quotes are words of their own."""
    lexer = shlex.shlex(command.strip(), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    return list(lexer)


def _is_ours(entry: Any, action: str) -> bool:
    """Whether a hook handler or a server entry runs `kgraph ACTION` and nothing else."""
    if not isinstance(entry, dict) or not isinstance(command := entry.get("command"), str):
        return False
    try:
        words = [command, *map(str, entry["args"])] if entry.get("args") else _shell_words(command)
    except (ValueError, TypeError):
        return False
    return words[-1:] == [action] and _runs_kgraph(words)


def _our_handlers(groups: Any) -> Iterator[tuple[Json, Json]]:
    for group in groups if isinstance(groups, list) else []:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield from ((group, handler) for handler in group["hooks"] if _is_ours(handler, "hook"))


def _add_hooks(edit: Edit, command: str) -> None:
    hooks = _section(edit, edit.content, "hooks", dict)
    for event, wanted in hooks_for(command).items():
        groups = _section(edit, hooks, event, list)
        present = [handler for _, handler in _our_handlers(groups)]
        if not present:
            groups.extend(wanted)
            edit.changes.append(f"added the {event} hook: {command}")
        for handler in present:
            if handler["command"] != command:
                handler["command"] = command
                handler.pop("args", None)
                edit.changes.append(f"updated the {event} hook: {command}")


def _remove_hooks(edit: Edit) -> None:
    hooks = _section(edit, edit.content, "hooks", dict)
    for event, groups in list(hooks.items()):
        for group, handler in list(_our_handlers(groups)):
            group["hooks"].remove(handler)
            if not group["hooks"]:
                groups[:] = [other for other in groups if other is not group]
            if not groups:
                del hooks[event]
            edit.changes.append(f"removed the {event} hook")
    if not hooks:
        del edit.content["hooks"]


def _descend(edit: Edit, place: list[str]) -> list[Json]:
    """The file's content, then each object on the way to its servers."""
    trail = [edit.content]
    for name in place:
        trail.append(_section(edit, trail[-1], name, dict))
    return trail


def _add_server(edit: Edit, place: list[str], command: list[str]) -> None:
    servers = _descend(edit, place)[-1]
    before = servers.get(SERVER)
    # An entry written some other way, such as one for a shared server over HTTP, is the user's choice.
    if before is None or _is_ours(before, "mcp"):
        servers[SERVER] = (before or {}) | {"command": command[0], "args": command[1:]}
    if servers[SERVER] != before:
        edit.changes.append(
            f"{'updated' if before else 'added'} the MCP server {SERVER}: {shlex.join(command)}"
        )


def _remove_server(edit: Edit, place: list[str]) -> None:
    trail = _descend(edit, place)
    if _is_ours(trail[-1].get(SERVER), "mcp"):
        del trail[-1][SERVER]
        edit.changes.append(f"removed the MCP server {SERVER}")
        for parent, name in reversed(list(zip(trail, place, strict=False))):
            if not parent[name]:
                del parent[name]
