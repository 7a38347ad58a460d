from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.clock import parse_duration, parse_time
from kgraph.errors import InvalidInput

MOMENT = datetime(2026, 3, 1, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "typed",
    [
        "2026-03-01T14:30:00Z",
        "2026-03-01 14:30",
        " 2026-03-01T15:30+01:00 ",
        "2026-03-01 14:30:00 UTC",
        "2026/3/1 14:30",
        "1 March 2026 14:30",
        "Mar 1, 2026 2:30 PM",
        "Sun, 01 Mar 2026 15:30:00 +0100",
        "1772375400",
        1772375400,
        1772375400000,
    ],
)
def test_spellings_of_one_time(typed):
    assert parse_time(typed, "at") == MOMENT


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "now",
        "14:30",
        "01/02/2026",
        "March 2026",
        "2026-13-01",
        "P1D",
        "1 Mar 2026 9:00 EST",
        float("nan"),
    ],
)
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(InvalidInput, match=r"^at: "):
        parse_time(typed, "at")


@pytest.mark.parametrize(
    "typed", [5400, "5400", "90m", "1.5h", "1h 30m", "90 Minutes", timedelta(minutes=90)]
)
def test_spellings_of_one_duration(typed):
    assert parse_duration(typed, "ttl") == timedelta(minutes=90)


@pytest.mark.parametrize("typed", ["", "0", "-5m", "7x", "d", "nan", "1e99", "1h and a bit"])
def test_a_bad_duration_names_the_units(typed):
    with pytest.raises(InvalidInput, match=r"^ttl: .*90m or 7d"):
        parse_duration(typed, "ttl")


@given(st.text(alphabet="0123456789-/:.+ TZdhmMarch", max_size=30) | st.floats())
def test_anything_is_read_or_refused(typed):
    for parse, kind in ((parse_time, datetime), (parse_duration, timedelta)):
        try:
            outcome = parse(typed, "field")
        except InvalidInput as refusal:
            outcome = refusal
        assert isinstance(outcome, kind | InvalidInput)
