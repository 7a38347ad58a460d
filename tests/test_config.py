import subprocess

import pytest

from kgraph import config, location
from kgraph.errors import InvalidInput


def test_variables_override_the_file(tmp_path):
    lines = [
        "\ufeffBackend: Ladybug",
        "idle-timeout: 5",
        "neo4j:",
        "  password: 0123",
        "memory.backend: composite",
    ]
    text = "\r\n".join([*lines, "model:", ""])
    (tmp_path / "config.yaml").write_bytes(text.encode())
    settings = config.load(tmp_path, {"KGRAPH_IDLE_TIMEOUT": "7", "KGRAPH_CONSOLIDATE_DAILY": "off"})
    assert (settings.engine, settings.idle_timeout, settings.consolidate_daily) == ("ladybug", 7, False)
    assert (settings.neo4j.password, settings.memory.backend, settings.model) == ("0123", "composite", None)
    assert "0123" not in repr(settings.neo4j)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("backnd: kuzu", "no setting 'backnd'. Did you mean 'backend'"),
        ("compression: zip", "Choose from f16, i8"),
        ("idle_timeout: -1", "idle_timeout"),
        ("owner_timeout: inf", "owner_timeout"),
        ('backend: "\\ud800"', "backend"),
        pytest.param("- " * 2_000, "nested too deeply", id="nested"),
        ("a: [", "line 1: this is not valid YAML"),
        ("- a", "name: value"),
        ("encryption_key: abc", "KGRAPH_ENCRYPTION_KEY"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=f"config.yaml.*{message}"):
        config.load(tmp_path, {})


def test_worktrees_share_the_store_in_gits_common_directory(tmp_path, monkeypatch):
    assert location.locate(start=str(tmp_path)) == str(tmp_path / ".kgraph")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", tmp_path / "main"]
    (tmp_path / "main" / "deep").mkdir(parents=True)
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../second"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    for start in ("main/deep", "second"):
        assert location.locate(start=str(tmp_path / start)) == str(tmp_path / "main" / ".git" / "kgraph")
    monkeypatch.setenv("KGRAPH_STORE", str(tmp_path / "chosen"))
    assert location.locate(start=str(tmp_path / "main")) == str(tmp_path / "chosen")
    assert location.locate(":global:").endswith("/.local/share/kgraph/global")
