"""`kgraph memory`: storing, reading and removing memories."""

import sys
from typing import Any

from kgraph.cli import text
from kgraph.cli.command import (
    AS_OF,
    NAMESPACE,
    NAMESPACES,
    Invocation,
    Reference,
    bare_or_flag,
    command,
    commas,
    json_object,
    option,
    or_standard_input,
    switch,
)

KEY = bare_or_flag("--key", "-k", help="the memory: its key, its id or namespace:key")
SESSION = option("--session", help="the session of a short-lived path (default: KGRAPH_SESSION)")


def stored(memory: dict[str, Any]) -> str:
    expiry = f", expires {text.moment(memory['expires_at'])} UTC" if memory["expires_at"] else ""
    return f"Stored {text.name(memory)} (version {memory['version']}{expiry})."


@command(
    "memory store",
    option("--key", "-k", required=True, help="any text, unique in the namespace"),
    option("--value", required=True, help="the text to remember; - reads standard input"),
    option("--namespace", "-n", help="the group that the key belongs to (default: default)"),
    option("--tags", type=commas, help="labels, separated by commas"),
    option("--kind", help="memory, pattern, decision, entity, task, observation or lesson"),
    option("--tier", help="working (kept an hour), episodic (a week) or semantic (for good)"),
    option("--ttl", metavar="DURATION", help="how long to keep it, such as 3600 or 7d"),
    option(
        "--caused-by",
        action="append",
        metavar="REF",
        type=Reference,
        help="a memory that caused this one; can be repeated",
    ),
    option("--occurred-at", metavar="TIME", help="when it happened (default: now)"),
    option("--confidence", type=float, help="from 0 to 1"),
    option("--source", help="where it came from"),
    option("--agent", help="who is writing"),
    option("--session", help="the conversation or run that it belongs to"),
    option("--metadata", metavar="JSON", help="any other data, as a JSON object"),
    option(
        "--if-version",
        type=int,
        metavar="N",
        help="store only if this is the current version; 0 if the key is new",
    ),
    example='kgraph memory store --key pool-exhausted --value "Connections ran out" --tags db --caused-by deploy-41',
)
def store(cli: Invocation) -> None:
    """Store a memory, or a new version of one."""
    given = cli.given(
        "key", "namespace", "tags", "kind", "tier", "ttl", "caused_by", "occurred_at", "confidence"
    )
    given |= cli.given("source", "agent", "session", "if_version")
    value = or_standard_input(cli.args.value, "value")
    cli.show(
        cli.call("store", value=value, metadata=json_object(cli.args.metadata, "metadata"), **given), stored
    )


def _details(memory: dict[str, Any]) -> str:
    facts = {
        "kind": memory["kind"],
        "version": memory["version"],
        "tags": ", ".join(memory["tags"]),
        "occurred": text.moment(memory["occurred_at"]),
        "updated": text.moment(memory["updated_at"]),
        "expires": memory["expires_at"] and f"{text.moment(memory['expires_at'])} ({memory['tier']})",
        "confidence": memory["confidence"] < 1 and str(memory["confidence"]),
        **{field: memory[field] for field in ("source", "agent", "session", "witness_id", "route")},
        "metadata": memory["metadata"] and text.as_json(memory["metadata"], None),
        "id": memory["id"],
    }
    parts = (text.name(memory), memory["value"], text.table((), [item for item in facts.items() if item[1]]))
    return "\n\n".join(part.rstrip() for part in parts if part)


@command(
    "memory retrieve", *KEY, NAMESPACE, SESSION, AS_OF, example="kgraph memory retrieve --key pool-exhausted"
)
def retrieve(cli: Invocation) -> None:
    """Show one memory."""
    cli.show(cli.call("get", ref=cli.either("key"), **cli.given("namespace", "session")), _details)


@command(
    "memory list",
    NAMESPACES,
    option("--kind", type=commas, help="only these kinds"),
    option("--tags", type=commas, help="only memories with all of these tags"),
    option("--tier", type=commas, help="only these tiers"),
    option("--session", help="only this session's"),
    option("--prefix", help="only keys that start with this"),
    option("--since", metavar="TIME", help="only what occurred at or after this time"),
    option("--until", metavar="TIME", help="only what occurred at or before this time"),
    option("--limit", "-l", type=int, help="the most to list (default: 50 at a terminal, otherwise all)"),
    option("--offset", type=int, help="how many to pass over first"),
    AS_OF,
    example="kgraph memory list --kind decision --since 2026-01-01",
)
def list_(cli: Invocation) -> None:
    """List memories, oldest first."""

    def as_text(memories: list[dict[str, Any]]) -> str:
        rows = [(text.name(m), m["kind"], text.moment(m["occurred_at"]), m["value"]) for m in memories]
        return text.table(("key", "kind", "occurred", "value"), rows) if rows else "No memories."

    screenful = {"limit": 50} if cli.args.format == "text" and sys.stdout.isatty() else {}
    given = cli.given(
        "namespace", "kind", "tags", "tier", "session", "prefix", "since", "until", "limit", "offset"
    )
    cli.show(cli.call("memories", **screenful | given), as_text)


@command(
    "memory delete",
    *KEY,
    NAMESPACE,
    SESSION,
    switch("--purge", help="also erase its text from the history, the indexes and the store's files"),
    switch("--yes", "-y", "--force", help="do not ask before purging"),
    example="kgraph memory delete --key leaked-token --purge",
)
def delete(cli: Invocation) -> int:
    """Delete a memory and its edges."""
    if cli.args.purge and not cli.confirm(f"Erase every version of {cli.either('key')!r} for good?"):
        return 1
    memory = cli.call("delete", ref=cli.either("key"), **cli.given("namespace", "session", "purge"))
    cli.show(memory, lambda memory: f"{'Purged' if cli.args.purge else 'Deleted'} {text.name(memory)}.")
    return 0


@command("memory history", *KEY, NAMESPACE, SESSION, example="kgraph memory history --key pool-exhausted")
def history(cli: Invocation) -> None:
    """List every version of a memory, even a deleted one."""

    def as_text(versions: list[dict[str, Any]]) -> str:
        rows = [(m["version"], text.moment(m["updated_at"]), m["agent"] or "-", m["value"]) for m in versions]
        return text.table(("version", "stored", "agent", "value"), rows)

    cli.show(cli.call("history", ref=cli.either("key"), **cli.given("namespace", "session")), as_text)


def _figures(stats: dict[str, Any]) -> str:
    rows = {
        "entries": f"{stats['entries']:,}",
        "edges": f"{stats['edges']:,}",
        "mentioned entities": f"{stats['mentioned']:,}",
        "expired": f"{stats['expired']:,}",
        "size of values": text.size(stats["bytes"]),
        "average entry": text.size(stats["average_entry_bytes"]),
        "indexes": text.size(stats["index_bytes"]),
        "on disk": text.size(stats["disk_bytes"]),
        "oldest": text.moment(stats["oldest"]),
        "newest": text.moment(stats["newest"]),
        "model": stats["model"],
        "waiting to be embedded": f"{stats['backlog']:,}",
        "back end": stats["backend"],
    }
    counts = [(name, f"{count:,}") for name, count in stats["namespaces"].items()]
    return text.table((), rows.items()) + (
        "\n\n" + text.table(("namespace", "entries"), counts) if counts else ""
    )


@command("memory stats", NAMESPACE, AS_OF, example="kgraph memory stats")
def stats(cli: Invocation) -> None:
    """Show counts, sizes and the embedding backlog."""
    cli.show(cli.call("stats", namespace=cli.args.namespace), _figures)


@command(
    "memory cleanup",
    NAMESPACE,
    switch("--dry-run", help="list what would go, and change nothing"),
    example="kgraph memory cleanup --dry-run",
)
def cleanup(cli: Invocation) -> None:
    """Remove memories that have expired."""

    def as_text(report: dict[str, Any]) -> str:
        remove, empty = ("Would remove", "Would empty") if report["dry_run"] else ("Removed", "Emptied")
        lines = [f"{remove} {name}" for name in report["removed"]]
        lines += [f"{empty} {name}, keeping its key in causal chains" for name in report["emptied"]]
        return "\n".join(map(text.line, lines)) or "Nothing has expired."

    cli.show(cli.call("cleanup", **cli.given("namespace", "dry_run")), as_text)


@command(
    "end-session",
    option("session", nargs="?", help="the session (default: KGRAPH_SESSION)"),
    example="kgraph end-session review-42",
)
def end_session(cli: Invocation) -> None:
    """Delete what a session keeps under short-lived paths such as /scratch/."""
    ended = cli.call("end_session", session=cli.args.session)
    cli.show(ended, lambda had: "The session's data is deleted." if had else "The session kept nothing.")
