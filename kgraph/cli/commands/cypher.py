"""The command that runs the user's own Cypher."""

from typing import Any

from kgraph.cli import text
from kgraph.cli.command import AS_OF, Invocation, command, json_object, option, or_standard_input


def _as_text(rows: list[dict[str, Any]]) -> str:
    cells = [
        [cell if isinstance(cell, str) else text.as_json(cell, None) for cell in row.values()] for row in rows
    ]
    return text.table(list(rows[0]), cells) if rows else "No rows."


@command(
    "cypher",
    option("query", help="one statement that only reads, or - to take it from standard input"),
    option("--parameters", "-p", metavar="JSON", help="the values of its $names, as a JSON object"),
    option("--timeout", metavar="DURATION", help="how long it may run (default: 10s)"),
    option("--limit", "-l", type=int, help="the most rows (default: 100000)"),
    AS_OF,
    example="kgraph cypher 'MATCH (a:Memory)-[e:Link]->(b:Memory) RETURN a.key, e.relation, b.key LIMIT 5'",
)
def cypher(cli: Invocation) -> None:
    """Run a read query of your own against the graph."""
    query = or_standard_input(cli.args.query, "query")
    parameters = json_object(cli.args.parameters, "parameters")
    cli.show(
        cli.call("cypher", query=query, parameters=parameters, **cli.given("timeout", "limit")), _as_text
    )
