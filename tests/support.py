"""Helpers that tests import."""

import contextlib
import io
import json
import os
import re
import shutil
import site
import subprocess
import sys
import time
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from kgraph import wire
from kgraph.cli.main import run

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"


def need(condition, reason):
    """Skip for a user who lacks something; in CI nothing may be lacking."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Clock:
    """A clock that moves only when told."""

    def __init__(self, now=datetime(2026, 6, 1, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


class WordEmbedder:
    """Stands in for the model in quick tests: texts are similar when they share words."""

    name = "test/words"
    width = 384

    def __init__(self):
        self.embedded = []

    def embed(self, texts):
        self.embedded.extend(texts)
        vectors = np.zeros((len(texts), self.width), dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()) or [""]:
                vector[zlib.crc32(word.encode()) % self.width] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def runtime_of(graph):
    """The parts of a store that this process owns."""
    return graph._connection.service.runtime


def eventually(condition, seconds=30):
    """Wait for something that another thread or process brings about, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def bare_python(*words, input=""):
    """Python with every package in reach, but without what their .pth files import at start-up."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *site.getsitepackages()])}
    command = [sys.executable, "-S", *words]
    return subprocess.run(command, capture_output=True, text=True, env=env, input=input, check=True)


class Command:
    """Runs `kgraph --store STORE ...` and checks the exit code."""

    def __init__(self, store):
        self.store = store

    def __call__(self, *words, code=0, **options):
        done = self._run(["--store", str(self.store), *map(str, words)], **options)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        assert "This is a bug" not in done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--format", "json", **options).stdout)

    def _run(self, words, env=None, input="", **options):
        command = [sys.executable, "-m", "kgraph", *words]
        environment = os.environ | (env or {})
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, input=input, **options
        )

    def stop(self):
        if (owner := wire.settled(str(self.store))) and owner["background"]:
            wire.stop(owner)


class InProcessCommand(Command):
    def __init__(self, store, graph):
        super().__init__(store)
        self.graph = graph

    def _run(self, words):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                code = run(words)
            except SystemExit as stop:
                code = stop.code
        return subprocess.CompletedProcess(words, code, out.getvalue(), err.getvalue())


@contextlib.contextmanager
def filled_up(disk, free):
    """Leaves so many bytes free on a small disk."""
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(max(0, shutil.disk_usage(disk).free - free)))
    try:
        yield
    finally:
        ballast.unlink()


def files_holding(folder, text):
    return [
        path.name for path in Path(folder).rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]
