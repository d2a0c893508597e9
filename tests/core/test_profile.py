"""A run cut into slices of time."""

from hypothesis import given
from hypothesis import strategies as st

from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import History, Label, Mark
from diagtui_core.timeline.profile import profile


def history_of(*events):
    history = History()
    for line, (time, label) in enumerate(events, 1):
        history.append(time, line, 0, history.label_id(label), 0)
    return history


@given(st.lists(st.integers(1, 500), min_size=1).map(sorted), st.integers(1, 90))
def test_each_event_falls_in_the_slice_of_its_time(times, width):
    start, length = times[0], times[-1] - times[0] + 1
    slices = profile([history_of(*((time, Label("any")) for time in times))], start, times[-1], width)
    columns = [(time - start) * width // length for time in times]
    assert [piece.events for piece in slices] == [columns.count(column) for column in range(width)]


def test_of_several_files_the_rarest_mark_shows_and_work_outweighs_rest():
    failed, compacted = Label("failed", mark=Mark.WARNING), Label("compacted", mark=Mark.COMPACTION)
    parent = history_of((1, failed), (2, Label("ended", phase=Tone.MUTED)), (40, failed))
    child = history_of((3, compacted), (4, Label("called", phase=Tone.ACCENT)), (25, Label("answered")))
    for histories in ([parent, child], [child, parent]):
        slices = profile(histories, 1, 40, 4)
        assert [piece.mark for piece in slices] == [Mark.COMPACTION, Mark.NONE, Mark.NONE, Mark.WARNING]
        assert [piece.phase for piece in slices] == [Tone.ACCENT, Tone.ACCENT, Tone.ACTIVE, Tone.ACTIVE]
