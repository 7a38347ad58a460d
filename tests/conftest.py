import os
import subprocess
import tempfile
from pathlib import Path

import hypothesis
import pytest

import kgraph
from kgraph import wire
from tests.backends.fresh import open_graph
from tests.support import SHARED, Clock, Command, InProcessCommand, WordEmbedder, need

pytest_plugins = ["tests.backends.plugin"]

hypothesis.settings.register_profile(
    "kgraph", derandomize=True, deadline=None, database=None, max_examples=40
)
hypothesis.settings.load_profile("kgraph")

KEPT = ("KGRAPH_MODEL_CACHE", "KGRAPH_TEST_")


@pytest.fixture(scope="session", autouse=True)
def private_home():
    """No test sees the user's settings or stores. Only the model's download is shared."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("KGRAPH_", "XDG_", "CLAUDE_", "GIT_DIR")) and not name.startswith(KEPT):
                patch.delenv(name)
        if "KGRAPH_MODEL_CACHE" not in os.environ:
            patch.setenv("KGRAPH_MODEL_CACHE", str(cache / "kgraph" / "models"))
        patch.setenv("HOME", home)
        yield


@pytest.fixture(autouse=True)
def bugs(monkeypatch):
    """Every InternalError fails its test, whoever caught it. A test that provokes one empties this list."""
    seen = []

    def record(error, *details):
        Exception.__init__(error, *details)
        seen.append(error)

    monkeypatch.setattr(kgraph.InternalError, "__init__", record)
    yield seen
    if seen:
        raise seen[0]


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "needs the public sample data; see docs/architecture.md")
    return SHARED


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def graph(clock, embedder):
    """An empty graph. The tests that use it are the conformance suite, which every back end runs."""
    with open_graph(clock=clock, embedder=embedder) as opened:
        yield opened


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True)
    need(mounted.returncode == 0, "needs the right to mount a small file system")
    yield disk
    if owner := wire.settled(str(disk / "store")):
        wire.stop(owner)
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def cli(tmp_path):
    """The real command, with a background owner and the real model."""
    command = Command(tmp_path / "store")
    yield command
    command.stop()


@pytest.fixture
def quick_cli(tmp_path, clock, embedder):
    """The command run in this process, which owns the store as `quick_cli.graph`."""
    with kgraph.open(tmp_path / "store", clock=clock, embedder=embedder) as opened:
        yield InProcessCommand(tmp_path / "store", opened)
