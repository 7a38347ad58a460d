"""Whether a memory bears on a text at all, as opposed to being the least bad of those stored."""

import math
from pathlib import Path

import numpy as np

from kgraph.index.columns import Floats, Mask, Rows
from kgraph.index.keywords import Matches
from kgraph.index.terms import STOP_WORDS
from kgraph.index.view import SearchView
from kgraph.memories.entities import names_in
from kgraph.retrieval.vocabulary import particularity, subject

#: The evidence needed in a small store: by a prompt, which may be about anything, and by a question to the store.
BARS = {"prompt": 0.39, "question": 0.33}
#: The more memories there are, the closer the nearest comes by chance.
_RISE, _SMALL_STORE, _MOST_RISE = 0.03, 20, 0.18
#: What the words add to the similarity, at most.
_WORDS = 0.4
#: A prompt of fewer terms, such as "continue", matches some memory's words in full without meaning it.
_TELLING_TERMS = 3
#: A name that more memories than this share, and more than one in fifty, points to none of them.
_COMMON_NAME = 25
#: Without a vector: the score that a memory needs, on those of the text's words that any memory has.
_WORDS_ALONE = {"prompt": 0.55, "question": 0.35}
#: The share of a prompt's telling terms that a memory without a vector needs.
_SHARED = 0.4
#: A text of more terms than this is a document, which has most routine words somewhere. Of its many pieces one comes
#: close by chance, so its similarity counts less as it gets longer.
_DOCUMENT, _PER_LENGTH = 250, 0.04
#: Whatever its meaning, a document may share so much particularity with a prompt, and so much of its subject.
_DOCUMENT_SHARES, _DOCUMENT_COVERS = 2.0, 0.75


def _by_words(
    view: SearchView, text: str, asked_as: str, matches: Matches, rows: Rows, embedded: bool
) -> Mask:
    """Whether each row has a good part of the terms that could be matched.

    A prompt needs two terms or three. One is enough for a question, unless both texts are in a language that the model
    cannot read and the question has several: between languages a shared word is a name, but within one it is chance.
    """
    analyzer = view.keywords.analyzer
    telling = set(filter(analyzer.is_telling, analyzer.query(text)))
    having = np.array([len(telling.intersection(terms)) for terms in matches.terms_of(rows)])
    if asked_as == "prompt":
        enough = having >= max(2, min(_TELLING_TERMS, _SHARED * len(telling)))
    elif len(telling) < _TELLING_TERMS or embedded:
        enough = having >= 1
    else:
        enough = having >= np.where(view.readable(rows), 1, 2)
    possible = matches.shares[[term in telling for term in matches.terms]].sum()
    return np.asarray(enough & (matches.scores[rows] >= _WORDS_ALONE[asked_as] * possible))


def _documents(
    view: SearchView, text: str, matches: Matches, rows: Rows, meaning: Floats, bar: float
) -> Mask:
    """Whether each document bears on a prompt, by its meaning and the words of the prompt's subject."""
    weights = subject(view.keywords.analyzer, text)
    shared = np.array([sum(weights.get(term, 0) for term in terms) for terms in matches.terms_of(rows)])
    covered = shared / max(_TELLING_TERMS, sum(weights.values()))
    words = np.minimum(matches.scores[rows], covered)
    evidence = meaning + _WORDS * words - _PER_LENGTH * np.log(view.table.columns["length"][rows] / _DOCUMENT)
    by_words = shared >= max(_DOCUMENT_SHARES, _DOCUMENT_COVERS * sum(weights.values()))
    return np.asarray(by_words | (evidence >= bar))


def relevant(
    view: SearchView, text: str, asked_as: str, matches: Matches, rows: Rows, meaning: Floats, embedded: bool
) -> Mask:
    """`meaning` is each row's similarity to the text, or NaN; `embedded` says whether the text has a vector.

    Naming the same file or identifier is enough. Nothing else makes a prompt lead through a file or a symbol.
    """
    columns, size = view.table.columns, len(view.table.rows)
    if asked_as == "prompt":  # History is judged apart, and must not make it harder for a note to be heard.
        size -= int(np.count_nonzero(columns["history"] & columns["alive"]))
    bar = BARS[asked_as] + min(_MOST_RISE, _RISE * math.log(max(1, size / _SMALL_STORE)))
    telling = len(view.keywords.analyzer.query(text).keys() - STOP_WORDS)
    if not telling and asked_as == "prompt":
        return np.zeros(len(rows), bool)
    # Repeating one of the text's words does not make up for lacking another.
    bits = matches.bits(rows)
    words = np.minimum(matches.scores[rows], matches.coverage(bits))
    words *= min(1, telling / (_TELLING_TERMS if asked_as == "prompt" else 1))
    found: Mask = meaning + _WORDS * words >= bar
    unknown = np.isnan(meaning)
    if unknown.any():
        found[unknown] = _by_words(view, text, asked_as, matches, rows[unknown], embedded)
    reserved = np.zeros(len(rows), bool)
    if asked_as == "prompt":
        documents = columns["length"][rows] > _DOCUMENT
        reserved = documents | columns["history"][rows] | columns["mention"][rows]
        found[reserved] = False
        found[documents] = _documents(view, text, matches, rows[documents], meaning[documents], bar)
    for name in names_in(text):
        term = view.keywords.analyzer.exact(name)
        if term in matches.terms and view.keywords.frequency(term) <= max(_COMMON_NAME, size // 50):
            having = bits & np.uint64(1 << matches.terms.index(term)) != 0
            if not any(map(particularity, view.keywords.analyzer[Path(name).stem])):  # Such as README.md.
                having &= ~reserved
            found |= having
    return found
