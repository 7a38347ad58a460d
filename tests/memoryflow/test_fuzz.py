"""Any configuration, certificate or span is taken, or refused with a MemoryFlowError. test_stream has the events."""

import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph import memoryflow
from kgraph.memoryflow import Config, Emitter, MemoryFlowError, audit, text
from kgraph.memoryflow.config import STARTER, Limits
from kgraph.memoryflow.sample import sample
from kgraph.memoryflow.verifier import judge
from tests.fuzzing import AWKWARD, altered, pumped
from tests.memoryflow.streams import codes, printed

EVENTS = [json.loads(line) for line in sample().splitlines()]
WRITE, READ = (
    next(each for each in EVENTS if each["event_type"] == kind) for kind in ("MEM_WRITE", "MEM_READ")
)
WORDS = [*AWKWARD, "0", "01", "1/0", "9" * 5000, "[" * 5000, "{}", "P0"]


@settings(max_examples=60)
@given(altered(STARTER | {"risk_weight_map": {"0": 0, "2": 5}}, WORDS))
def test_any_configuration_is_refused_or_can_be_audited_with(value):
    with suppress(MemoryFlowError):
        report = audit(sample(), Config.parse(value))
        assert json.loads(printed(report))["status"] in report.to_html()


@given(altered({"status": "VALID", "diagnostics": [{"code": "C", "message": "m", "line": 1}]}, WORDS))
def test_any_certificate_is_refused_or_explained_in_printable_text(certificate):
    with suppress(MemoryFlowError):
        assert text.explanation(certificate).replace("\n", "").isprintable()


SPAN = memoryflow.to_otel(WRITE) | memoryflow.to_openinference([READ])
OTLP = [{"key": key, "value": {"stringValue": str(value)}} for key, value in SPAN.items()]


@settings(max_examples=150)
@given(altered(SPAN, WORDS) | altered(OTLP, WORDS))
def test_any_span_is_refused_or_gives_sound_events(attributes):
    with suppress(MemoryFlowError):
        event = memoryflow.from_otel(attributes)
        assert memoryflow.validate(json.dumps(event).encode())["valid"]
    with suppress(MemoryFlowError):
        assert memoryflow.from_openinference(attributes) in ([], [READ])
    with suppress(MemoryFlowError):
        assert len(memoryflow.retrieved_versions(attributes)) <= 1


@given(pumped([*'{}[]",:\\\r 9-e.', '"a":', "\\u0022", "\\ud800", "null"], 3_000))
def test_any_repeated_text_is_diagnosed(line):
    assert audit(line.encode()).status == "INVALID"


@given(st.binary(max_size=8), st.integers(0, len(sample())))
def test_an_emitter_refuses_a_damaged_file_or_carries_it_on(tmp_path_factory, noise, at):
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_bytes(data := sample()[:at] + noise)
    try:
        Emitter(path).write("new", "text")
    except MemoryFlowError:
        assert path.read_bytes() == data
    else:
        assert memoryflow.validate(path)["valid"]


def test_a_configuration_file_is_read_or_named(tmp_path):
    path = tmp_path / "memoryflow.json"
    path.write_text("\ufeff" + json.dumps(STARTER))
    assert Config.load(path) == Config("P1", 300_000, 300_000, 300_000)
    path.write_text("[" * 100_000)
    with pytest.raises(MemoryFlowError, match=r"memoryflow\.json is not JSON"):
        Config.load(path)


def test_reading_stops_once_the_faults_pass_their_limit():
    report = judge(b"{}\n" * 100, Config(), Limits(faults=50))
    assert (report.status, codes(report)[0], len(codes(report))) == ("INVALID", "JSONL_READ_ERROR", 57)


@pytest.mark.parametrize("source", [io.StringIO("{}"), EVENTS, None])
def test_what_is_no_stream_is_refused(source):
    with pytest.raises(MemoryFlowError, match="bytes, a path"):
        audit(source)


def test_a_name_that_ends_often_gets_one_life_after_another():
    flow = Emitter([].append)
    for _ in range(50):
        flow.write("a", "text")
        flow.delete("a")
    assert flow.write("a", "text").entry_id == "a#life51"
