"""Commands that make, confirm, remove and list edges."""

from typing import Any

from kgraph.cli import text
from kgraph.cli.command import AS_OF, Invocation, Reference, command, commas, json_object, option

ENDS = (
    option("source", type=Reference, help="the memory that the edge starts at"),
    option("relation", help="caused, depends-on, supersedes, fixes or any other"),
    option("target", type=Reference, help="the memory that it ends at"),
)
CONFIDENCE = option("--confidence", type=float, help="from 0 to 1")


def _names(cli: Invocation, edges: list[dict[str, Any]]) -> dict[str, str]:
    ids = list({edge[end] for edge in edges for end in ("source", "target")})
    return dict(zip(ids, ids, strict=True)) | {
        m["id"]: text.name(m) for m in cli.call("_memories_by_id", ids=ids)
    }


def _show_edge(cli: Invocation, verb: str, edge: dict[str, Any]) -> None:
    def as_text(edge: dict[str, Any]) -> str:
        names = _names(cli, [edge])
        return f"{verb} {names[edge['source']]} ─{edge['relation']} {edge['strength']:.2f}→ {names[edge['target']]}"

    cli.show(edge, as_text)


@command(
    "link",
    *ENDS,
    CONFIDENCE,
    option("--decay", type=float, help="the rate of fading per day (default: 0.001)"),
    option("--last-reinforced", metavar="TIME", help="when it was last confirmed (default: now)"),
    option("--valid-from", metavar="TIME", help="when it began to hold"),
    option("--valid-to", metavar="TIME", help="when it ceased to hold"),
    option("--evidence", help="what shows that it is true"),
    option("--metadata", metavar="JSON", help="any other data, as a JSON object"),
    example="kgraph link pool-exhausted caused checkout-outage --confidence 0.9",
)
def link(cli: Invocation) -> None:
    """Join two memories with an edge.

    A key that does not exist becomes an entity, which storing that key later fills in.
    """
    given = cli.given("source", "relation", "target", "confidence", "decay", "last_reinforced", "evidence")
    metadata = json_object(cli.args.metadata, "metadata")
    _show_edge(
        cli, "Linked", cli.call("link", metadata=metadata, **given, **cli.given("valid_from", "valid_to"))
    )


@command("unlink", *ENDS, example="kgraph unlink pool-exhausted caused checkout-outage")
def unlink(cli: Invocation) -> None:
    """Remove an edge."""
    _show_edge(cli, "Removed", cli.call("unlink", **cli.given("source", "relation", "target")))


@command("reinforce", *ENDS, CONFIDENCE, example="kgraph reinforce pool-exhausted caused checkout-outage")
def reinforce(cli: Invocation) -> None:
    """Confirm an edge, so that it fades from now on."""
    _show_edge(
        cli, "Reinforced", cli.call("reinforce", **cli.given("source", "relation", "target", "confidence"))
    )


@command(
    "edges",
    option("memory", type=Reference, nargs="?", help="only edges into or out of this memory"),
    option("--relation", type=commas, help="only these relations"),
    option("--at", metavar="TIME", help="the time for which to give their strength (default: now)"),
    option("--limit", "-l", type=int, help="the most to list (default: all)"),
    AS_OF,
    example="kgraph edges checkout-outage",
)
def edges(cli: Invocation) -> None:
    """List edges."""

    def as_text(edges: list[dict[str, Any]]) -> str:
        names = _names(cli, edges)
        rows = [
            (
                *(names[edge["source"]], edge["relation"], names[edge["target"]], f"{edge['strength']:.2f}"),
                *(text.moment(edge["last_reinforced"]), edge["evidence"] or ""),
            )
            for edge in edges
        ]
        headers = ("source", "relation", "target", "strength", "reinforced", "evidence")
        return text.table(headers, rows) if rows else "No edges."

    cli.show(cli.call("edges", **cli.given("memory", "relation", "at", "limit")), as_text)
