import json

import pytest
from openinference.semconv.trace import DocumentAttributes, OpenInferenceSpanKindValues, SpanAttributes
from opentelemetry.sdk.trace import TracerProvider

from kgraph.memoryflow import (
    MemoryFlowError,
    Version,
    bind_metadata,
    from_openinference,
    from_otel,
    retrieved_versions,
    to_openinference,
    to_otel,
)
from kgraph.memoryflow.sample import sample

EVENTS = [json.loads(line) for line in sample().splitlines()]
DOCUMENTS = SpanAttributes.RETRIEVAL_DOCUMENTS


def through_a_span(attributes):
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("test")
    with tracer.start_as_current_span("memory", attributes=attributes | {"other": 1}) as span:
        return span.attributes


def test_every_event_survives_a_real_span():
    assert [from_otel(through_a_span(to_otel(event))) for event in EVENTS] == EVENTS


def test_otlp_json_spells_integers_as_strings():
    for event in EVENTS:
        pairs = [
            {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
            for key, value in to_otel(event).items()
        ]
        assert from_otel(pairs) == event


def test_a_retrieval_becomes_a_retriever_span_and_back():
    reads = [event for event in EVENTS if event["event_type"] == "MEM_READ"][:2]
    attributes = through_a_span(to_openinference(reads))
    assert attributes[SpanAttributes.OPENINFERENCE_SPAN_KIND] == OpenInferenceSpanKindValues.RETRIEVER.value
    assert attributes[f"{DOCUMENTS}.1.{DocumentAttributes.DOCUMENT_ID}"] == "api-style"
    assert (
        json.loads(attributes[SpanAttributes.METADATA])["memoryflow"]
        == from_openinference(attributes)
        == reads
    )
    assert [version.update_id for version in retrieved_versions(attributes)] == [
        r["update_id"] for r in reads
    ]


def test_versions_are_found_in_another_instrumentors_span_in_rank_order():
    versions = [Version(f"entry{n}", "u", "d") for n in range(12)]
    metadata = [*map(bind_metadata, versions), {"source": "unbound"}]
    attributes = {
        f"{DOCUMENTS}.{n}.{DocumentAttributes.DOCUMENT_METADATA}": json.dumps(one)
        for n, one in enumerate(metadata)
    }
    assert retrieved_versions(dict(sorted(attributes.items()))) == versions
    assert from_openinference(attributes) == []


@pytest.mark.parametrize(
    ("convert", "given", "message"),
    [
        (from_otel, {"http.method": "GET"}, "no attribute"),
        (from_otel, [1], "must be a mapping"),
        (from_otel, to_otel(EVENTS[1]) | {"memoryflow.weight": "0.5"}, "weight must be a fraction"),
        (from_openinference, {"metadata": '{"memoryflow": [{'}, "cut it short"),
        (from_openinference, {"metadata": '{"memoryflow": [1]}'}, "one JSON object"),
        (to_otel, {"event_type": "MEM_USE"}, "entry_id is required"),
    ],
)
def test_what_is_no_event_is_refused(convert, given, message):
    with pytest.raises(MemoryFlowError, match=message):
        convert(given)
