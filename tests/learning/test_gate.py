from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from kgraph.learning import gate
from kgraph.learning.lessons import Claim, Tally
from kgraph.learning.words import jaccard


def claim(**fields):
    usual = {
        "when": "running `alembic upgrade head` on PostgreSQL",
        "then": "OperationalError: deadlock detected on table orders",
        "because": "the index build waits behind open writers",
        "fix": "use `CONCURRENTLY` with `autocommit_block`",
        "remedy": ["concurrently", "autocommit", "block"],
        "by": "model",
    }
    return Claim(**usual | fields)


def known(stored, **fields):
    return SimpleNamespace(value=stored.text), Tally(claim=stored, confirmed_at=datetime.now(UTC), **fields)


def judge(new, *stored, similar=(), shown=()):
    return gate.judge(new, [known(each) for each in stored], similar, shown)


def test_a_new_specific_actionable_claim_passes():
    assert judge(claim()) == gate.Ruling(opposes=[])


@pytest.mark.parametrize(
    "fields",
    [
        {"when": "writing code", "then": "things go wrong", "fix": "be careful"},
        {"when": "writing code", "then": "things go wrong"},
        {"fix": "be more careful BECAUSE it matters"},
        {"then": ""},
    ],
)
def test_the_form_of_a_lesson_does_not_pass_the_gate(fields):
    assert judge(claim(**fields)).refusal == "too vague"


def test_novelty_is_measured_against_the_store():
    said = SimpleNamespace(value=f"{claim().situation} {claim().because}")
    assert judge(claim(), similar=[said]).refusal == "known already"
    assert judge(claim(), similar=[SimpleNamespace(value="PostgreSQL holds the orders")]).refusal is None


@pytest.mark.parametrize(("word", "duplicate"), [("deadlock", True), ("hangup", False)])
def test_claims_of_one_error_family_are_duplicates_sooner(word, duplicate):
    old = claim(then=f"OperationalError: {word} detected on table orders")
    new = claim(then=f"OperationalError: {word} detected while altering big old invoices")
    assert 0.65 <= jaccard(old.words, new.words) < 0.8
    assert bool(judge(new, old).twin) == duplicate


def test_nearly_the_same_words_are_a_duplicate_in_any_family():
    old, new = claim(then="Hangup 5001 on orders"), claim(then="Hangup 5001 on invoices")
    assert jaccard(old.words, new.words) >= 0.8
    assert judge(new, old).twin


@pytest.mark.parametrize("fix", ["never use", "do not use", "don't use", "avoid"])
def test_a_claim_that_negates_another_is_kept_and_opposes_it(fix):
    ruling = judge(claim(fix=f"{fix} `CONCURRENTLY` with `autocommit_block`"), claim())
    assert (ruling.refusal, ruling.twin, len(ruling.opposes)) == (None, None, 1)


def test_the_same_words_with_another_fix_are_no_duplicate():
    old, new = claim(fix="set `timeout=30`", remedy=["30"]), claim(fix="set `timeout=5`", remedy=["5"])
    assert jaccard(old.words, new.words) >= 0.8
    assert judge(new, old) == gate.Ruling(opposes=[])
