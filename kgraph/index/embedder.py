"""The model that turns text into vectors."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgraph.config import Settings
from kgraph.errors import Unavailable
from kgraph.index import cores, download
from kgraph.model import Embedder
from kgraph.store.journal import Journal
from kgraph.store.worker import delaying_exit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: One network, with its weights in 32 bits and in 8. Similarities are on one scale, but the second finds less.
DEFAULT_MODEL, INT8_MODEL = "all-MiniLM-L6-v2", "all-MiniLM-L6-v2-int8"
_DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SPELLINGS = {
    DEFAULT_MODEL.lower(): DEFAULT_MODEL,
    INT8_MODEL.lower(): INT8_MODEL,
    _DEFAULT_REPOSITORY.lower(): DEFAULT_MODEL,
    f"sentence-transformers/{DEFAULT_MODEL}".lower(): DEFAULT_MODEL,
}
_DEFAULT_WIDTH = 384
_WEIGHTS = "onnx/model.onnx"
#: The models that kgraph pins, and their files.
BUILT_IN = {DEFAULT_MODEL: _WEIGHTS, INT8_MODEL: "onnx/model_quantized.onnx"}
#: After a failure to load, calls go on without the model for this long.
RETRY_SECONDS = 120
_BATCH = 8
#: What families of models were trained to find before a query and before a passage, by a pattern of their names.
_PREFIXES = {
    r"qwen3-embedding|papr-embed|\be5-.*instruct": (
        "Instruct: Given a question, retrieve the notes that bear on it\nQuery:",
        "",
    ),
    r"\be5-(small|base|large)": ("query: ", "passage: "),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
    r"embeddinggemma": ("task: search result | query: ", "title: none | text: "),
    r"bge-\w+-en$|mxbai-embed-large|arctic-embed-(xs|s|m|m-long|l)$": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}
#: Ends the name of a model whose passages get a prefix, so that vectors made without it are never mixed in.
_PREFIXED = " (prefixed)"

_loading = threading.Lock()
#: The models in this process, by folder and by whether they serve the background. Stores share them: they are large.
_loaded: dict[tuple[Path, bool], Any] = {}
#: The stores of a process take turns in the background, so that together they still leave a core.
_background = threading.Lock()
_failures: dict[Path, tuple[float, str]] = {}
#: The threads that are inside `without_loading`, and how long loading gives way to them.
_hurried: list[threading.Thread] = []
_GIVE_WAY_SECONDS = 5


@contextlib.contextmanager
def without_loading() -> Iterator[None]:
    """For work with a deadline: a model that is not loaded yet counts as unavailable, so search goes by keyword."""
    _hurried.append(threading.current_thread())
    try:
        yield
    finally:
        _hurried.remove(threading.current_thread())


class Model:
    """A fastembed model, downloaded and loaded when the first text is embedded."""

    def __init__(
        self, name: str, settings: Settings, width: int | None, on_load: Callable[[Embedder], None]
    ) -> None:
        name = self._source = name.removesuffix(_PREFIXED)
        families = (pair for family, pair in _PREFIXES.items() if re.search(family, Path(name).name.lower()))
        self._query_prefix, self._passage_prefix = next(families, ("", ""))
        self.name = name + _PREFIXED if self._passage_prefix else name
        self._local = name.startswith(("/", "~"))
        self._folder = Path(name).expanduser() if self._local else download.model_folder(settings, name)
        self._width = width
        self._on_load = on_load

    @property
    def width(self) -> int:
        return self._width or int(self.embed([""]).shape[1])

    @property
    def downloaded(self) -> bool:
        return self._local or download.was_completed(self._folder)

    @property
    def deferred(self) -> bool:
        """Whether this thread has to do without it for now."""
        return (self._folder, False) not in _loaded and threading.current_thread() in _hurried

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._run([self._passage_prefix + text for text in texts])

    def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._run([self._query_prefix + text for text in texts])

    def embed_in_background(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Like `embed`, with a copy of the model that no query waits for, and on all cores but one.

        Each thread embeds one text at a time. That is faster than batches, which need padding and outgrow the cache.
        """
        model = self._load(background=True)

        def embed_one(text: str) -> Any:
            return next(iter(model.embed([self._passage_prefix + text])))

        with _background, delaying_exit():
            return self._finish(cores.map_on_threads(embed_one, texts, background_threads()))

    def fits(self, text: str) -> bool:
        """Whether the model reads all of this passage."""
        tokenizer = self._load().model.tokenizer
        with delaying_exit():
            return not tokenizer.encode(self._passage_prefix + text).overflowing

    def probed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The texts' vectors as queries and as passages. They take a second, so they are kept with a download."""
        import numpy as np
        import xxhash

        asked = json.dumps([self._query_prefix, self._passage_prefix, texts])
        kept = self._folder / f".probes-{xxhash.xxh3_64_hexdigest(asked.encode())}.npz"
        with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), kept.open("rb") as file:
            return np.asarray(np.load(file)["vectors"], np.float32)
        passages = self.embed(texts)
        vectors = np.array([self.embed_queries(texts) if self._query_prefix else passages, passages])
        if not self._local:
            with contextlib.suppress(OSError):  # The cache may be read-only.
                np.savez(kept, vectors=vectors)
        return vectors

    def _run(self, texts: list[str]) -> NDArray[np.float32]:
        model = self._load()
        # The 8-bit model rounds to the range of a whole batch, so only a text on its own always gets the same vector.
        batch = 1 if self.name == INT8_MODEL else _BATCH
        with delaying_exit():
            return self._finish(list(model.embed(texts, batch_size=batch)))

    def _finish(self, rows: list[Any]) -> NDArray[np.float32]:
        import numpy as np

        vectors = np.array(rows, dtype=np.float32)
        if self._width is None:
            self._width = vectors.shape[1]
            self._on_load(self)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _load(self, *, background: bool = False) -> Any:
        key = self._folder, background
        if key in _loaded:
            return _loaded[key]
        if self.deferred:
            raise Unavailable(f"The embedding model {self._source} is not loaded yet.")
        # Loading holds the GIL for about as long as a cold prompt needs it.
        patience = time.monotonic() + _GIVE_WAY_SECONDS
        while _hurried and time.monotonic() < patience:
            time.sleep(0.02)
        with _loading:
            if key in _loaded:
                return _loaded[key]
            retry_at, fault = _failures.get(self._folder, (0, ""))
            if time.monotonic() < retry_at:
                raise Unavailable(fault)
            try:
                return _loaded.setdefault(key, self._open(background))
            except Exception as error:
                fault = self._advice(error)
                _failures[self._folder] = (time.monotonic() + RETRY_SECONDS, fault)
                raise Unavailable(fault) from error

    def _advice(self, error: Exception) -> str:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
        model = f"The embedding model {self._source}"
        if self.downloaded:
            return f"{model} cannot be loaded ({cause}). Check the `model` setting."
        return (
            f"{model} cannot be downloaded from the Hugging Face hub ({cause}); kgraph will try again. "
            f"Check the network and the `model` setting, or copy the model from another machine to {self._folder}."
        )

    def _open(self, background: bool) -> Any:
        with delaying_exit():
            listed = None if self._local or self.name in BUILT_IN else _listed(self._source)
        weights = BUILT_IN.get(self.name, _WEIGHTS)
        if not self._local and not download.is_intact(self._folder):
            if listed:
                files = [listed["model_file"], *listed["additional_files"]]
                download.fetch(listed["sources"]["hf"], "main", files, self._folder)
            elif self.name in BUILT_IN:
                download.fetch(_DEFAULT_REPOSITORY, _DEFAULT_REVISION, [weights], self._folder)
            else:
                download.fetch(self._source, "main", [weights], self._folder)
        with delaying_exit():
            return _start(listed["model"] if listed else _mean_pooled(weights), self._folder, background)


@functools.cache
def background_threads() -> int:
    """How many texts the background embeds at once. fastembed's count of cores heeds a container's quota."""
    from fastembed.common.utils import available_core_count

    return cores.background_threads(available_core_count())


def _start(name: str, folder: Path, background: bool) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.utils import available_core_count

    def without_spinning(options: Any, _: object) -> None:
        # Threads that spin while they wait make a query several times slower when the machine is busy.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    model: Any = TextEmbedding(
        name,
        cache_dir=str(folder),
        specific_model_path=str(folder),
        threads=1 if background else min(cores.MOST_THREADS, available_core_count()),
        providers=["CPUExecutionProvider"],
        lazy_load=True,
    )
    model.model.add_extra_session_options = without_spinning
    model.model.load_onnx_model()
    if (trained := folder / "sentence_bert_config.json").is_file():
        # A tokenizer often allows more than the model was trained to read.
        tokenizer, limit = model.model.tokenizer, json.loads(trained.read_bytes()).get("max_seq_length")
        if limit and tokenizer.truncation and limit < tokenizer.truncation["max_length"]:
            tokenizer.enable_truncation(limit)
    return model


def _listed(name: str) -> dict[str, Any] | None:
    from fastembed import TextEmbedding

    models = TextEmbedding.list_supported_models()
    return next((model for model in models if model["model"].lower() == name.lower()), None)


def _mean_pooled(weights: str) -> str:
    """The name under which fastembed runs a sentence-transformers model that it does not list."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"kgraph/mean-pooled/{weights}"
    if not _listed(name):
        source = ModelSource(hf=_DEFAULT_REPOSITORY)
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, _DEFAULT_WIDTH, weights)
    return name


class Absent:
    """The embedder that a program passed to this store earlier, and that this process does not have."""

    def __init__(self, name: str, width: int) -> None:
        self.name, self.width = name, width

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        raise Unavailable(
            f"This store's vectors come from {self.name}, an embedder that was passed to `kgraph.open`. "
            f"Pass it again, or set `model: {DEFAULT_MODEL}` to embed everything anew."
        )


def choose_embedder(settings: Settings, journal: Journal, given: Embedder | None) -> Embedder:
    """The embedder given, else the one set, else the store's own, else the default. Loads nothing.

    A model that is new to the store is recorded only once it has worked, so a typing mistake does not stick.
    """

    def record(embedder: Embedder) -> None:
        passed = embedder is given and embedder.name not in BUILT_IN
        source = "given" if passed else "own"
        facts = {"model": embedder.name, "width": str(embedder.width), "embedder": source}
        for fact, value in facts.items():
            if journal.meta(fact) != value:
                journal.set_meta(fact, value)

    if given is not None:
        record(given)
        return given
    recorded, width = journal.meta("model"), int(journal.meta("width") or 0)
    name = settings.model or recorded or DEFAULT_MODEL
    if name.lower() in _SPELLINGS:
        model = Model(_SPELLINGS[name.lower()], settings, _DEFAULT_WIDTH, record)
        record(model)
        return model
    if not settings.model and journal.meta("embedder") == "given":
        return Absent(name, width)
    known = recorded in (name, name + _PREFIXED)
    return Model(name, settings, width if known and width else None, record)
