"""Bringing what was learned under format 1, which kept more of what it saw, in line with today's rules."""

import re

import msgspec
from msgspec.structs import replace

from kgraph.learning import checks, lesson_store, lessons, literals, symptoms
from kgraph.learning.lessons import Claim
from kgraph.learning.sessions import SHOWN, TOOL
from kgraph.learning.words import tokens
from kgraph.memories import erasure, fields, writing
from kgraph.model import EXPERIENCE, LESSONS, Memory
from kgraph.redaction import redact
from kgraph.store.catalog_filters import Filter
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction, write

_QUOTE = re.compile(r"`([^`]*)(`?)")


def scrub(store: Store) -> int:
    """Withhold the values in stored lessons and experience, erase their old text, and drop the raw events.

    Returns how many memories were rewritten. Lessons that weaken a check become rejected. A kill may make it run twice.
    """
    lesson_store.relabel(store)
    captured = [
        each for each in store.usage.events([TOOL, SHOWN]) if each.kind == TOOL or "occasion" in each.data
    ]
    store.usage.forget(captured, scrub=True)

    def work(tx: Transaction) -> int:
        rewritten = []
        for old in store.catalog.matching(Filter(namespaces=(LESSONS, EXPERIENCE))):
            value, metadata = _scrubbed(old)
            if (value, metadata) != (old.value, old.metadata):
                _, new = writing.compose(
                    tx,
                    old.key,
                    value,
                    namespace=old.namespace,
                    metadata=metadata,
                    occurred_at=old.occurred_at,
                )
                writing.save(tx, old, new)
                rewritten.append(old.id)
        if rewritten:
            erasure.erase_history(tx, rewritten)
        return len(rewritten)

    return write(store, work, int)


def scrubbed(memory: Memory) -> Memory:
    """A memory of an export, as `scrub` would leave it."""
    if memory.namespace not in (LESSONS, EXPERIENCE):
        return memory
    value, metadata = _scrubbed(memory)
    if (value, metadata) == (memory.value, memory.metadata):
        return memory
    return replace(memory, value=value, metadata=metadata, digest=fields.digest(value), witness_id=None)


def _scrubbed(memory: Memory) -> tuple[str, dict[str, object]]:
    if tally := lessons.tally_of(memory):
        if tally.claim.screened or (claim := _claim(tally.claim)) == tally.claim:
            return memory.value, memory.metadata
        if lessons.is_rejected(tally):  # What showed that may be among the values.
            tally = replace(tally, verdict="rejected")
        reworded = memory.value != tally.claim.text
        metadata = memory.metadata | msgspec.to_builtins(replace(tally, claim=claim))
        return memory.value if reworded else claim.text, metadata
    if memory.source != lesson_store.SOURCE:
        return memory.value, memory.metadata
    if "error" not in memory.metadata:
        return _steps(memory.value), memory.metadata
    error, command = _error(memory.metadata["error"]), _command(memory.metadata["command"])
    return symptoms.gist(error), memory.metadata | {"command": command, "error": error}


def _claim(claim: Claim) -> Claim:
    fix = _steps(claim.fix)
    withheld = tokens(claim.fix) - tokens(fix)
    remedy = claim.remedy
    if withheld:  # A term may also come from a part of the change that was too long to quote.
        remedy = [term for term in remedy if term.lstrip("-") in tokens(fix)]
    return replace(
        claim,
        when=_steps(claim.when),
        then=_error(claim.then),
        because=_steps(claim.because),
        fix=fix,
        remedy=remedy,
        command=_command(claim.command),
        avoid=_command(claim.avoid),
    )


def _command(text: str) -> str:
    return redact(literals.of_command(text))


def _error(text: str) -> str:
    return " | ".join(map(literals.of_error, text.split(" | ")))


def _steps(text: str) -> str:
    """Each quotation in backticks is a part of the file that its step names, or else a command."""
    files = [(step.span(), step["file"] or step["path"]) for step in checks.STEP.finditer(text)]

    def withheld(quote: re.Match[str]) -> str:
        path = next((path for (start, end), path in files if path and start <= quote.start() < end), None)
        content = quote[1].replace(" ⏎ ", "\n")
        kept = "\n".join(literals.of_file(path, content)) if path else literals.of_command(content)
        return "`" + redact(kept).replace("\n", " ⏎ ") + quote[2]

    return _QUOTE.sub(withheld, text)
