"""Thresholds mean the same under every model, and a vector is no evidence for text that its model cannot read."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from benchmarks.corpora import languages, notes
from kgraph import config
from kgraph.index import calibration
from kgraph.index.embedder import BUILT_IN, DEFAULT_MODEL, INT8_MODEL, Model
from kgraph.index.pieces import pieces
from kgraph.learning import lesson_search
from kgraph.model import Memory
from kgraph.store.changes import Embedding, stamp
from tests.index.models import E5, MULTILINGUAL, exported
from tests.learning.agents import teach
from tests.support import runtime_of

LANGUAGES = languages()


def model(name=DEFAULT_MODEL):
    settings = config.load(None, os.environ)
    return Model(name if name in BUILT_IN else exported(name, settings), settings, 384, lambda _: None)


class Crowded:
    """A program's own embedder, which gives unrelated texts 0.8."""

    name, width = "test/crowded", 385

    def embed(self, texts):
        return np.pad(model().embed(texts), ((0, 0), (0, 1)), constant_values=2) / 5**0.5


def holding(corpus, embedder):
    graph = kgraph.open(":memory:", embedder=embedder)
    for memory in corpus.memories:
        graph.store(**memory)
    return graph


def drawn(graph, prompt):
    return {item.memory.key for item in graph.context_details(prompt).items}


def test_the_scale_is_the_default_models():
    assert calibration.landmarks(*model().probed(calibration.TEXTS)) == pytest.approx(
        calibration.DEFAULT_LANDMARKS, abs=0.01
    )
    with kgraph.open(":memory:") as graph:
        graph.store("1", "Owls hunt at night")
        memory, query = model().embed(["Owls hunt at night", "nocturnal birds"])
        assert graph.search("nocturnal birds")[0].similarity == pytest.approx(memory @ query, abs=0.002)


def test_the_8_bit_weights_have_the_same_scale():
    marks = calibration.landmarks(*model(INT8_MODEL).probed(calibration.TEXTS))
    assert marks == pytest.approx(calibration.DEFAULT_LANDMARKS, abs=0.01)


@given(st.tuples(*[st.floats(-1, 1)] * 3))
def test_calibration_keeps_the_order_of_cosines(marks):
    similarities = calibration._scale(marks).similarity(np.linspace(-1, 1, 50))
    assert (np.diff(similarities) >= 0).all()
    assert (similarities[0], similarities[-1]) == (-1, 1)


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_unread_language_is_searched_by_its_words(language):
    corpus, unrelated = LANGUAGES[language]
    with holding(corpus, model()) as graph:
        assert [prompt for prompt in unrelated if drawn(graph, prompt)] == []
        assert [each.text for each in corpus.questions if not each.evidence <= drawn(graph, each.text)] == []
        hits = graph.search(corpus.questions[0].text, type="semantic")
        assert (hits[0].memory.key, hits[0].similarity, hits.notices[0].code) == ("m0", None, "unreadable")


@pytest.mark.parametrize(
    ("language", "chance", "asked"),
    [
        ("zh", "怎样删除手机里的照片", "关于日志我们知道什么？"),
        ("ru", "Сколько дней лететь до Марса?", "Что мы знаем про журналы?"),
        ("hi", "दीवार का रंग कौन सा अच्छा लगेगा?", "माइग्रेशन के बारे में हम क्या जानते हैं?"),
        ("de", "Ein Knopf an meiner Jacke ist abgerissen", "Was wissen wir über die Protokolle?"),
    ],
)
def test_recall_takes_one_shared_word_for_chance_unless_it_is_the_subject(language, chance, asked):
    with holding(LANGUAGES[language][0], model()) as graph:
        assert not graph.recall(chance)
        assert graph.recall(asked)
        graph.store("redis", "We dropped Redis because it lost writes")
        assert graph.recall("Почему мы отказались от Redis для хранения сессий?")[0].memory.key == "redis"


def test_an_unread_memory_has_no_similarity():
    with kgraph.open(":memory:") as graph:
        texts = [
            "Журналы в Loki хранятся тридцать дней",
            "Кнопка входа теперь синяя",
            "Logs are kept for a month",
        ]
        ids = [graph.store(str(n), text).id for n, text in enumerate(texts)]
        hits = graph.search("how long does Loki keep the logs?")
        assert {hit.memory.key: hit.similarity is None for hit in hits} == {"0": True, "2": False}
        table = runtime_of(graph).indexes.similarities(ids)
        assert np.argwhere(~np.isnan(table)).tolist() == [[2, 2]]


@pytest.mark.parametrize("make", [lambda: model(E5), Crowded], ids=["e5", "own"])
def test_a_model_with_high_cosines_is_as_quiet_as_the_default(make):
    corpus, unrelated = notes()
    with holding(corpus, make()) as graph:
        assert sum(bool(drawn(graph, prompt)) for prompt in unrelated) <= 3
        assert sum(each.evidence <= drawn(graph, each.text) for each in corpus.questions) >= 34
        assert graph.recall("a recipe for banana bread") == []

        graph.feedback("t1", success=True, agent="coder", task="Fix the flaky login test")
        assert graph.route("Write a sonnet about autumn") == []
        assert graph.route("the login test fails now and then")[0].agent == "coder"

        error = "ModuleNotFoundError: No module named 'yaml'"
        teach(graph, command="pytest", error=error, fix="pip install pyyaml")
        indexes = runtime_of(graph).indexes
        assert lesson_search.for_error(indexes, error)
        assert not lesson_search.for_error(indexes, "fatal: refusing to merge unrelated histories")
        assert not lesson_search.for_prompt(indexes, [each for each in unrelated if len(each) > 30])


def test_a_multilingual_models_vectors_count():
    with holding(LANGUAGES["de"][0], model(MULTILINGUAL)) as graph:
        for prompt in ("支付服务为什么中断了？", "Почему отказал платёжный сервис?", "भुगतान सेवा क्यों बंद हुई?"):
            assert drawn(graph, prompt) == {"m0"}
        assert not drawn(graph, "Schreib mir ein Gedicht über den Herbst")


def test_the_end_of_a_piece_counts_under_a_short_token_limit():
    filler = " ".join(f"Step {n} of the build compiles module {n}." for n in range(22))
    with kgraph.open(":memory:", embedder=model(MULTILINGUAL)) as graph:
        graph.store(
            "1", f"{filler}\n\n{'Owls and other birds of prey hunt mice in the forest at night. ' * 4}"
        )
        assert graph.search("nocturnal predators", type="semantic")[0].score > 0.25


@given(st.text("ab 。\n连", max_size=3_000), st.integers(1, 400))
def test_every_piece_fits_and_nothing_is_lost(text, limit):
    class Long:
        key, tags, value = "1", (), f"x{text}"

    found = pieces(Long, lambda piece: len(piece) <= limit)
    assert max(map(len, found)) <= limit
    assert "".join("".join(found).split()) == "".join(Long.value.split())


def test_e5_gets_its_prefixes_and_vectors_made_without_them_are_replaced(tmp_path, monkeypatch):
    e5 = model(E5)
    folder = str(e5._folder)
    monkeypatch.setenv("KGRAPH_MODEL", folder)
    with kgraph.open(tmp_path) as graph:
        graph.ingest([{"key": "1", "value": "Owls hunt at night"}], embed=False)
        store = runtime_of(graph).store
        (memory,) = store.catalog.by_id(Memory, [graph.get("1").id]).values()
        store.journal.forget_embeddings([(memory.id, stamp("", memory))])
        old = e5._run([memory.value]).tobytes()
        store.journal.save_embeddings([Embedding(memory.id, stamp(folder, memory), old)])
        store.journal.set_meta("model", folder)
    shutil.rmtree(tmp_path / "views")
    monkeypatch.delenv("KGRAPH_MODEL")
    with kgraph.open(tmp_path) as graph:
        graph.wait_until_indexed()
        indexes = runtime_of(graph).indexes
        passage, query = e5._run(["passage: Owls hunt at night", "query: which birds hunt?"])
        assert indexes.vectors([memory.id])[memory.id] == pytest.approx(passage, abs=0.001)
        assert indexes.query_vector("which birds hunt?") == pytest.approx(query, abs=0.001)
