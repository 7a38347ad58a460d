import json
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.memoryflow import Config, MemoryFlowError, audit, diff, digest
from kgraph.memoryflow.config import Limits
from kgraph.memoryflow.events import TYPES
from kgraph.memoryflow.sample import sample
from kgraph.memoryflow.verifier import judge
from tests.memoryflow.streams import (
    codes,
    correct,
    declare,
    event,
    judged,
    lines,
    numbered,
    printed,
    use,
    value,
    verify,
    write,
)


def test_the_sample_has_every_event_type_and_is_valid_under_p0():
    report = audit(sample(), Config("P0"))
    assert report.status == "VALID"
    assert {one["event_type"] for one in report.certificate["validation"]["events"]} == set(TYPES)
    assert {(late.entry_id, late.reason, late.reads, late.uses) for late in report.still_used} == {
        ("api-style", "superseded", 3, 1),
        ("on-call", "stale", 1, 1),
        ("on-call", "deleted", 0, 1),
    }


@given(st.permutations(sample().splitlines(keepends=True)))
def test_arrival_order_changes_no_result(shuffled):
    config = Config("P0", 300_000, 1000, 300_000)
    ordered, arrived = audit(sample(), config).certificate, audit(b"".join(shuffled), config).certificate
    for part in ("status", "metrics", "counters", "entries", "obligations"):
        assert arrived[part] == ordered[part]


def test_the_certificate_is_sorted_json_indented_by_two():
    for report in (
        audit(b""),
        audit(sample()),
        judged(*(write(n, f"e{n}") for n in range(1001)), profile="P1"),
    ):
        assert printed(report) == json.dumps(report.certificate, sort_keys=True, indent=2) + "\n"


def test_other_processes_print_the_same_bytes_and_load_nothing_else_of_kgraph(tmp_path):
    faulty = sample() + lines(numbered({"z": 1, "y": 2, "event_type": "MEM_READ"}))
    script = (
        "import sys; from kgraph.memoryflow import audit;"
        "audit(sys.stdin.buffer).write_json(sys.stdout);"
        "assert {m.split('.')[1] for m in sys.modules if m.startswith('kgraph.')} <= {'memoryflow', 'errors'}"
    )
    for seed in ("1", "2"):
        output = subprocess.check_output(
            [sys.executable, "-c", script], input=faulty, env={"PYTHONHASHSEED": seed}
        )
        assert output.decode() == printed(audit(faulty))


def test_obligations_record_how_each_ended():
    report = judged(
        declare(), write(0), write(5, update="u2"), verify(15, "PASS", update="u2"),
        write(20, update="u3"), use(30, update="u3"), verify_deadline_ms=10,
    )  # fmt: skip
    ends = ("status", "gen", "invalidated_ms", "satisfied_ms", "expired_ms")
    assert [[one[key] for key in ends] for one in report.certificate["obligations"]] == [
        ["INVALIDATED_BY_MUTATION", 1, 5, None, None],
        ["SATISFIED", 2, None, 15, None],
        ["EXPIRED", 3, None, None, 30],
    ]
    assert value(report, "vuf") == "1/3"


def test_a_use_in_the_millisecond_of_the_write_fails_uptake_for_good():
    assert value(judged(declare(), write(), use(0), use(1), uptake_horizon_ms=9), "uptake") == "0/1"
    assert value(judged(declare(), write(), use(9), uptake_horizon_ms=9), "uptake") == "1/1"


def test_staleness_uses_the_facts_in_force_for_each_version():
    half = {"num": "1", "den": "2"}
    report = judged(
        declare(), write(0, risk_level=3), correct(150, corrected_weight=half), use(300, update="u2")
    )
    assert value(report, "staleness_exposure_integral") == "75/1"
    assert value(report, "risk_exposure_integral") == "225/1"
    assert value(report, "instantaneous_risk_exposure") == "3/2"


def test_a_correction_closes_the_oldest_failure_even_on_a_deleted_entry():
    deleted = event("MEM_DELETE", 3, entry_id="a")
    report = judged(
        declare(), write(), verify(1, "FAIL"), verify(2, "FAIL"), deleted, correct(9), profile="P1"
    )
    assert (codes(report), value(report, "correction_latency")) == (["CORRECT_TERMINAL_ENTRY"], [8])


def test_a_declared_update_id_without_a_digest_is_current_but_unbound():
    report = judged(declare(update_id="u1"), use(1, update="u0"), write(2), profile="P2")
    assert codes(report) == ["REFERENCE_TARGET_VERSION_UNKNOWN", "REFERENCE_UPDATE_MISMATCH"]
    assert (report.status, report.certificate["counters"]["effective_writes"]) == ("BEST_EFFORT", 1)


def test_a_versionless_read_makes_read_uptake_noncomparable():
    read = event("MEM_READ", 5, entry_id="a", request_id="r")
    metrics = judged(declare(), write(), read, profile="P2", uptake_horizon_ms=9).score()["metrics"]
    statuses = [metrics[name]["status"] for name in ("read_uptake", "uptake", "vuf")]
    assert statuses == ["NONCOMPARABLE", "BEST_EFFORT", "NOT_COMPUTABLE"]


@pytest.mark.parametrize(
    ("changes", "sound"),
    [
        ({}, True),
        ({"source_content": {"é": 2}}, False),
        ({"source_content": 1.0}, False),
        ({"hash_alg": "shake_128"}, False),
        ({"hash_alg": "no\0such"}, False),
        ({"kind": ["hash_link"]}, False),
    ],
)
def test_a_hash_link_must_fit_its_content(changes, sound):
    link = {"kind": "hash_link", "hash_alg": "sha256", "source_uri": "u", "source_content": {"é": 1}}
    report = judged(declare(), write(provenance=link | {"source_digest": digest({"é": 1})} | changes))
    assert report.certificate["obligations"][0]["has_provenance"] is sound
    assert codes(report) == ([] if sound else ["INVALID_PROVENANCE"])


def test_results_of_thousands_of_digits_are_exact():
    denominators = [10**1000 + n for n in range(1, 9)]
    writes = [write(0, str(n), weight={"num": "1", "den": str(den)}) for n, den in enumerate(denominators)]
    stream = lines(numbered(*writes, use(200, "0")))
    report = audit(stream)
    exact = sum(Fraction(1, den) for den in denominators)
    measured = json.loads(printed(report))["metrics"][7]["value"]
    assert len(measured["den"]) > 7000
    assert (Decimal(measured["num"]), Decimal(measured["den"])) == (exact.numerator, exact.denominator)
    assert "~8.000000e-1000" in report.to_html()
    with pytest.raises(MemoryFlowError, match="common denominator"):
        judge(stream, Config(), Limits(denominator_digits=5000))


def test_diff_pairs_the_metrics_by_name():
    result = diff(audit(b""), audit(sample()))
    assert [row["name"] for row in result["metrics"]] == sorted(audit(b"").score()["metrics"])
    assert result["metrics"][-3] == {
        "name": "zombie_count",
        "before": None,
        "before_status": "NOT_COMPUTABLE",
        "after": 1,
        "after_status": "VALID",
    }


def test_the_page_shows_a_streams_text_as_text():
    name = "<img src=x>"
    used_late = judged(declare(0, name), write(0, name), use(500, name)).to_html()
    refused = judged(declare(**{name: 1})).to_html()
    for page in (used_late, refused):
        assert name not in page
        assert "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(
    "settings",
    [
        [],
        {"profile": "p0"},
        {"horizon": 1},
        {"uptake_horizon_ms": 0},
        {"verify_deadline_ms": True},
        {"correction_horizon_ms": 1.0},
        {"schema": "memoryflow/config/2.0"},
        {"risk_weight_map": []},
        {"risk_weight_map": {"high": 1}},
        {"risk_weight_map": {"1": -1}},
        {"risk_weight_map": {"1": 1, "01": 2}},
    ],
)
def test_a_bad_configuration_is_refused(settings):
    with pytest.raises(MemoryFlowError):
        Config.parse(settings)


def test_null_means_unset_and_an_empty_risk_map_is_a_map():
    assert Config.parse({"profile": None, "note": "x", "risk_weight_map": {}}) == Config(risk_weight_map={})
    assert codes(judged(declare(), write(), risk_weight_map={})) == ["RISK_WEIGHT_UNDECLARED"]
