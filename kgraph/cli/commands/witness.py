"""`kgraph witness`: keys, signatures and verification."""

import os
from collections import Counter
from typing import Any

from kgraph.cli import text
from kgraph.cli.command import Invocation, Misuse, Reference, command, option, switch
from kgraph.errors import InvalidInput


@command(
    "witness keygen",
    option(
        "--private-key",
        "--output",
        "-o",
        default="witness.key",
        metavar="FILE",
        help="where to write it (default: witness.key)",
    ),
    example="kgraph witness keygen --private-key platform-team.key",
)
def keygen(cli: Invocation) -> None:
    """Make an Ed25519 key pair: FILE, to keep secret, and FILE.pub, to hand out."""
    import msgspec

    from kgraph.trust.keys import keygen

    path = cli.args.private_key
    advice = f"Keep {path} secret and out of git. To trust it: kgraph witness trust {path}.pub"
    cli.show(
        msgspec.to_builtins(keygen(path)), lambda witness: f"Made the witness {witness['id']}.\n{advice}"
    )


@command(
    "witness sign",
    option("--private-key", required=True, metavar="FILE", help="the key from `kgraph witness keygen`"),
    option("--manifest", metavar="FILE", help="an export file to sign (default: only the store is signed)"),
    option(
        "--only",
        action="append",
        metavar="REF",
        type=Reference,
        help="sign just this memory or edge id; can be repeated",
    ),
    example="kgraph witness sign --manifest memories.json --private-key platform-team.key",
)
def sign(cli: Invocation) -> None:
    """Sign memories and edges, in an export file and in the store."""

    def as_text(signed: dict[str, Any]) -> str:
        return f"Signed {text.memories_and_edges(signed['memories'], signed['edges'])} as {signed['witness_id']}."

    graph = cli.graph()
    cli.show(cli.plain(graph, graph.sign(cli.args.private_key, **cli.given("manifest", "only"))), as_text)


def _verdict(outcome: dict[str, Any]) -> str:
    checks = outcome["signatures"]
    lines = text.listed(f"FAULT: {fault}" for fault in outcome["faults"])
    if outcome["ok"]:
        head = ", and holds the signed head" if outcome["head_checked"] else ""
        lines.append(f"The chain of {text.counted(outcome['changes'], 'change')} is unbroken{head}.")
    earlier = [each for each in checks if each["status"] == "earlier-version"]
    lines += text.listed(f"Signed for an earlier version: {each['name']}" for each in earlier)
    counts = Counter((each["witness_id"], each["standing"], each["status"]) for each in checks)
    rows = [(*group, f"{count:,}") for group, count in sorted(counts.items())]
    return "\n".join(lines) + (
        "\n\n" + text.table(("witness", "standing", "status", "signatures"), rows) if rows else ""
    )


@command(
    "witness verify",
    option(
        "--manifest", metavar="FILE", help="check this signed export file, and the chain against its head"
    ),
    example="kgraph witness verify --manifest memories.json",
)
def verify(cli: Invocation) -> int:
    """Check the chain of changes and every signature. Exits 1 if anything is wrong."""
    graph = cli.graph()
    outcome = cli.plain(graph, graph.verify(cli.args.manifest))
    cli.show(outcome, _verdict)
    return 0 if outcome["ok"] else 1


def _listing(witnesses: list[dict[str, Any]]) -> str:
    rows = [
        (
            each["id"],
            f"revoked {text.moment(each['revoked_at'])}" if each["revoked_at"] else "trusted",
            each["name"] or "",
        )
        for each in witnesses
    ]
    return text.table(("witness", "standing", "name"), rows) if rows else "No witness is trusted yet."


@command(
    "witness trust",
    option(
        "key", nargs="?", help="a .pub file or a public key in hex; to revoke, also a witness's id or name"
    ),
    option("--name", help="what to call the witness"),
    switch("--revoke", help="withdraw trust, so that nothing it ever signed counts"),
    example="kgraph witness trust platform-team.key.pub --name platform",
)
def trust(cli: Invocation) -> None:
    """Trust or revoke a key; without one, list the keys."""
    if (key := cli.args.key) is None:
        if cli.args.revoke or cli.args.name:
            raise Misuse("say which key to trust or revoke")
        cli.show(cli.call("witnesses"), _listing)
        return
    if os.path.isfile(key):
        with open(key, encoding="utf-8-sig", errors="replace") as file:
            key = file.read(10_000)
    if "PRIVATE KEY" in key:
        raise InvalidInput("key: this is a private key. Give the .pub file beside it.")
    done = (
        cli.call("revoke", witness=key)
        if cli.args.revoke
        else cli.call("trust", public_key=key, name=cli.args.name)
    )
    cli.show(done, lambda witness: _listing([witness]))
