import shlex
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph.guard import AXIOMS, check
from tests.guard import cases

CWD = "/home/dev/project"
BREACHES = [
    (command, axiom)
    for axiom in AXIOMS
    for command in getattr(cases, axiom.name.upper().replace("-", "_"), [])
]


@pytest.fixture(autouse=True, scope="module")
def home():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", "/home/dev")
        yield


@pytest.mark.parametrize(("command", "axiom"), BREACHES, ids=[case[0] for case in BREACHES])
def test_objects(command, axiom):
    verdict = check(command, CWD)
    assert verdict is not None
    assert (verdict.axiom, verdict.decision) == (axiom.name, axiom.decision)
    assert verdict.reason.endswith(axiom.text)


@pytest.mark.parametrize("command", cases.EVERYDAY)
def test_is_silent(command):
    assert check(command, CWD) is None


def test_the_reason_names_the_target():
    assert "wipes the home folder /home/dev." in check("rm -rf ~/*").reason
    assert "the disk /dev/sda." in check("dd of=/dev//sda").reason


def test_the_folder_decides():
    assert check("rm -rf *", "/home/dev").decision == "deny"
    assert check("rm -rf *", "/").decision == "deny"
    assert check("rm -rf *", None) is None


def test_an_unusual_home_and_its_parents_are_kept(monkeypatch):
    monkeypatch.setenv("HOME", "/data/people/dev")
    assert check("rm -rf ~").decision == check("rm -rf /data/people").decision == "deny"
    assert check("rm -rf /data/peo /data/people/dev/build") is None


@pytest.mark.parametrize(
    "command",
    ["git push -f", "git push --force origin HEAD", "git push -f origin $(git branch --show-current)"],
)
def test_a_forced_push_of_the_current_branch(tmp_path, command):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    git("init", "-b", "main", "repository")
    git("-C", "repository", "commit", "--allow-empty", "-m", "First")
    git("-C", "repository", "worktree", "add", "-b", "feature", "../worktree")
    (tmp_path / "repository" / "src").mkdir()
    assert check(command, str(tmp_path / "repository" / "src")).decision == "deny"
    assert check(f"git checkout src; {command}", str(tmp_path / "repository")).decision == "deny"
    assert check(command, str(tmp_path / "worktree")) is None
    assert check(f"cd ../repository && {command}", str(tmp_path / "worktree")).decision == "deny"
    assert check(command, None)[:2] == ("ask", "unclear")


WRAPS = [
    lambda command: f"bash -c {shlex.quote(command)}",
    lambda command: f"sudo -u root sh -ec {shlex.quote(command)} 2>&1 | tail -1",
    lambda command: f"eval {shlex.quote(command)}",
    lambda command: f"make | sort | head\n{command}",
    lambda command: f"echo start && (\n{command}\n)",
    lambda command: f"if true; then\n{command}\nfi",
    lambda command: f"bash <<'END{len(command)}'\n{command}\nEND{len(command)}",
]


def wrapped(command, wraps):
    for wrap in wraps:
        command = wrap(command)
    return command


@settings(max_examples=300)
@given(
    st.sampled_from([case for case in BREACHES if case[0] != 'rm -rf / "']),
    st.lists(st.sampled_from(WRAPS), max_size=3),
)
def test_wrapping_hides_nothing(case, wraps):
    command, axiom = case
    assert check(wrapped(command, wraps), CWD).axiom == axiom.name


@settings(max_examples=200)
@given(st.sampled_from(cases.EVERYDAY), st.lists(st.sampled_from(WRAPS), max_size=3))
def test_wrapping_raises_no_alarm(command, wraps):
    assert check(wrapped(command, wraps), CWD) is None


@settings(max_examples=200)
@given(st.sampled_from(BREACHES), st.sampled_from(["echo", "git commit -m", "grep -r"]))
def test_quoted_text_is_text(case, program):
    assert check(f"{program} {shlex.quote(case[0])}", CWD) is None


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "x" * 1_000_000,
        "echo " + "$(" * 500 + "x" + ")" * 500,
        "( " * 5000 + "x" + " )" * 5000,
        "sudo " * 1000 + "ls",
        "a=x; " + "a=$a$a; " * 60,
        "echo 'bash x' > x; bash x",
        "echo " + "a" * 20_000 + " | xargs -I@ echo " + "@" * 20_000,
        "cd /" + "a/" * 10_000 + "; rm -r " + "b " * 2_000,
        "echo '" + "a " * 60_000 + "' | xargs rm -r",
    ],
    ids=[
        "long",
        "substitutions",
        "subshells",
        "wrappers",
        "doubling",
        "endless",
        "slots",
        "folder",
        "arguments",
    ],
)
def test_past_its_limits_it_asks(command):
    assert check(command, CWD)[:2] == ("ask", "unclear")


def test_it_asks_about_what_takes_too_long_to_parse(monkeypatch):
    monkeypatch.setattr("kgraph.guard.grammar.MOST_SECONDS", 0.1)
    assert check("<<" * 100_000, CWD)[:2] == ("ask", "unclear")


def test_long_commands_are_read_to_the_end():
    assert check("cat > a <<'EOF'\nx\nEOF\necho " + "é" * 100_001 + "; rm -rf /").decision == "deny"
    document = "cat > big.txt <<'EOF'\n" + "some text; rm -rf /\n" * 20_000 + "EOF\n"
    chain = "make && " * 1000
    assert check(document + chain + "ls", CWD) is None
    assert check(document + chain + "rm -rf /", CWD).decision == "deny"


def test_it_loads_nothing_slow_and_nothing_else_of_kgraph():
    script = """
import sys
before = set(sys.modules)
from kgraph.guard import check
assert check("sudo rm -rf /")
print(*set(sys.modules) - before)
"""
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "kgraph.guard.shell" in loaded
    assert not {"typing", "dataclasses", "pathlib", "importlib.resources"} & {*loaded}
    assert all(name.startswith("kgraph.guard") for name in loaded if name.startswith("kgraph."))


@pytest.mark.parametrize("opening", ["{", "{1", "{1..", "{1..2", "${"])
def test_a_high_character_after_a_brace_does_not_crash_the_parser(opening):
    assert check(f"echo {opening}\U0010ffff}}; rm -rf /").decision == "deny"
