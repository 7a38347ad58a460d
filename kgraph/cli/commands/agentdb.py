"""`kgraph agentdb`: Ruflo's spellings, each of which runs the command that kgraph has for the same thing."""

from argparse import ArgumentParser, Namespace

from kgraph.cli.command import COMMANDS, Command, Invocation, Option, Reference, command, option
from kgraph.cli.commands import lifecycle

QUERY = option("--query", required=True, help="plain text")
TOP_K = option(
    "--top-k", dest="limit", type=int, default=5, metavar="N", help="the most to show (default: 5)"
)


def _defaults(target: Command) -> dict[str, object]:
    parser = ArgumentParser(add_help=False)
    actions = [parser.add_argument(*flags, **settings) for flags, settings in target.options]
    return {action.dest: action.default for action in actions}


def _spelling(name: str, target: str, example: str, *options: Option) -> None:
    def run(cli: Invocation) -> int | None:
        cli.args = Namespace(**_defaults(COMMANDS[target]) | vars(cli.args))
        return COMMANDS[target].run(cli)

    run.__doc__ = f"The same as `kgraph {target}`."
    command(f"agentdb {name}", *options, example=f"kgraph agentdb {name} {example}")(run)


_spelling(
    "causal-edge",
    "link",
    "--source-id deploy-41 --target-id outage --relation caused --weight 0.9",
    option(
        "--source-id", dest="source", type=Reference, required=True, help="the memory that the edge starts at"
    ),
    option("--target-id", dest="target", type=Reference, required=True, help="the memory that it ends at"),
    option("--relation", default="caused", help="the relation (default: caused)"),
    option("--weight", dest="confidence", type=float, help="the confidence, from 0 to 1"),
)
_spelling(
    "causal-path",
    "path",
    "--from deploy-41 --to outage",
    option("--from", dest="source", type=Reference, required=True, help="where the path starts"),
    option("--to", dest="target", type=Reference, required=True, help="where it ends"),
    option("--algorithm", help="any of `kgraph path`'s (default: least-decayed)"),
)
_spelling(
    "pattern-store",
    "pattern store",
    '--pattern "Retry with backoff" --type retry',
    option("--pattern", required=True, help="the text"),
    lifecycle.TYPE,
    lifecycle.CONFIDENCE,
)
_spelling(
    "pattern-search", "pattern search", "--query retries --top-k 3", QUERY, lifecycle.MIN_CONFIDENCE, TOP_K
)
_spelling(
    "hierarchical-store",
    "memory store",
    '--key plan --value "Migrate on Friday" --tier episodic',
    option("--key", required=True, help="the key"),
    option("--value", required=True, help="the text"),
    option("--tier", default="working", help="working (the default), episodic or semantic"),
)
_spelling(
    "hierarchical-recall",
    "memory search",
    "--query migration --tier episodic",
    QUERY,
    option("--tier", help="only this tier (default: all)"),
    TOP_K,
)
_spelling(
    "feedback", "feedback", "--task-id task-7 --agent coder --success true --quality 0.9", *lifecycle.FEEDBACK
)
