"""The event list in brief: which events share a row, however they arrive."""

from array import array

from hypothesis import given
from hypothesis import strategies as st

from diagtui_core.timeline.history import History, Label
from diagtui_core.timeline.outline import Outline
from diagtui_core.timeline.selection import Query


def grow(history, letters):
    """A small letter is a call, its capital the result, and a full stop something else."""
    for letter in letters:
        kind = "noted" if letter == "." else "tool_called" if letter.islower() else "tool_completed"
        history.append(len(history), len(history), 0, history.label_id(Label(kind, letter.lower())), 0)


def outlined(letters):
    history = History()
    history.add_owner("")
    grow(history, letters)
    outline = Outline(history, Query(), brief=True)
    while outline.work():
        pass
    return outline


def told(outline, letters):
    rows = outline.rows(len(letters))
    outline_rows = map(rows.at, range(len(rows.ends)))
    return [("".join(letters[position] for position in s.round), s.rounds) for s in outline_rows]


def test_a_call_shares_a_row_with_its_result_and_a_cycle_with_its_repeats():
    letters = ".rRrR" + "aAbB" * 5_000 + "aAb"
    expected = [(".", 1), ("rR", 1), ("rR", 1), ("aAbB", 5_000), ("aA", 1), ("b", 1)]
    assert told(outlined(letters), letters) == expected


def test_calls_that_run_side_by_side_are_not_given_each_others_results():
    for letters in ("aaAA", "aaAaAA", "abaABA"):
        assert told(outlined(letters), letters) == [(letter, 1) for letter in letters]


runs = st.builds(str.__mul__, st.text("aAbB.", min_size=1, max_size=13), st.integers(1, 12))


@given(st.lists(runs, max_size=6).map("".join), st.data())
def test_the_rows_are_the_same_live_in_replay_and_after_a_late_event(letters, data):
    whole, cut = outlined(letters), data.draw(st.integers(0, len(letters)))
    expected = told(whole, letters)
    assert "".join(round * rounds for round, rounds in expected) == letters

    live = outlined(letters[:cut])
    assert told(whole, letters[:cut]) == told(live, letters[:cut])
    for letter in letters[cut:]:
        grow(live.history, letter)
        live.work()
    assert told(live, letters) == expected

    for column in filter(lambda value: isinstance(value, array), vars(live.history).values()):
        del column[cut:]
    grow(live.history, letters[cut:][::-1])
    live.history.reordered(cut)
    live.work()
    changed = letters[:cut] + letters[cut:][::-1]
    assert told(live, changed) == told(outlined(changed), changed)


def test_an_outline_can_stop_at_a_cursor():
    history = outlined("aAbBcCdD").history
    outline = Outline(history, Query(), brief=True, start=2)
    assert outline.work(4) and list(outline.positions) == [2, 3, 4, 5]
