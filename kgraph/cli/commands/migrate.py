"""`kgraph migrate`."""

from typing import Any

from kgraph.cli import text
from kgraph.cli.command import Invocation, command, option

_NEXT = {
    "neo4j": "Keep the Neo4j settings for every later command. The old journal is left as {source}, where no "
    "purge reaches it; delete it once you are satisfied.",
    "embedded": "Now unset KGRAPH_NEO4J_URI (neo4j.uri), or set `backend: kuzu`. Neo4j keeps its copy.",
}


def _as_text(moved: dict[str, Any], to: str) -> str:
    earlier = f" ({moved['resumed_after']:,} changes were there already)" if moved["resumed_after"] else ""
    rows = [(name, f"{moved[name]:,}") for name in ("changes", "memories", "edges", "embeddings")]
    rows += [(f"{name} digest", moved[name]) for name in ("chain", "contents")]
    return (
        f"Moved to {moved['target']}{earlier}. The same on both sides:\n"
        f"{text.table((), rows)}\n{_NEXT[to].format(**moved)}"
    )


@command(
    "migrate",
    option("--to", required=True, choices=tuple(_NEXT), type=str.lower, help="where the store is to be"),
    example="KGRAPH_NEO4J_URI=neo4j://localhost:7687 KGRAPH_NEO4J_PASSWORD=... kgraph migrate --to neo4j",
)
def migrate(cli: Invocation) -> None:
    """Move the store, with its history, to Neo4j or back.

    Either way, the Neo4j settings say which graph is meant. If it is interrupted, the store stays where it was,
    and running it again goes on from there. At the end it compares counts and digests.
    """
    from pathlib import Path

    import msgspec

    from kgraph import calls
    from kgraph.owner import migration

    with calls.serving(calls.Call(cli.listen)):
        moved = migration.migrate(Path(cli.folder), cli.args.to)
    cli.show(msgspec.to_builtins(moved), lambda plain: _as_text(plain, cli.args.to))
