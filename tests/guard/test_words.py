"""The guard's reading of words, held to bash's own. Bash is only ever given `printf`."""

import shutil
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph.guard.syntax import parse
from kgraph.guard.words import expand
from tests.support import need

VARIABLES = {"HOME": "/home/dev", "ONE": "x", "TWO": "p q"}
PIECES = [
    "a",
    "/",
    "-b",
    "'c d'",
    '"e f"',
    r"x\ y",
    r"'u'\ v",
    r"\$",
    r'"\""',
    r'"\n"',
    "'$ONE'",
    "${ONE}",
    "${TWO}",
    '"$TWO"',
]
PIECES += ['"g ${ONE} h"', "{i,j}", "'{k,l}'", "{m,{n,o}}", r"$'\x41\t'", "é", '"r\ns"', "=", "~/"]
WORDS = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4)
    .map("".join)
    .filter(lambda word: "=~" not in word)
)


@settings(max_examples=150)
@given(st.lists(WORDS, min_size=1, max_size=4))
def test_words_expand_as_in_bash(words):
    need(bash := shutil.which("bash"), "needs bash")
    line = r"printf '%s\0' " + " ".join(words)
    printed = subprocess.run(
        [bash, "-c", line], env=VARIABLES, capture_output=True, check=True
    ).stdout.decode()
    [[command]] = parse(line)
    ours = [field for word in command.words[2:] for field in expand(word, lambda part: VARIABLES[part.text])]
    assert set(ours) == set(printed.split("\0")[:-1])
