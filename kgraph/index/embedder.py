"""The model that turns text into vectors."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgraph.config import Settings
from kgraph.errors import Unavailable
from kgraph.index import download
from kgraph.model import Embedder
from kgraph.store.journal import Journal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_MODEL = "all-MiniLM-L6-v2"
_DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_NAMES = {
    name.lower() for name in (DEFAULT_MODEL, _DEFAULT_REPOSITORY, f"sentence-transformers/{DEFAULT_MODEL}")
}
_DEFAULT_WIDTH = 384
_WEIGHTS = "onnx/model.onnx"
#: After a failure to load, calls go on without the model for this long.
RETRY_SECONDS = 120
_BATCH, _MOST_THREADS = 8, 4
_UNRELATED = (
    "The build fails when the cache is cold.",
    "Simmer the lentils for twenty minutes.",
    "Who composed this symphony?",
    "Rents in the city rose again last spring.",
    "Rotate the signing keys every month.",
    "Owls hunt mostly at night.",
)
_DEFAULT_BETWEEN = 0.06

_loading = threading.Lock()
#: The models in this process, by folder. Stores share them, since each takes 100 MB or more.
_loaded: dict[Path, Any] = {}
_failures: dict[Path, tuple[float, str]] = {}


class Model:
    """A fastembed model, downloaded and loaded when the first text is embedded."""

    def __init__(
        self, name: str, settings: Settings, width: int | None, on_load: Callable[[Embedder], None]
    ) -> None:
        self.name = name
        self._local = name.startswith(("/", "~"))
        self._folder = Path(name).expanduser() if self._local else download.model_folder(settings, name)
        self._width = width
        self._on_load = on_load

    @property
    def width(self) -> int:
        return self._width or int(self.embed([""]).shape[1])

    @cached_property
    def floor(self) -> float:
        """How much higher than the default model this one rates unrelated texts; some give them 0.7."""
        if self.name == DEFAULT_MODEL:
            return 0
        vectors, count = self.embed(_UNRELATED), len(_UNRELATED)
        between = float((vectors @ vectors.T).sum() - count) / (count * (count - 1))
        return min(0.9, max(0, between - _DEFAULT_BETWEEN))

    @property
    def downloaded(self) -> bool:
        return self._local or download.was_completed(self._folder)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        model = _loaded.get(self._folder) or self._load()
        vectors = np.array(list(model.embed(list(texts), batch_size=_BATCH)), dtype=np.float32)
        if self._width is None:
            self._width = vectors.shape[1]
            self._on_load(self)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _load(self) -> Any:
        with _loading:
            if self._folder not in _loaded:
                when, fault = _failures.get(self._folder, (None, ""))
                if when is not None and time.monotonic() - when < RETRY_SECONDS:
                    raise Unavailable(fault)
                try:
                    _loaded[self._folder] = self._open()
                except Exception as error:
                    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
                    fault = (
                        f"The embedding model {self.name} cannot be loaded ({cause}). Check the `model` setting."
                        if self.downloaded
                        else f"The embedding model {self.name} cannot be downloaded from the Hugging Face hub "
                        f"({cause}); kgraph will try again. Check the network and the `model` setting, or copy "
                        f"the model from another machine to {self._folder}."
                    )
                    _failures[self._folder] = (time.monotonic(), fault)
                    raise Unavailable(fault) from error
            return _loaded[self._folder]

    def _open(self) -> Any:
        listed = None if self._local or self.name == DEFAULT_MODEL else _listed(self.name)
        if not self._local and not download.is_intact(self._folder):
            if listed:
                weights = [listed["model_file"], *listed["additional_files"]]
                download.fetch(listed["sources"]["hf"], weights, self._folder)
            else:
                repository = _DEFAULT_REPOSITORY if self.name == DEFAULT_MODEL else self.name
                download.fetch(repository, [_WEIGHTS], self._folder)
        return _start(listed["model"] if listed else _mean_pooled(), self._folder)


def _start(name: str, folder: Path) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.utils import available_core_count

    def without_spinning(options: Any, _: object) -> None:
        # Threads that spin while they wait make a query several times slower when the machine is busy.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    model: Any = TextEmbedding(
        name,
        cache_dir=str(folder),
        specific_model_path=str(folder),
        threads=min(_MOST_THREADS, available_core_count()),
        providers=["CPUExecutionProvider"],
        lazy_load=True,
    )
    model.model.add_extra_session_options = without_spinning
    model.model.load_onnx_model()
    return model


def _listed(name: str) -> dict[str, Any] | None:
    from fastembed import TextEmbedding

    models = TextEmbedding.list_supported_models()
    return next((model for model in models if model["model"].lower() == name.lower()), None)


def _mean_pooled() -> str:
    """The name under which fastembed runs a sentence-transformers model that it does not list."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "kgraph/mean-pooled"
    if not _listed(name):
        source = ModelSource(hf=_DEFAULT_REPOSITORY)
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, _DEFAULT_WIDTH, _WEIGHTS)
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
        passed = embedder is given and embedder.name != DEFAULT_MODEL
        facts = {
            "model": embedder.name,
            "width": str(embedder.width),
            "embedder": "given" if passed else "own",
        }
        for fact, value in facts.items():
            if journal.meta(fact) != value:
                journal.set_meta(fact, value)

    if given is not None:
        record(given)
        return given
    recorded, width = journal.meta("model"), int(journal.meta("width") or 0)
    name = settings.model or recorded or DEFAULT_MODEL
    if name.lower() in _DEFAULT_NAMES:
        model = Model(DEFAULT_MODEL, settings, _DEFAULT_WIDTH, record)
        record(model)
        return model
    if not settings.model and journal.meta("embedder") == "given":
        return Absent(name, width)
    return Model(name, settings, width if name == recorded and width else None, record)
