"""Finding the lessons that bear on an error or a prompt."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from kgraph.learning import lessons, symptoms, topics
from kgraph.learning.lessons import Claim, Lesson
from kgraph.learning.words import covered, words
from kgraph.model import EXPERIENCE, LESSONS, Memory, has_expired
from kgraph.retrieval.search import ranked
from kgraph.store.catalog import Filter
from kgraph.store.store import Store

#: No lesson is offered below this relevance, however poor the others are.
FLOOR = 0.45
#: A failure shows that help is needed. A prompt may be about anything, so it has to come closer.
PROMPT_FLOOR = 0.49
#: What cosine similarity, the keyword index, the error's own words and the error family give to relevance.
MEANING, KEYWORDS, SYMPTOM, FAMILY = 0.8, 0.5, 0.3, 0.05
MOST = 3
_CANDIDATES = 12


class Match(NamedTuple):
    lesson: Lesson
    claim: Claim
    relevance: float


def threshold(best: float, count: int) -> float:
    """The more lessons there are, the nearer to the best one a lesson has to come."""
    return FLOOR + max(0.0, best - FLOOR) * min(0.25 + 0.003 * count, 0.75)


def _reached(store: Store, memory: Memory) -> Iterator[Memory]:
    """A lesson itself, or the lessons that a piece of experience is evidence for, directly or as what was fixed."""
    if memory.kind == "lesson":
        yield memory
        return
    edges = store.catalog.edges_of(memory.id)
    if fixes := [edge.source for edge in edges if edge.relation == "fixes" and edge.target == memory.id]:
        edges += store.catalog.edges_of(*fixes)
    ends = [e.source if e.relation == "derived-from" else e.target for e in edges if e.relation != "fixes"]
    yield from store.catalog.by_id(Memory, ends).values()


def candidates(store: Store, text: str) -> dict[str, tuple[Memory, float]]:
    from kgraph.index.table import Scope
    from kgraph.retrieval.ranking import Query

    found = ranked(store, Query(text, Scope(namespaces=(LESSONS, EXPERIENCE)), expand=False), _CANDIDATES, 0)
    memories = store.catalog.by_id(Memory, [hit.id for hit in found])
    scores: dict[str, tuple[Memory, float]] = {}
    for hit in found:
        keywords = min(1.0, sum(reason.score for reason in hit.reasons if reason.signal == "keyword") * 2)
        # Where there is no vector, the words have to speak for the meaning too.
        score = MEANING * (keywords / 2 if hit.similarity is None else hit.similarity) + KEYWORDS * keywords
        if hit.id in memories and score + SYMPTOM + FAMILY >= FLOOR:
            for lesson in _reached(store, memories[hit.id]):
                if score > scores.get(lesson.id, (lesson, 0.0))[1]:
                    scores[lesson.id] = lesson, score
    return scores


def _matches(store: Store, text: str) -> Iterator[Match]:
    now, present, family = store.now(), words(text), topics.family(text)
    for memory, score in candidates(store, symptoms.gist(text)).values():
        tally = lessons.tally_of(memory)
        if tally is None or has_expired(memory, now) or store.successor(memory.id, now):
            continue
        claim = tally.claim
        symptom = covered(symptoms.essence(symptoms.gist(claim.then)), present)
        relevance = score + SYMPTOM * symptom + FAMILY * (family == claim.family != topics.NO_FAMILY)
        if relevance < FLOOR or symptoms.about_another(text, claim.then, claim.fix):
            continue
        if symptom >= 0.5 or not topics.apart(text, claim.situation):
            lesson = lessons.standing(store.catalog, memory, tally, now)
            if lesson.status in ("unproven", "proven"):
                yield Match(lesson, claim, relevance)


def _rank(match: Match) -> float:
    return match.relevance * (1 + 0.2 * match.lesson.confidence + 0.1 * (match.lesson.status == "proven"))


def find(store: Store, texts: Collection[str], floor: float = 0) -> list[Match]:
    """The lessons worth offering for any of these texts, best first."""
    where, parameters = Filter(namespaces=(LESSONS,)).sql()
    if not (count := store.catalog.count(Memory, where, *parameters)):
        return []
    matches = sorted((match for text in texts for match in _matches(store, text)), key=lambda m: m.relevance)
    best = {match.lesson.memory.key: match for match in matches}
    standing = [match for match in best.values() if best.keys().isdisjoint(match.lesson.contradicted_by)]
    least = max(floor, threshold(max((match.relevance for match in standing), default=0), count))
    chosen = sorted((match for match in standing if match.relevance >= least), key=_rank, reverse=True)
    return chosen[:MOST]


def _with_standing(store: Store, tag: str) -> list[Match]:
    now = store.now()
    return [
        Match(lessons.standing(store.catalog, memory, tally, now), tally.claim, 0)
        for memory, tally in lessons.known(store, [tag])
        if not store.successor(memory.id, now)
    ]


def proven(store: Store) -> list[Match]:
    found = [match for match in _with_standing(store, "proven") if match.lesson.status == "proven"]
    return sorted(found, key=lambda match: -match.lesson.confidence)


def warnings(store: Store, command: str) -> list[Match]:
    """The lessons that advise against a command."""
    padded = f" {' '.join(command.replace(';', ' ; ').split())} "
    return [
        match
        for match in _with_standing(store, "warning")
        if match.lesson.status in ("unproven", "proven") and f" {match.claim.avoid} " in padded
    ][:MOST]
