"""The labelled data sets for retrieval, and a model that embeds each text only once."""

import csv
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from benchmarks import CACHE, DATA
from kgraph import config
from kgraph.index.embedder import DEFAULT_MODEL, Model


class Question(NamedTuple):
    text: str
    evidence: set[str]
    #: The memory that the question was taken from, which does not count as a result.
    own: str | None = None
    category: int = 0


class Corpus(NamedTuple):
    """The arguments of `store` for each memory, and the questions to ask of them."""

    memories: list[dict[str, Any]]
    questions: list[Question]


def real_model(name: str = DEFAULT_MODEL) -> Model:
    return Model(name, config.load(None, os.environ), 384, lambda _: None)


class CachedModel:
    """A built-in model, with its vectors kept on disk between runs."""

    width = 384

    def __init__(self, name: str = DEFAULT_MODEL) -> None:
        self.name = name
        CACHE.mkdir(exist_ok=True)
        self._model = real_model(name)
        with closing(self._connect()) as db:
            self._known: dict[bytes, bytes] = dict(db.execute("SELECT * FROM vectors"))

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(CACHE / f"embeddings-{self.name}.db")
        db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)"
        )
        return db

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}:
            rows = [(k, v.tobytes()) for k, v in zip(new, self._model.embed([*new.values()]), strict=True)]
            self._known.update(rows)
            with closing(self._connect()) as db, db:
                db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.array([np.frombuffer(self._known[key], np.float32) for key in keys])


def locomo() -> Iterator[Corpus]:
    """One corpus for each conversation, with a memory for each turn."""
    for sample in json.loads((DATA / "locomo" / "conversations.json").read_bytes()):
        talk, memories = sample["conversation"], []
        for session, turns in talk.items():
            if isinstance(turns, list):
                when = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                    tzinfo=UTC
                )
                for turn in turns:
                    value = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
                    memories.append(
                        {"key": turn["dia_id"], "value": value, "session": session, "occurred_at": when}
                    )
        keys = {memory["key"] for memory in memories}
        questions = [
            Question(each["question"], evidence, category=each["category"])
            for each in sample["qa"]
            if each["category"] != 5 and set() < (evidence := set(each["evidence"])) <= keys
        ]
        yield Corpus(memories, questions)


def gitbugs() -> Iterator[Corpus]:
    """One corpus of bug reports. A report's summary is the question, and its duplicates are the evidence."""
    csv.field_size_limit(1 << 24)
    with (DATA / "gitbugs" / "hadoop_bugs.csv").open(encoding="utf-8", newline="") as file:
        reports = {row["Issue id"]: row for row in csv.DictReader(file)}
    with (DATA / "gitbugs" / "hadoop_bugs-combined.csv").open(encoding="utf-8", newline="") as file:
        pairs = {
            row["Issue id"]: row["Duplicate id"].replace(",", " ").split() for row in csv.DictReader(file)
        }
    memories = [
        {"key": key, "value": f"{row['Summary']}\n{row['Description'][:1000]}"}
        for key, row in reports.items()
    ]
    questions = [
        Question(reports[key]["Summary"], evidence, key)
        for key, others in pairs.items()
        if key in reports and (evidence := (reports.keys() & others) - {key})
    ]
    yield Corpus(memories, questions)


def languages() -> dict[str, tuple[Corpus, list[str]]]:
    """Like `notes`, by language."""
    found = {}
    for name, data in yaml.safe_load(Path(__file__).with_name("languages.yaml").read_bytes()).items():
        memories = [{"key": f"m{n}", "value": text} for n, text in enumerate(data["notes"])]
        questions = [Question(text, {f"m{n}"}) for n, text in enumerate(data["notes"].values())]
        found[name] = Corpus(memories, questions), data["unrelated"]
    return found


def notes() -> tuple[Corpus, list[str]]:
    """A coding agent's notes with prompts that they bear on, and prompts that none of them bears on."""
    data = yaml.safe_load(Path(__file__).with_name("prompts.yaml").read_bytes())
    memories = [{"key": key, "value": texts[0]} for key, texts in data["notes"].items()]
    questions = [Question(text, {key}) for key, texts in data["notes"].items() for text in texts[1:]]
    return Corpus(memories, questions), data["unrelated"]
