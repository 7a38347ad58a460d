"""Raw tool events (aisthesis): what is kept of one tool call. Nothing leaves here unredacted."""

import difflib
import posixpath
import re
import zlib
from datetime import datetime
from typing import Any, Literal

import msgspec

from kgraph.learning import commands, symptoms
from kgraph.learning.redaction import MARK, redact
from kgraph.learning.words import clip, tokens, words

#: Encloses all that the hooks put into a prompt.
OPENING, CLOSING = "<kgraph>", "</kgraph>"
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_OWN_TOOL = re.compile(r"mcp__(\w*_)?kgraph__")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
#: Their failures are the agent's slips, which say nothing of the project.
_CLERICAL = (
    *_EDITORS,
    "Read",
    "Glob",
    "Grep",
    "TodoWrite",
    "Task",
    "Agent",
    "ExitPlanMode",
    "AskUserQuestion",
)
_OUTPUT_CHARACTERS, _READ_CHARACTERS, _DIFF_LINES, _MOST_TERMS = 600, 40_000, 400, 30
#: Every installation and every shell edit has these, so they do not tell one fix from another.
_COMMONPLACE = words(
    "pip pip3 python python3 uv npm npx yarn pnpm poetry apt get sudo install add run sed echo cd m y g"
)


class Call(msgspec.Struct, kw_only=True, frozen=True):
    """A tool call as a hook or a transcript reports it. `error` is None if it succeeded."""

    id: str
    time: datetime
    tool: str
    input: dict[str, Any] = {}
    output: str = ""
    error: str | None = None
    #: The file's text before a Write, where it is known.
    before: str | None = None
    #: Whether it was interrupted or sent to the background, so that its end was not seen.
    unfinished: bool = False
    cwd: str = ""
    agent: str = ""


class Event(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Attributes:
    subject: The command, the file or the tool.
    text: What an edit did, or the lines that name a failure.
    terms: The words that tell this change from others.
    changes: Whether it changed the project or its environment.
    swap: Digests of an edit's old and new text, by which its undoing is known.
    """

    id: str
    time: datetime
    kind: Literal["pass", "fail", "edit"]
    subject: str
    text: str = ""
    output: str = ""
    terms: list[str] = []
    changes: bool = False
    shell: bool = False
    swap: tuple[int, int] | None = None
    cwd: str = ""
    agent: str = ""


def clean(text: str, cwd: str = "") -> str:
    """Captured text without secrets, colours, the project's own path and whatever kgraph itself said."""
    text = _CONTROL.sub("", _COLOUR.sub("", text.encode(errors="replace").decode()))
    if OPENING in text:
        text = re.sub(rf"(?s){OPENING}.*?(?:{CLOSING}|\Z)", "", text)
    if len(text) > _READ_CHARACTERS:
        half = _READ_CHARACTERS // 2  # Whole lines only, so that no secret loses the name that gives it away.
        text = text[:half].rpartition("\n")[0] + "\n" + text[-half:].partition("\n")[2]
    return redact(text.replace(f"{cwd}/", "") if len(cwd) > 1 else text)


def distil(call: Call) -> Event | None:
    """None for a call that no lesson could come of."""
    if call.unfinished or _OWN_TOOL.match(call.tool) or (call.error is not None and call.tool in _CLERICAL):
        return None
    event = Event(
        id=call.id, time=call.time, kind="pass", subject=call.tool, cwd=clean(call.cwd), agent=call.agent
    )
    if call.tool in _EDITORS:
        return _edit(call, event)
    if call.tool == "Bash":
        command = _field(call.input, "command")
        if (effect := commands.effect(command)) in ("look", "own"):
            return None
        subject = commands.identity(clean(command, call.cwd))[:1000]
        changes = effect == "change" and call.error is None
        terms = _few(distinctive(subject)) if changes else []
        event = msgspec.structs.replace(event, subject=subject, shell=True, changes=changes, terms=terms)
    elif call.error is None:
        return None
    output = clean(call.output if call.error is None else call.error, call.cwd)
    event = msgspec.structs.replace(event, output=output.strip()[-_OUTPUT_CHARACTERS:])
    if call.error is None:
        return event
    return msgspec.structs.replace(event, kind="fail", text=symptoms.signature(output))


def _field(fields: Any, *names: str) -> str:
    values = (fields.get(name) for name in names) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str)), "")


def distinctive(text: str) -> set[str]:
    return words(text) - _COMMONPLACE


def _few(terms: set[str]) -> list[str]:
    return sorted(terms - tokens(MARK), key=lambda term: (-len(term), term))[:_MOST_TERMS]


def _edit(call: Call, event: Event) -> Event | None:
    path = posixpath.normpath(clean(_field(call.input, "file_path", "notebook_path"), call.cwd))
    edits = call.input.get("edits")
    parts = edits if isinstance(edits, list) else [call.input]
    old = call.before or "\n".join(_field(part, "old_string") for part in parts)
    new = "\n".join(_field(part, "new_string", "content", "new_source") for part in parts)
    if path == "." or old == new:
        return None
    path = clip(path, 200)
    if max(len(old), len(new)) > _READ_CHARACTERS:
        old, new = _difference(old, new)
    removed, added = _difference(clean(old, call.cwd), clean(new, call.cwd))
    before, after = tokens(removed), tokens(added)
    terms = after - before or {f"-{word}" for word in before - after} or after or tokens(path)
    return msgspec.structs.replace(
        event,
        kind="edit",
        subject=path,
        text=_described(path, removed, added, whole=call.tool == "Write" and not call.before),
        terms=_few(terms),
        changes=True,
        swap=(_digest(removed), _digest(added)),
    )


def _digest(text: str) -> int:
    return zlib.crc32(text.encode())


def _difference(old: str, new: str) -> tuple[str, str]:
    """The lines that went and those that came."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _DIFF_LINES:  # Aligning lines can take cubic time.
        kept = set(before) & set(after)
        gone, come = ([line for line in lines if line not in kept] for lines in (before, after))
    else:
        spans = [
            span for span in difflib.SequenceMatcher(None, before, after).get_opcodes() if span[0] != "equal"
        ]
        gone = [line for _, start, end, _, _ in spans for line in before[start:end]]
        come = [line for _, _, _, start, end in spans for line in after[start:end]]
    return "\n".join(gone).strip("\n"), "\n".join(come).strip("\n")


def _described(path: str, removed: str, added: str, *, whole: bool) -> str:
    if whole:
        return f"wrote {path}: {code(added, 200)}"
    if not (removed.strip() or added.strip()):
        return f"in {path}, changed a secret, or what is too long or too slight to quote"
    if removed.split() == added.split():
        return f"in {path}, changed the spacing of {code(added, 200)}"
    if removed.strip() and added.strip():
        # In long lines the change may come late.
        start = max(0, len(posixpath.commonprefix([removed, added])) - 80)
        lead = "…" * bool(start)
        return (
            f"in {path}, replaced {code(lead + removed[start:], 140)} with {code(lead + added[start:], 220)}"
        )
    return (
        f"in {path}, added {code(added, 220)}"
        if added.strip()
        else f"in {path}, removed {code(removed, 220)}"
    )


def code(text: str, length: int) -> str:
    lines = [line.strip() for line in text.replace("`", "'").splitlines() if line.strip()]
    return f"`{clip(' ⏎ '.join(lines), length)}`"
