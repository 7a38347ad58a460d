"""Comparing short texts by their words."""

import re
from collections.abc import Set

from kgraph.index.terms import STOP_WORDS

_WORD = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")
_NEGATION = re.compile(r"\b(?:not|no|never|without|avoid|stop|cannot|dont)\b|n['’]t\b", re.I)
_TECHNICAL = re.compile(
    r"""`[^`\n]{2,200}` | (?<!\w)'[^'\s]{2,80}' | "[^"\s]{2,80}" | (?<![\w-])--?[a-z][\w-]+
      | \b(?: [A-Za-z][^\W_]{0,60}[_./]\w++(?:[./]\w++)* | [A-Za-z]?[a-z]{1,30}(?:[A-Z][a-z0-9]{0,30})+
            | [A-Z]{3,}\d* | 0x[0-9a-f]+ | [A-Za-z]{1,10}-?\d+\w* | \d+(?:\.\d+)+ | \d{3,5} )\b""",
    re.VERBOSE,
)


def tokens(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def words(text: str) -> set[str]:
    """The words that carry meaning."""
    return tokens(text) - STOP_WORDS


def technical(text: str) -> set[str]:
    """What ties a text to one situation: code, paths, flags, error names, versions, ports."""
    return {found.strip("`'\"") for found in _TECHNICAL.findall(text)} - {"WHEN", "THEN", "BECAUSE", "FIX"}


def jaccard(one: Set[str], other: Set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 0.0


def covered(wanted: Set[str], present: Set[str]) -> float:
    """The share of `wanted` that is present; 0 if nothing is wanted."""
    return len(wanted & present) / len(wanted) if wanted else 0.0


def negated(text: str) -> bool:
    """Whether the prose of a text, leaving its code aside, says not to do something."""
    return len(_NEGATION.findall(re.sub("`[^`]*`", "", text))) % 2 == 1


def clip(text: str, length: int) -> str:
    """On one line, and no longer than this."""
    flat = " ".join(text.split())
    return flat if len(flat) <= length else flat[: length - 1] + "…"


def code(text: str, length: int) -> str:
    """As one short line in backticks."""
    lines = [line.strip() for line in text.replace("`", "'").splitlines() if line.strip()]
    return f"`{clip(' ⏎ '.join(lines), length)}`"
