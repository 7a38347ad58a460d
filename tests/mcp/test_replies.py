import json

from hypothesis import example, given
from hypothesis import strategies as st

from kgraph.mcp.replies import MOST_BYTES, render
from kgraph.model import Notice

TEXTS = st.builds(str.__mul__, st.sampled_from('a"\0字😀'), st.sampled_from([0, 10, 3000, 30_000]))
VALUES = st.recursive(
    TEXTS | st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(TEXTS, inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from("abc"), VALUES), st.lists(TEXTS, max_size=15))
@example({}, ["\0" * 500] * 10)
def test_a_reply_always_fits_and_admits_any_cut(reply, notices):
    text = render(reply, [Notice("code", notice) for notice in notices])
    assert len(text.encode()) <= MOST_BYTES
    shown = json.loads(text)
    said = shown.pop("notices", [""])
    assert shown == reply or "fit in one reply" in said[-1]
