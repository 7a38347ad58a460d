"""Pairs of memories in which the later may have put the earlier out of date, though no edge says so.

Similarity alone cannot tell "We moved staging to Postgres" from "Staging is seeded on Mondays". So the two must
share a word for their subject, and the later must either speak of a change or say nearly the same thing.
This is a guess: it is shown as one, and never stored.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from kgraph import calls
from kgraph.clock import micros
from kgraph.index.indexes import Indexes
from kgraph.index.search_filter import SearchFilter
from kgraph.index.terms import STOP_WORDS
from kgraph.model import EXPERIENCE, FEEDBACK, LESSONS, Memory, holds
from kgraph.retrieval.deduplication import full_name
from kgraph.retrieval.quoting import quote

#: The similarity that a pair needs, from the strongest other evidence to the weakest. Tuned on benchmarks/updates.py.
_LOWEST, _LOW, _HIGH, _HIGHEST = 0.24, 0.33, 0.45, 0.62
#: A memory says what it is about within so many characters, and a short one within so many telling words.
_OPENING, _OPENING_TERMS = 300, 3
#: A word that more memories than this have, and more than one in ten, names no subject.
_COMMON = 12
_CANDIDATES, _NAMED = 40, 3
#: A write does not wait for the indexes to be opened in a store of more changes than this.
_SMALL_STORE = 10_000
_CHANGE = re.compile(
    r"\b(no longer|any ?more|instead|from now on|going forward|henceforth"
    r"|(mov|migrat|relocat|replac|renam|upgrad|downgrad|rais|reduc|increas|decreas|retir|remov|deprecat|disabl"
    r"|doubl|halv|reschedul|postpon|supersed)(e|es|ed|ing)"
    r"|(switch|convert|revert|lower|shorten|bump|abandon|adopt|decommission)(ed|ing)?|drop(ped)?|swapped|ported"
    r"|cancell?ed|rewr(ote|itten|iting)|(took|taken|takes|handed) over|(shut|turned) (down|off)|rolled back)\b",
    re.IGNORECASE,
)
#: These tell of a change in a short statement, and turn up by chance in anything longer.
_HINT = re.compile(
    r"\b(now|again|migration|as of|since|these days|nowadays|new|changed|updated|extended|started|stopped|ended|joined"
    r"|transferred|cut|left|quit|became|(went|gone) (up|down|back))\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_SPEAKER = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)?: ")
#: These tell a speaker's name from a label such as "Decision: ", where no session does.
_TALK = re.compile(r"[!?](?!\S)|\b(?:I|[Mm]y|me|[Yy]our?)\b")
_FIGURE = re.compile(r"\b\d[\d.:]*\b")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w.+#-]*")
_COMMIT = re.compile("[0-9a-f]{40,64}")


class _Neighbour(NamedTuple):
    memory: Memory
    similarity: float
    #: The terms that both memories open with, and few others have.
    rare: set[str]


def later_than(indexes: Indexes, earlier: Memory, task: str, scope: SearchFilter) -> list[Memory]:
    """The memories in force that may update this one as far as the task goes, most similar first."""
    if not _can_date(earlier):
        return []
    subject = _terms(indexes, task, len(task)) + _names(indexes, earlier)
    return [
        later
        for later, similarity, rare in _neighbours(indexes, earlier, scope, _LOWEST, later=True)
        if similarity >= _bar(indexes, earlier, later, rare.intersection(subject), _tells_change(later))
    ]


def note_replaceable(indexes: Indexes, written: Memory) -> None:
    """Tell a writer which earlier memories the new one may replace. It uses only the vectors that exist."""
    if not indexes.model_tried:  # The writer gave its own vector, and must not wait for the model now.
        return
    if not _can_date(written) or (indexes.store.acknowledged > _SMALL_STORE and not indexes.loaded):
        return
    changed = _tells_change(written)
    if not changed and not _is_statement(written):
        return

    # `least` is the lowest that `_bar` can be for this text, so that most writes read no other memory.
    scope, least, found = SearchFilter(knowledge=True), _LOW, []
    if not changed:
        scope = scope._replace(namespaces=(written.namespace,))
        least = _HIGH if _FIGURE.search(written.value) else _HIGHEST
    for earlier, similarity, rare in _neighbours(indexes, written, scope, least, later=False):
        subject = _terms(indexes, earlier.value)[:_OPENING_TERMS] + _names(indexes, earlier)
        bar = _bar(indexes, earlier, written, rare.intersection(subject), changed)
        if _can_date(earlier) and similarity >= bar:
            found.append(earlier)
    if found:
        names = [f"{_ref(m)} ({m.occurred_at.date()}: {quote(m.value, 80)})" for m in found[:_NAMED]]
        if len(found) > _NAMED:
            names.append(f"and {len(found) - _NAMED:,} more")
        advice = f"If so, link {_ref(written)} supersedes {_ref(found[0])}."
        calls.notice("may-replace", f"This may replace {', '.join(names)}. {advice}", count=len(found))


def _ref(memory: Memory) -> str:
    return quote(full_name(memory), 120)


def _is_claim(memory: Memory) -> bool:
    """Whether it says something that is in force, and is no record of kgraph's own."""
    own = memory.namespace in (LESSONS, EXPERIENCE, FEEDBACK)
    return bool(memory.value) and not (own or memory.status or memory.superseded_by)


def _can_date(memory: Memory) -> bool:
    """A commit tells what happened, which stays true."""
    return _is_claim(memory) and not _COMMIT.fullmatch(memory.key)


def _terms(indexes: Indexes, text: str, characters: int = _OPENING) -> list[str]:
    view = indexes.view()
    with view.lock:
        return [term for term in view.keywords.analyzer.terms(text[:characters]) if term not in STOP_WORDS]


def _names(indexes: Indexes, memory: Memory) -> list[str]:
    return _terms(indexes, " ".join(_NAME.findall(memory.value[:_OPENING])))


def _is_event(memory: Memory) -> bool:
    """Whether it is a commit or a turn of a conversation. These speak of changes all the time."""
    spoken = _SPEAKER.match(memory.value) and (memory.session or _TALK.search(memory.value[:_OPENING]))
    return bool(spoken or _COMMIT.fullmatch(memory.key))


def _is_statement(memory: Memory) -> bool:
    return len(memory.value) <= _OPENING and not _is_event(memory)


def _tells_change(memory: Memory) -> bool:
    opening = memory.value[:_OPENING]
    return bool(_CHANGE.search(opening) or (_is_statement(memory) and _HINT.search(opening)))


def _bar(indexes: Indexes, earlier: Memory, later: Memory, subject: set[str], changed: bool) -> float:
    """How similar the two must be, given the words for their subject that they share, and `_tells_change(later)`."""
    if not _is_statement(later):
        changes = filter(_CHANGE.search, _SENTENCE_END.split(later.value[:_OPENING]))
        if all(subject.isdisjoint(_terms(indexes, sentence)) for sentence in changes):
            return math.inf
        return _HIGH if _is_statement(earlier) and not _is_event(later) else _HIGHEST
    if not _is_statement(earlier):
        return _LOW if changed and subject else math.inf
    if changed:
        return _LOWEST if subject else _HIGH
    if earlier.namespace != later.namespace:
        return math.inf
    before, after = set(_FIGURE.findall(earlier.value)), set(_FIGURE.findall(later.value))
    if subject and before - after and after - before:
        return _HIGH
    # Notes on one topic are this similar too. A restatement also keeps most of the words.
    words = set(_terms(indexes, earlier.value))
    return _HIGHEST if 2 * len(words.intersection(_terms(indexes, later.value))) >= len(words) else math.inf


def _neighbours(
    indexes: Indexes, memory: Memory, scope: SearchFilter, least: float, *, later: bool
) -> list[_Neighbour]:
    """The later or the earlier memories that share a word with this one, most similar first.

    Where there is no vector, the share of this one's words that the other has stands in for their similarity.
    """
    import numpy as np

    store = indexes.store
    now = store.now()
    vector, view = indexes.vectors([memory.id]).get(memory.id), indexes.view()
    with view.lock:
        matches, occurred = view.match(memory.value[:_OPENING], now), view.table.columns["occurred"]
        allowed, moment = view.within(scope, now), micros(memory.occurred_at)
        rows = matches.best(_CANDIDATES, lambda rows: allowed[rows] & ((occurred[rows] > moment) == later))
        similarity = view.similarity(vector, rows, view.calibration.memories)
        similarity = np.where(np.isnan(similarity), matches.coverage(matches.bits(rows)), similarity)
        close = {
            other: each
            for other, each in zip(view.table.ids(rows), similarity.tolist(), strict=True)
            if each >= least and other != memory.id
        }
        if not close:
            return []
        common = max(_COMMON, len(view.table.rows) // 10)
        rare = {term for term in matches.terms if view.keywords.frequency(term) <= common}
    # Where an edge says how the two are related, there is nothing to guess.
    edges = [e for e in store.catalog.edges_of(memory.id) if store.relations.cause(e.relation)]
    linked = {end for edge in edges if holds(edge, now) for end in (edge.source, edge.target)}
    # "Upgrade Jetty" and "Upgrade Tomcat" have no subject in common.
    rare &= set(_terms(indexes, _CHANGE.sub(" ", memory.value[:_OPENING])))
    found = []
    for other in map(store.show, store.catalog.by_id(Memory, close.keys() - linked).values()):
        shared = set(matches.terms).intersection(_terms(indexes, other.value))
        if shared and _is_claim(other) and other.digest != memory.digest:
            found.append(_Neighbour(other, close[other.id], shared & rare))
    return sorted(found, key=lambda each: (-each.similarity, each.memory.id))
