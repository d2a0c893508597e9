"""The Events tab: every event, filtered, with the selected one's detail."""

from diagtui.ui.event_table import event_cells, event_columns, event_detail
from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.widgets.page import EVENTS, TablePage, page_title
from diagtui_core.snapshot import Finding
from diagtui_core.tables import Row, Table
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.replay import next_marked
from diagtui_core.timeline.selection import Filter, Query, Selection
from diagtui_core.wording.language import _, ngettext

_HIDDEN_PROBLEMS_SKIPPED = 5_000
PROBLEM_MARKS = (Mark.WARNING, Mark.ERROR, Mark.WAIT)


class EventsPage(TablePage):
    def __init__(self, keymap: Keymap) -> None:
        super().__init__(keymap)
        self.filter_text = ""
        self.with_routine = False
        self._frame: GoalFrame | None = None
        self._selection: Selection | None = None
        self._recorded = 0
        # The event to put the cursor on, once the index has got that far.
        self._wanted: int | None = None

    @property
    def position(self) -> int:
        """The selected event's place in the history."""
        if self._selection is None or self._frame is None:
            return 0
        cursor = self.rows.cursor
        return self._selection.positions[cursor] if cursor < self._recorded else self._frame.count

    def work(self) -> bool:
        """Extends the index by one slice, and says whether more is left."""
        return (
            self._frame is not None and self._frame.snapshot is not None and self._index(self._frame).work()
        )

    def show_frame(self, frame: GoalFrame) -> None:
        before, self._frame = self._selection, frame
        if frame.snapshot is None:
            self._recorded = 0
            self.rows.show_table(frame.table(EVENTS))
            self.rows.caption(page_title(EVENTS))
            return
        selection = self._index(frame)
        indexing = selection.work()
        self._recorded = selection.count_before(frame.count)
        empty = _("Searching…") if indexing else _("No event matches.") if frame.count else _("No event yet.")
        table = Table(
            event_columns(frame, with_routine=self.with_routine),
            self._recorded,
            self._row,
            "",
            empty,
            True,
        )
        cursor = None if self._wanted is None else selection.count_before(self._wanted)
        if self._wanted is not None and (selection.scanned > self._wanted or not indexing):
            self._wanted = None
        self.rows.show_table(table, cursor, recount=indexing or before is not selection or cursor is not None)
        self.rows.caption(
            _("Events matching {words}").format(words=self.filter_text)
            if self.filter_text
            else page_title(EVENTS),
            self._state(frame, indexing),
        )
        self.show_selected((frame.content, selection, self._recorded, self.position))

    def reveal(self, finding: Finding) -> bool:
        frame = self._frame
        position = frame.position_of(finding) if frame else None
        if position is not None:
            self.reveal_position(position)
        return position is not None

    def reveal_position(self, position: int) -> None:
        """Lifts whatever would hide the event."""
        if self._frame is None:
            return
        history = self._frame.evidence.history
        if position < len(history) and not self._query(self._frame).admits_event(history.event(position)):
            self.filter_text = ""
            self.with_routine |= history.label_at(position).routine
        self._index(self._frame)
        self.rows.move_to(0)
        self.rows.following, self._wanted = False, position

    def jump_to_problem(self, direction: int, *, from_end: bool = False) -> bool:
        frame, selection = self._frame, self._selection
        if frame is None or frame.snapshot is None or selection is None:
            return False
        also = problem_positions(frame)
        target: int | None = (-1 if direction > 0 else frame.count) if from_end else self.position
        for _skipped in range(_HIDDEN_PROBLEMS_SKIPPED):
            if target is not None:
                target = next_marked(selection.history, PROBLEM_MARKS, target, direction, also)
            if target is None or target >= frame.count:
                break
            if selection.query.admits_event(selection.history.event(target)):
                self.reveal_position(target)
                return True
        return False

    def _query(self, frame: GoalFrame) -> Query:
        session = frame.snapshot.session if frame.snapshot and frame.evidence.picked else None
        return Query(Filter.parse(self.filter_text), self.with_routine, session)

    def _index(self, frame: GoalFrame) -> Selection:
        old, query, history = self._selection, self._query(frame), frame.evidence.history
        if old and old.history is history and old.query == query:
            return old
        if old and old.history is history and not self.rows.following and self._wanted is None:
            self._wanted = self.position
        self._selection, self._recorded = Selection(history, query), 0
        return self._selection

    def _row(self, index: int) -> Row:
        frame, selection = self._frame, self._selection
        assert frame is not None and selection is not None
        if index >= min(self._recorded, len(selection.positions)):
            return Row(())
        position = selection.positions[index]
        event = frame.evidence.event(position)
        return Row(event_cells(event, frame), event.line, lambda: event_detail(event, position, frame))

    def _state(self, frame: GoalFrame, indexing: bool) -> str:
        hidden, waiting = frame.count - self._recorded, self.rows.waiting
        narrowed = self.filter_text or frame.evidence.picked
        left_out = _("{count:,} hidden") if narrowed else _("{count:,} routine hidden")
        below = ngettext("{count:,} new row below", "{count:,} new rows below", waiting)
        parts = [
            _("searching…") if indexing else left_out.format(count=hidden) if hidden else "",
            _("following") if self.rows.following else _("not following"),
            below.format(count=waiting) if waiting else "",
        ]
        return " · ".join(filter(None, parts))


def problem_positions(frame: GoalFrame) -> list[int]:
    """Where findings rest on events that bear no mark of their own, such as the start of a loop."""
    findings = frame.snapshot.findings if frame.snapshot else ()
    positions = (frame.position_of(f) for f in findings if f.severity.rank and f.page == EVENTS and f.time)
    return [position for position in positions if position is not None]
