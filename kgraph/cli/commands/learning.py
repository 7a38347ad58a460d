"""`kgraph hook` and `kgraph review`."""

import textwrap
from typing import Any

from kgraph.cli import text
from kgraph.cli.command import AS_OF, Invocation, Misuse, command, commas, option, switch


@command("hook", example='echo \'{"hook_event_name": "SessionStart", "session_id": "demo"}\' | kgraph hook')
def hook(cli: Invocation) -> int:
    """Answer one Claude Code event from standard input. `kgraph init` registers it.

    It always exits 0. `kgraph doctor` shows what went wrong.
    """
    from kgraph.hooks.entry import main

    return main(cli.chosen_store)


def _lesson(lesson: dict[str, Any]) -> str:
    facts = [
        "accepted" if lesson["accepted"] and lesson["status"] == "proven" else lesson["status"],
        f"confidence {lesson['confidence']:.2f}",
        f"helped {lesson['helpful']}",
        *[f"in vain {lesson['harmful']}"] * bool(lesson["harmful"]),
        text.counted(lesson["supports"], "support"),
        lesson["domain"],
        f"by {lesson['by']}",
        f"confirmed {lesson['confirmed_at'][:10]}",
        *(f"contradicted by {key}" for key in lesson["contradicted_by"]),
    ]
    memory = lesson["memory"]
    return f"{text.line(memory['key'], 200)}  {', '.join(facts)}\n{textwrap.indent(memory['value'], '    ')}"


def _lessons(lessons: list[dict[str, Any]]) -> str:
    return "\n\n".join(map(_lesson, lessons)) or "No lessons."


def _reflections(done: list[dict[str, Any]]) -> str:
    lines = []
    for each in done:
        learned = f"learned {', '.join(each['learned']) or 'nothing'}"
        refused = "".join(f"; refused one: {reason}" for reason in each["refused"])
        lines.append(f"{text.line(each['session'], 80)}: {each['fault'] or learned + refused}")
    return "\n".join(lines) or "No session waits for reflection."


@command(
    "review",
    option("--accept", metavar="KEY", help="vouch for this lesson, which makes it proven"),
    option("--reject", metavar="KEY", help="withdraw this lesson, and do not learn it again"),
    switch("--reflect", help="have the configured model reflect now on the sessions that wait"),
    option("--status", type=commas, help="unproven, proven, faded or rejected (default: the first two)"),
    option("--limit", "-l", type=int, help="the most lessons to list"),
    AS_OF,
    example="kgraph review\nkgraph review --accept lesson-5f1c09a2b7de\nkgraph review --status rejected",
)
def review(cli: Invocation) -> int:
    """List, accept and reject the lessons that kgraph has learned."""
    if len(chosen := cli.given("accept", "reject", "reflect")) > 1:
        raise Misuse("give only one of --accept, --reject and --reflect")
    if cli.args.reflect:
        cli.show(done := cli.call("reflect"), _reflections)
        return int(any(each["fault"] for each in done))
    if chosen:
        ((verdict, key),) = chosen.items()
        cli.show(cli.call(f"{verdict}_lesson", ref=key), _lesson)
    else:
        cli.show(cli.call("lessons", **cli.given("status", "limit")), _lessons)
    return 0
