"""Commands that run GraphQL, serve it, and print its tokens."""

import sys

from kgraph.cli.command import Invocation, command, commas, json_object, option, or_standard_input, switch
from kgraph.cli.text import as_json

DEFAULT_PORT = 8642


@command(
    "graphql",
    option("query", help="a query or a mutation; - reads it from standard input"),
    option("--variables", metavar="JSON", help="the values of its variables, as a JSON object"),
    option("--operation", metavar="NAME", help="which operation to run, if the document has several"),
    example="kgraph graphql '{ why(ref: \"checkout-outage\") { score nodes { key } } }'",
)
def graphql(cli: Invocation) -> int:
    """Run a GraphQL query or mutation, and print the response.

    The exit code is 1 if the response has errors.
    """
    from kgraph.api.execution import execute

    variables = json_object(cli.args.variables, "variables")
    query = or_standard_input(cli.args.query, "query")
    response = execute(cli.graph(), query, variables, cli.args.operation)
    cli.show(response, as_json)
    for error in response.get("errors", ()) if cli.args.format == "text" else ():
        cli.notices.append({"text": f"kgraph: {error['message']}", "warning": False})
    return int("errors" in response)


@command(
    "serve",
    option(
        "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1, this machine only)"
    ),
    option(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help=f"the port; 0 takes a free one (default: {DEFAULT_PORT})",
    ),
    option(
        "--allow-origin",
        metavar="ORIGIN",
        type=commas,
        action="extend",
        help="let in the pages of your own application; may be given several times",
    ),
    example="kgraph serve --port 8642 --allow-origin http://localhost:3000",
)
def serve(cli: Invocation) -> None:
    """Serve GraphQL, MCP and the browser pages over HTTP, until interrupted.

    Every route but /health needs the token that `kgraph token` prints. The links printed here carry it.
    """
    from kgraph.api import gate, server

    def announce(url: str, token: str) -> None:
        addresses = {"url": url, "link": f"{url}/#token={token}", "graphiql": f"{url}/graphql#token={token}"}
        text = "Open      {link}\nGraphiQL  {graphiql}\nGraphQL   {url}/graphql\nMCP       {url}/mcp"
        cli.show(addresses | {"token": token}, lambda shown: text.format(**shown))
        sys.stdout.flush()
        if not gate.is_loopback(cli.args.host):
            print(
                "warning: other machines can connect, and HTTP is not encrypted. Put TLS in front.",
                file=sys.stderr,
            )

    server.serve(cli.folder, cli.args.host, cli.args.port, cli.args.allow_origin or (), announce)


@command(
    "token",
    switch("--read-only", help="a token that can query and subscribe, but not write"),
    example='curl -H "Authorization: Bearer $(kgraph token --read-only)" http://127.0.0.1:8642/graphql \\\n'
    '  --json \'{"query": "{ stats { entries } }"}\'',
)
def token(cli: Invocation) -> None:
    """Print the lasting bearer token for `kgraph serve`.

    To revoke both tokens, delete the file api.secret in the store.
    """
    from pathlib import Path

    from kgraph.api import tokens

    read_only = bool(cli.args.read_only)
    made = tokens.token(Path(cli.folder), read_only=read_only)
    cli.show({"token": made, "read_only": read_only}, lambda shown: shown["token"])
