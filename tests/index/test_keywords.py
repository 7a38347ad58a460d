"""The keyword index against BM25+ worked out a text at a time."""

import math

import numpy as np
import pytest

from kgraph.index import keywords as module
from kgraph.index.keywords import K1, PRESENCE, B, Keywords, average_length

WORDS = ["pool", "cach", "retri", "lock", "disk", "zebra"]


def plain_scores(texts, query, counted):
    others = [text for text, counts in zip(texts, counted, strict=True) if counts]
    average, weights = np.mean([len(text) for text in others]), {}
    for term in query:
        having = sum(term in text for text in others)
        weights[term] = math.log1p((len(others) - having + 1.5) / (max(having, 1) + 0.5))

    def gain(text, term):
        saturated = text.count(term) / (text.count(term) + K1 * (1 - B + B * len(text) / average))
        return weights[term] * (PRESENCE + (1 - PRESENCE) * (K1 + 1) * saturated)

    scores = [sum(gain(text, term) for term in query if term in text) for text in texts]
    return np.array(scores) / sum(weights.values())


@pytest.mark.parametrize("query", ["pool", "zebra", "pool disk zebra", "lock unheard", "unheard"])
@pytest.mark.parametrize("sample", [3, 50, 4_096])
def test_the_best_matches_are_those_of_scoring_every_text(query, sample, monkeypatch):
    monkeypatch.setattr(module, "_SAMPLE", sample)
    random, odds = np.random.default_rng(0), [0.5, 0.3, 0.1, 0.07, 0.027, 0.003]
    texts = [random.choice(WORDS, random.integers(1, 12), p=odds).tolist() for _ in range(600)]
    counted, lengths = random.random(600) < 0.9, np.array([len(text) for text in texts], np.float32)
    keywords = Keywords({})
    keywords._post(range(600), texts)
    matches = keywords.match(query, counted, lengths, average_length(lengths, counted))
    expected = plain_scores(texts, query.split(), counted)
    assert matches.scores == pytest.approx(expected, abs=1e-6)
    shared = [tuple(term for term in query.split() if term in text) for text in texts]
    assert matches.terms_of(np.arange(600)) == shared
    for share in (1, 0.3, 0.01):
        wanted = random.random(600) < share
        for count in (1, 10, 1_000):
            rows = matches.best(count, wanted.__getitem__)
            assert wanted[rows].all()
            assert expected[rows] == pytest.approx(np.sort(expected[wanted & (expected > 0)])[::-1][:count])
