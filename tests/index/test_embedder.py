"""The real model, and its download from a stand-in for the hub that serves the real files."""

import hashlib
import http.server
import os
import threading

import numpy as np
import pytest

import kgraph
from benchmarks.corpora import notes
from kgraph import calls, config
from kgraph.index import download, embedder
from kgraph.index.embedder import DEFAULT_MODEL, INT8_MODEL, Model
from tests.ingest.conftest import Repository
from tests.learning.agents import Agent


def model_in(folder=None, name=DEFAULT_MODEL):
    settings = config.Settings(model_cache=str(folder)) if folder else config.load(None, os.environ)
    return Model(name, settings, None, lambda _: None)


@pytest.fixture(scope="module")
def real_files():
    model = model_in()
    model.embed(["downloaded"])
    return model._folder


def test_a_hook_searches_by_keyword_while_the_model_is_not_loaded(tmp_path, real_files, monkeypatch):
    repository = Repository(tmp_path / "shop")
    repository.commit("Start")
    monkeypatch.chdir(repository.path)
    with kgraph.open(tmp_path / "store") as graph:
        graph.ingest(repository.path)
        graph.store("pool", "Checkout failed because the connection pool ran out")
    repository.commit("A commit that the hook has to import first")
    monkeypatch.setattr(embedder, "_loaded", {})
    with kgraph.open(tmp_path / "store") as graph, embedder._loading:  # As if another thread were loading it.
        assert "ran out" in Agent(graph, "one").prompt("Why did checkout fail with the connection pool?")


@pytest.fixture
def hub(real_files, monkeypatch):
    from huggingface_hub import constants

    class Hub(http.server.BaseHTTPRequestHandler):
        asked, down = [], False

        def do_HEAD(self):
            Hub.asked.append(self.path)
            path = real_files / self.path.partition("/resolve/")[2].partition("/")[2]
            path = real_files / "onnx/model.onnx" if path.suffix == ".onnx" else path
            self.send_response(503 if Hub.down else 200 if path.exists() else 404)
            self.send_header(
                "Content-Length", str(path.stat().st_size if path.exists() and not Hub.down else 0)
            )
            self.send_header("ETag", hashlib.sha1(path.name.encode()).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return path

        def do_GET(self):
            self.wfile.write(self.do_HEAD().read_bytes())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(embedder, "_loaded", {})
        monkeypatch.setattr(embedder, "_failures", {})
        yield Hub
        server.shutdown()


def test_a_download_shows_progress_happens_once_and_mends_itself(hub, tmp_path):
    events = []
    with calls.serving(calls.Call(events.append)):
        first = model_in(tmp_path).embed(["hello"])
    bars = [event["progress"] for event in events]
    assert {bar["unit"] for bar in bars} == {"B"}
    assert bars[0]["done"] < bars[len(bars) // 2]["done"] < bars[-1]["done"] == bars[-1]["total"]
    assert all(f"/resolve/{embedder._DEFAULT_REVISION}/" in path for path in hub.asked)
    hub.asked.clear()
    embedder._loaded.clear()
    assert model_in(tmp_path).width == 384
    assert hub.asked == []
    embedder._loaded.clear()
    (tmp_path / DEFAULT_MODEL / "onnx" / "model.onnx").write_bytes(b"cut short")
    assert model_in(tmp_path).embed(["hello"]) == pytest.approx(first)
    assert download.is_intact(tmp_path / DEFAULT_MODEL)


def test_a_model_from_fastembeds_list_is_fetched_from_its_own_source(hub, tmp_path):
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    assert model_in(tmp_path, name).width == 384
    assert all(path.startswith(f"/{embedder._listed(name)['sources']['hf']}/") for path in hub.asked)


def test_a_hub_that_is_down_is_asked_once(hub, tmp_path, monkeypatch):
    hub.down = True
    monkeypatch.setenv("KGRAPH_MODEL_CACHE", str(tmp_path))
    with kgraph.open(":memory:") as graph:
        graph.store("pool", "the pool ran dry")
        hits = graph.search("pool")
    assert [hit.memory.key for hit in hits] == ["pool"]
    assert "cannot be downloaded" in hits.notices[0].text
    assert len(hub.asked) == 1


def test_a_model_in_a_folder_is_recorded_and_one_that_fails_is_not(real_files, tmp_path, monkeypatch):
    for name in (str(real_files), str(tmp_path / "misspelt")):
        monkeypatch.setenv("KGRAPH_MODEL", name)
        with kgraph.open(tmp_path / "store") as graph:
            graph.store(name, "Owls hunt at night")
    monkeypatch.delenv("KGRAPH_MODEL")
    with kgraph.open(tmp_path / "store") as graph:
        assert graph.stats().model == str(real_files)
        assert graph.search("nocturnal birds")[0].similarity > 0.2


def test_the_real_model_finds_by_meaning_and_keeps_context_quiet():
    corpus, unrelated = notes()
    with kgraph.open(":memory:") as graph:
        for memory in corpus.memories:
            graph.store(**memory)
        for type in ("hybrid", "semantic"):
            assert (
                graph.search("authentication best practices", type=type)[0].memory.key == "auth-jwt-pattern"
            )
        assert graph.recall("how did we handle rate limiting?")[0].memory.key == "rate-limiting"
        assert graph.recall("a recipe for banana bread") == []
        assert sum(not graph.context(prompt) for prompt in unrelated) >= 0.95 * len(unrelated)
        served = [f'"{min(each.evidence)}"' in graph.context(each.text) for each in corpus.questions]
        assert sum(served) >= 0.85 * len(served)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, INT8_MODEL])
def test_a_text_gets_one_vector_wherever_it_is_embedded_and_whatever_is_beside_it(name, monkeypatch):
    monkeypatch.setattr(embedder, "background_threads", lambda: 3)
    model, texts = model_in(name=name), [memory["value"] for memory in notes()[0].memories] + ["Fix"]
    alone = np.concatenate([model.embed([text]) for text in texts])
    assert model.embed(texts) == pytest.approx(alone, abs=1e-5)
    assert model.embed_in_background(texts) == pytest.approx(alone, abs=1e-5)


def test_a_store_keeps_the_weights_that_it_was_given_and_never_mixes_them(tmp_path, monkeypatch):
    def found(folder):
        with kgraph.open(tmp_path / folder) as graph:
            graph.store("owls", "Owls hunt at night")
            graph.wait_until_indexed()
            assert graph.search("owls: Owls hunt at night")[0].similarity == pytest.approx(1, abs=1e-3)
            return graph.stats().model

    assert found("changed") == DEFAULT_MODEL
    monkeypatch.setenv("KGRAPH_MODEL", INT8_MODEL)
    assert found("changed") == INT8_MODEL
    monkeypatch.delenv("KGRAPH_MODEL")
    assert (found("changed"), found("new")) == (INT8_MODEL, DEFAULT_MODEL)


def test_queries_and_small_writes_do_not_wait_for_the_background(real_files):
    with kgraph.open(":memory:") as graph:
        with embedder._background:  # As if a long text were being embedded.
            graph.ingest({"key": str(n), "value": f"Release {n}"} for n in range(201))
            graph.store("owls", "Owls hunt at night")
            assert graph.search("nocturnal birds", type="semantic")[0].memory.key == "owls"
            assert graph.stats().backlog == 201
        assert graph.wait_until_indexed() == 0
    assert model_in()._load(background=True).model.model.get_session_options().intra_op_num_threads == 1


def test_the_models_threads_do_not_spin(real_files):
    options = model_in()._load().model.model.get_session_options()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
