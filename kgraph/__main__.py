"""The `kgraph` command."""

import sys


def main() -> int:
    words = sys.argv[1:]
    # A hook skips the argument parser: it has no time for one, and its exit code 2 would discard the user's prompt.
    if words[:1] == ["hook"] and not {"-h", "--help"} & set(words):
        from kgraph.hooks.entry import main as hook

        return hook(None)
    from kgraph.cli.main import run

    return run(words)


if __name__ == "__main__":
    sys.exit(main())
