"""What a memory gains from its place in a session. One that stands alone gains and loses nothing."""

import numpy as np

from kgraph.index.columns import Floats, Rows
from kgraph.index.keywords import Matches
from kgraph.index.view import SearchView

#: For the share of the query that a memory lacks and those within two places of it have.
NEARBY = 0.22
#: The share of a question's score that goes to what follows it.
ANSWER = 0.35
#: How far a memory is drawn towards the best of its session.
SESSION = 0.25
#: The gain of a turn such as `Ana: ...` when the query names its speaker.
SPEAKER = 0.25
#: Turns with fewer terms than this are more often small talk, and lose up to a quarter.
_FULL_TURN = 30


def in_session(view: SearchView, rows: Rows) -> Rows:
    """The places of those rows that belong to a session."""
    columns = view.table.columns
    return np.flatnonzero((columns["session"][rows] != 0) & ~columns["placeholder"][rows])


def passages(view: SearchView, rows: Rows) -> Rows:
    """For rows in sessions: the rows one and two places before, then one and two after, as four arrays."""
    view.table.order_sessions()
    before, after = view.table.columns["before"], view.table.columns["after"]
    return np.array([before[rows], before[before[rows]], after[rows], after[after[rows]]], np.intp)


def gains(view: SearchView, matches: Matches, rows: Rows, own: Floats, chance: float) -> dict[str, Floats]:
    """By signal, what each of the rows gains. All belong to sessions, and `own` holds their scores so far."""
    columns, around = view.table.columns, passages(view, rows)
    nearby = NEARBY * matches.coverage(np.bitwise_or.reduce(matches.bits(around)) & ~matches.bits(rows))
    order, previous = np.argsort(rows), around[0]
    place = order[np.searchsorted(rows, previous, sorter=order) % len(rows)]
    asked = (rows[place] == previous) & (previous != rows) & columns["asks"][previous]
    answer = np.where(asked, ANSWER * np.maximum(own[place] - chance, 0), 0)
    _, session = np.unique(columns["session"][rows], return_inverse=True)
    top = np.zeros(len(rows), np.float32)
    np.maximum.at(top, session, own)
    drawn = SESSION * (top[session] - own)
    total = own + nearby + answer + drawn
    speaker = SPEAKER * total * view.keywords.spoken_by(matches.terms, rows)
    kept = np.clip((columns["length"][rows] / _FULL_TURN) ** 0.2, 0.75, 1)
    brevity = (total + speaker) * (kept - 1) * ((around[0] != rows) | (around[2] != rows))
    return {"nearby": nearby, "answer": answer, "session": drawn, "speaker": speaker, "brevity": brevity}
