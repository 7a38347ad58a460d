import io
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.memoryflow import Config, audit, validate
from kgraph.memoryflow.config import Limits
from kgraph.memoryflow.events import MAX_LINE, READERS, _faults, read_event
from kgraph.memoryflow.sample import sample
from kgraph.memoryflow.verifier import judge
from tests.memoryflow.streams import codes, declare, lines, numbered, printed, verify, write

GOOD = lines(numbered(declare())).strip()


def faults(data):
    return [(one.get("line"), one["code"]) for one in validate(data)["diagnostics"]]


def extended(text):
    return GOOD[:-1] + b', "extensions": ' + text + b"}"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b" \t", "JSONL_BLANK_LINE"),
        (b"\xef\xbb\xbf" + GOOD, "JSON_PARSE_ERROR"),
        (GOOD.decode().encode("utf-16"), "JSON_PARSE_ERROR"),
        (extended(b'{"a": "\xff"}'), "JSON_PARSE_ERROR"),
        (extended(b'{"a": "\\ud800"}'), "JSON_PARSE_ERROR"),
        (extended(b'{"\\udc00": 1}'), "JSON_PARSE_ERROR"),
        (extended(b'{"a": 1e999}'), "JSON_PARSE_ERROR"),
        (extended(b'{"a": -Infinity}'), "JSON_PARSE_ERROR"),
        (extended(b'{"a": ' + b"9" * 5000 + b"}"), "JSON_PARSE_ERROR"),
        (extended(b'{"a": [{"b": 1, "\\u0062": 1}]}'), "JSON_PARSE_ERROR"),
        (extended(b'{"a": 1, "a": "\\u0022\\u0022"}'), "JSON_PARSE_ERROR"),
        (b"null", "EVENT_NOT_OBJECT"),
        (b"[" * 50_000 + b"]" * 50_000, "EVENT_NOT_OBJECT"),
        (extended(b'{"a":' * 63 + b"1" + b"}" * 63), "JSON_NESTING_TOO_DEEP"),
        (extended(b"[" * 50_000 + b"]" * 50_000), "JSON_NESTING_TOO_DEEP"),
        (GOOD.ljust(MAX_LINE), "JSONL_LINE_TOO_LARGE"),
    ],
    ids=range(16),
)
def test_an_unreadable_line_gets_one_diagnostic_with_its_number(line, code):
    assert faults(GOOD + b"\n" + line + b"\n") == [(2, code)]


@pytest.mark.parametrize(
    "data",
    [
        GOOD.ljust(MAX_LINE),
        GOOD.ljust(MAX_LINE - 1) + b"\r\n",
        extended(b'{"a":' * 62 + b"{}" + b"}" * 62),
        extended('{"a": "\\u0022 \\" \u2028 \x85 \\ud83d\\ude00", "b": 1.5}'.encode()),
    ],
    ids=range(4),
)
def test_lines_at_the_edge_are_accepted(data):
    assert faults(data) == []


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_any_line_ending_gives_the_same_events(end):
    assert validate(sample().replace(b"\n", end), include_events=True) == validate(
        sample(), include_events=True
    )


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("obs_time", "2026-02-30T00:00:00Z", {"INVALID_TIMESTAMP"}),
        ("obs_time", "2026-03-01T23:59:60Z", {"INVALID_TIMESTAMP"}),
        ("obs_time", "2026-03-01T00:00:00Z\n", {"INVALID_TIMESTAMP"}),
        ("obs_time", "0001-01-01T00:00:00+01:00", {"INVALID_TIMESTAMP"}),
        ("obs_time", "２０２６-03-01T00:00:00Z", {"INVALID_TIMESTAMP"}),
        ("obs_time", 5, {"INVALID_STRING", "INVALID_TIMESTAMP"}),
        ("event_time", None, set()),
        ("event_id", None, {"INVALID_STRING", "MISSING_EVENT_ID"}),
        ("event_id", "", {"EMPTY_IDENTIFIER", "MISSING_EVENT_ID"}),
        ("entry_id", "é" * 128, set()),
        ("entry_id", "😀" * 65, {"IDENTIFIER_TOO_LONG"}),
        ("ttl_ms", True, {"INVALID_NONNEGATIVE_INTEGER"}),
        ("ttl_ms", 2**70, {"INTEGER_TOO_LARGE"}),
        ("weight", {"num": "-1", "den": "-02"}, set()),
        ("weight", {"num": "1", "den": "0"}, {"INVALID_RATIONAL"}),
        ("weight", {"num": "١", "den": "1"}, {"INVALID_RATIONAL"}),
        ("rank", -1, {"UNKNOWN_FIELD", "INVALID_NONNEGATIVE_INTEGER"}),
        ("line", 1, {"UNKNOWN_FIELD"}),
    ],
)
def test_a_field_gets_all_its_faults(field, value, expected):
    found = validate(lines(numbered(write() | {field: value})))["diagnostics"]
    assert {(one["code"], one["field"], one["line"]) for one in found} == {
        (code, field, 1) for code in expected
    }


def test_an_array_is_no_verdict():
    assert faults(lines(numbered(verify(0, ["PASS"])))) == [(1, "INVALID_VERDICT")]


def test_times_are_floored_to_milliseconds_in_utc():
    stream = lines(numbered(declare() | {"obs_time": "1970-01-01T01:29:59.999999999+01:30"}))
    assert validate(stream, include_events=True)["events"][0]["order_key"] == [-1, "c", 1, "e1"]


def test_of_two_events_with_one_id_the_canonical_text_decides():
    one, other = numbered(declare(entry="b")) + numbered(declare(entry="a"))
    for events in ([one, other], [other, one]):
        assert [entry["entry_id"] for entry in audit(lines(events)).certificate["entries"]] == ["a"]


def test_a_missing_file_and_an_oversized_stream_are_diagnosed(tmp_path):
    missing = audit(tmp_path / "absent")
    assert (missing.status, missing.certificate["input_sha256"]) == ("INVALID", None)
    assert codes(missing) == ["JSONL_READ_ERROR"]
    assert codes(judge(io.BytesIO(sample()), Config(), Limits(size=100))) == ["JSONL_READ_ERROR"]
    assert codes(judge(b"\r" * 11, Config(), Limits(lines=10))) == ["JSONL_READ_ERROR"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["num", "den", "kind"]), inner),
    max_leaves=4,
)


@given(st.sampled_from(sorted(READERS)), JSON, st.sampled_from(["P0", "P1", "P2"]))
def test_any_value_in_any_field_is_accepted_or_diagnosed(field, value, profile):
    events = [json.loads(line) | {field: value} for line in sample().splitlines()]
    report = audit(lines(events), Config(profile))
    validation = json.loads(printed(report))["validation"]
    refused = {one["line"] for one in validation["diagnostics"] if one["severity"] == "ERROR"}
    assert len(refused) >= len(events) - validation["event_count"]
    assert report.status in report.to_html()


@given(st.integers(0, len(GOOD)), st.binary(min_size=1, max_size=4))
def test_damaged_bytes_are_accepted_or_diagnosed(at, noise):
    result = validate(GOOD[:at] + noise + GOOD[at:])
    refused = {one["line"] for one in result["diagnostics"] if one["severity"] == "ERROR"}
    assert len(refused) + result["event_count"] == result["total_lines"]


@pytest.mark.parametrize(
    "line", {json.loads(line)["event_type"]: line for line in sample().splitlines()}.values()
)
def test_the_quick_look_never_accepts_what_has_a_fault(line):
    odd = [None, True, -1, 0, 1.0, 2**63, "", "1", "x" * 257, "é" * 129, "x" * 513, "PASS", [], {}]
    for field, value in itertools.product(READERS, odd):
        fields = json.loads(line) | {field: value}
        diagnostics = []
        event = read_event(json.dumps(fields).encode(), 1, "P1", diagnostics)
        assert diagnostics == _faults(fields, 1, "P1")
        assert (event is None) == any(one["severity"] == "ERROR" for one in diagnostics)
