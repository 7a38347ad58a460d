"""Whatever the text, the guard gives a verdict or none."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph.guard import check, files, sql, wrappers
from tests.fuzzing import jumbled, pumped

CWD = "/srv/shop/app"
SHELL = [
    *"\"'`\\$(){}[]<>|&;#*~=,\n\0\ud800\ue000\ue001\ue002é /a",
    "<<",
    "<<<",
    "EOF",
    "$(",
    "${",
    " -",
    " -c ",
]
SHELL += ["rm ", "cd ", "git push -f ", "for x in ", "bash ", "printf ", "xargs ", "find ", "psql "]
PROGRAMS = sorted(
    {*wrappers._JUDGED, *files.RULES, "ssh", "docker", "uv", "npx", "cd", "read", "printf", "tee"}
)
ARGUMENTS = [
    "",
    "-",
    "--",
    "-c",
    "-C",
    "-I",
    "-f",
    "-rf",
    "-S",
    "--delete",
    "-exec",
    "{}",
    ";",
    ":::",
    "=",
    "%s",
]
ARGUMENTS += [
    "/",
    "/[",
    "/[z-a]*",
    "~",
    "\0",
    "+",
    ":",
    "HEAD",
    "push",
    "checkout",
    "exec",
    "of=/dev/sda",
    "rm",
]
SQL = [*"'\"\\;-* \n", "--", "/*", "*/", "/*!", "drop", "table", "truncate", "begin", "x"]


def answered(command):
    verdict = check(command, CWD)
    return verdict is None or verdict.decision in ("ask", "deny")


@settings(max_examples=600)
@given(jumbled(SHELL))
def test_any_text_gets_an_answer(command):
    assert answered(command)


@given(pumped(SHELL, 600))
def test_any_repeated_text_gets_an_answer(command):
    assert answered(command)


@settings(max_examples=400)
@given(st.sampled_from(["git", "xargs", "find", *PROGRAMS]), st.lists(st.sampled_from(ARGUMENTS), max_size=6))
def test_any_arguments_of_a_known_program_get_an_answer(program, arguments):
    assert answered(f"echo / | {program} {shlex.join(arguments)}")


@given(st.sampled_from(["psql", "mysql"]), pumped(SQL, 50_000))
def test_no_sql_hides_a_drop_before_it(client, text):
    assert sql.judge(client, [], [f"DROP TABLE t; {text}"]).axiom == "drop"


@pytest.mark.parametrize(
    ("client", "text", "drops"),
    [
        ("mysql", r"SELECT 'it\'s'; DROP TABLE t", True),
        ("mysql", r"SELECT 'it\'s; DROP TABLE t'", False),
        ("psql", r"SELECT 'C:\'; DROP TABLE t", True),
    ],
)
def test_a_backslash_is_read_as_the_dialect_does(client, text, drops):
    assert bool(check(f"{client} -e {shlex.quote(text)}", CWD)) == drops


def test_many_options_and_branches_take_no_longer_than_reading_them():
    assert answered("git push " + " ".join(f"--o{n} b{n}" for n in range(6_000)))
