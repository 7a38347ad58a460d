from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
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
        "Sun Mar 01 2026 15:30:00 GMT+0100",
        "2026-03-01 09:30 UTC-5",
        "SUN 1ST MARCH 2026 2:30PM",
        "01-Mar-2026 14:30",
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
        "1 Mar 2026 9:00 MSK",
        "10:30 March 2026",
        "March 2026 2 PM",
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


@pytest.mark.parametrize("typed", ["", "0", "-5m", "7x", "d", "nan", "1e99", "6M", "1h and a bit"])
def test_a_bad_duration_names_the_units(typed):
    with pytest.raises(InvalidInput, match=r"^ttl: .*90m or 7d"):
        parse_duration(typed, "ttl")


PIECES = [*"0123456789-/:.+, TZdhmM", "2026", "2026-03-01", "March", "14:30", "GMT", "PM", "th", "٣", "e9"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text() | st.floats() | st.integers())
def test_anything_is_read_or_refused(typed):
    with suppress(InvalidInput):
        time = parse_time(typed, "field")
        assert (type(time), time.tzinfo) == (datetime, UTC)
    with suppress(InvalidInput):
        assert timedelta(0) < parse_duration(typed, "field") <= timedelta(days=365_000)


@given(st.integers(0, 1 << 32), st.integers(-48, 56))
def test_every_spelling_keeps_the_moment(seconds, quarters):
    time = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    for form in ("%Y-%m-%dT%H:%M:%S%z", "%a %b %d %Y %H:%M:%S GMT%z", "%d %B %Y %I:%M:%S %p %z"):
        assert parse_time(time.strftime(form), "at") == time
