"""Finding the lessons that bear on an error or a prompt."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from kgraph.index.indexes import Indexes
from kgraph.index.search_filter import SearchFilter
from kgraph.index.terms import Analyzer
from kgraph.learning import lessons, symptoms, topics
from kgraph.learning.lessons import Claim, Lesson
from kgraph.learning.words import covered, words
from kgraph.model import EXPERIENCE, LESSONS, Memory, has_expired
from kgraph.retrieval.search import ranked
from kgraph.retrieval.vocabulary import subject
from kgraph.store.catalog_filters import Filter
from kgraph.store.store import Store

#: No lesson is offered below this relevance, however poor the others are.
FLOOR = 0.45
#: A failure shows that help is needed. A prompt may be about anything, so it has to come closer.
PROMPT_FLOOR = 0.49
#: A prompt with less of a subject than this has to come closer still.
_PARTICULAR, _VAGUE_FLOOR = 1.5, 0.62
#: What two errors' similarity must come to, with these shares of the words that they have in common and of relevance.
_BORNE_OUT, _IN_COMMON, _RELEVANCE = 0.835, 0.4, 0.3
#: For a formulaic error, a word that most programs have is enough in common only if the errors are so alike.
_ONE_WORD, _ALIKE = 0.75, 0.54
#: A program tells of one trouble in one way, so two of its messages have to be so alike.
_SAME_MESSAGE = 0.62
#: What similarity, the keyword index, the error's own words and the error family give to relevance.
MEANING, KEYWORDS, SYMPTOM, FAMILY = 0.8, 0.5, 0.3, 0.05
MOST = 3
_CANDIDATES = 12


class Match(NamedTuple):
    lesson: Lesson
    claim: Claim
    relevance: float = 0
    #: The error by which it was found: its own, or another that it has helped with.
    wording: str = ""
    #: Whether that error has the form of the one in hand, but names something else.
    misfit: bool = False


class _Candidate(NamedTuple):
    lesson: Memory
    score: float
    wording: str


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


def _candidates(indexes: Indexes, text: str) -> Iterable[_Candidate]:
    from kgraph.retrieval.ranking import Query

    query = Query(text, SearchFilter(namespaces=(LESSONS, EXPERIENCE)), expand=False)
    found = ranked(indexes, query, _CANDIDATES, 0)
    memories = indexes.store.catalog.by_id(Memory, [hit.id for hit in found])
    best: dict[str, _Candidate] = {}
    for hit in found:
        keywords = min(1.0, sum(reason.score for reason in hit.reasons if reason.signal == "keyword") * 2)
        # Where there is no vector, the words have to speak for the meaning too.
        score = MEANING * (keywords / 2 if hit.similarity is None else hit.similarity) + KEYWORDS * keywords
        if hit.id in memories and score + SYMPTOM + FAMILY >= FLOOR:
            for lesson in _reached(indexes.store, memories[hit.id]):
                if lesson.id not in best or score > best[lesson.id].score:
                    wording = str(memories[hit.id].metadata.get("error", ""))
                    best[lesson.id] = _Candidate(lesson, score, wording)
    return best.values()


def _matches(indexes: Indexes, text: str) -> Iterator[Match]:
    store = indexes.store
    now, present, family = store.now(), words(text), topics.family(text)
    for memory, score, wording in _candidates(indexes, symptoms.gist(text)):
        tally = lessons.tally_of(memory)
        if tally is None or has_expired(memory, now) or store.successor(memory.id, now):
            continue
        claim = tally.claim
        symptom = covered(symptoms.essence(symptoms.gist(claim.then)), present)
        relevance = score + SYMPTOM * symptom
        if family == claim.family != topics.NO_FAMILY:
            relevance += FAMILY
        # A lesson from another domain has to share half of its error's words.
        if relevance >= FLOOR and (symptom >= 0.5 or not topics.apart(text, claim.situation)):
            lesson = lessons.standing(store.catalog, store.show(memory), tally, now)
            if lesson.status in ("unproven", "proven"):
                misfit = symptoms.about_another(text, claim.then, claim.fix)
                yield Match(lesson, claim, relevance, wording or claim.then, misfit)


def _rank(match: Match) -> float:
    bonus = 0.1 if match.lesson.status == "proven" else 0
    if match.lesson.memory.stale:
        bonus -= 0.1
    return match.relevance * (1 + 0.2 * match.lesson.confidence + bonus)


def _find(indexes: Indexes, texts: Collection[str], floor: float) -> list[Match]:
    if not (count := indexes.store.catalog.count(Filter(namespaces=(LESSONS,)))):
        return []
    matches = [match for text in texts for match in _matches(indexes, text)]
    matches.sort(key=lambda match: match.relevance)
    best = {match.lesson.memory.key: match for match in matches if not match.misfit}
    standing = [match for match in best.values() if best.keys().isdisjoint(match.lesson.contradicted_by)]
    # A misfit still shows what kind of error this is, so lessons far behind it are about something else.
    rivals = [*standing, *(match for match in matches if match.misfit)]
    least = max(floor, threshold(max((match.relevance for match in rivals), default=0), count))
    chosen = sorted((match for match in standing if match.relevance >= least), key=_rank, reverse=True)
    return chosen[:MOST]


def for_prompt(indexes: Indexes, texts: Collection[str]) -> list[Match]:
    """The lessons worth offering for any of these parts of a prompt, best first. A routine prompt gets none."""
    analyzer = Analyzer()
    particular = max(sum(subject(analyzer, text).values()) for text in texts)
    if not particular:
        return []
    return _find(indexes, texts, PROMPT_FLOOR if particular >= _PARTICULAR else _VAGUE_FLOOR)


def for_error(indexes: Indexes, error: str) -> list[Match]:
    """The lessons worth offering for an error, best first."""
    return [match for match in _find(indexes, [error], FLOOR) if _borne_out(indexes, error, match)]


def _borne_out(indexes: Indexes, error: str, match: Match) -> bool:
    """A match may rest on words that any two errors have, so they are compared whole and by their other words."""
    if symptoms.same(error, match.wording):
        return True
    source = symptoms.source(error)
    if source and source == symptoms.source(match.wording) and not symptoms.names_fix(error, match.claim.fix):
        # Two errors of one program look alike whatever their causes, so only their messages count.
        similarity = indexes.similarity(symptoms.message(error), symptoms.message(match.wording))
        if similarity is not None:
            return similarity >= _SAME_MESSAGE
    shared = symptoms.in_common(error, match.wording, match.claim.fix)
    similarity = indexes.similarity(error, match.wording)
    if similarity is None:
        return shared >= 1
    if symptoms.is_formulaic(error) and shared < 1 and (shared < _ONE_WORD or similarity < _ALIKE):
        return False
    return similarity + _IN_COMMON * min(shared, 1.5) + _RELEVANCE * min(match.relevance, 0.8) >= _BORNE_OUT


def _with_standing(store: Store, tag: str) -> list[Match]:
    now = store.now()
    return [
        Match(lessons.standing(store.catalog, store.show(memory), tally, now), tally.claim)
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
