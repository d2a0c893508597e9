"""The Events tab: every event, filtered, with the selected one's detail."""

from diagtui.ui.event_table import event_cells, event_columns, event_query, row_detail
from diagtui.ui.excerpts import calls_of, shows_texts, text_finder
from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.widgets.page import EVENTS, TablePage, page_title
from diagtui_core.snapshot import Finding
from diagtui_core.tables import Row, Table
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.outline import Outline, Rows
from diagtui_core.timeline.replay import next_marked
from diagtui_core.timeline.selection import Filter, Query
from diagtui_core.wording.language import _, ngettext

_HIDDEN_PROBLEMS_SKIPPED = 5_000
_NO_ROWS = Rows((), ())
PROBLEM_MARKS = (Mark.WARNING, Mark.ERROR, Mark.WAIT)


class EventsPage(TablePage):
    _frame: GoalFrame

    def __init__(self, keymap: Keymap, frame: GoalFrame) -> None:
        super().__init__(keymap)
        self.filter_text = ""
        self.with_routine = False
        # Every event has a row of its own.
        self.expanded = False
        self._frame = frame
        self._outline: Outline | None = None
        self._listed = _NO_ROWS
        self._indexing = False
        # The event to put the cursor on, once the index has got that far.
        self._wanted: int | None = None

    @property
    def can_collapse(self) -> bool:
        """Whether repeats may be folded. Search results are not consecutive, so they never are."""
        wanted = Filter.parse(self.filter_text)
        return not (self.with_routine or wanted.words or wanted.excluded)

    @property
    def is_on_a_call(self) -> bool:
        """Whether the selected row is one call whose text is shown. Enter then shows it in full."""
        row = self._listed.at(self.rows.cursor)
        return bool(row and row.rounds == 1 and shows_texts(self._frame) and calls_of(row, self._frame))

    @property
    def _brief(self) -> bool:
        return self.can_collapse and not self.expanded

    @property
    def _span(self) -> tuple[int, int]:
        """The places in the history of the selected row's first event and its last."""
        if row := self._listed.at(self.rows.cursor):
            return row.round[0], row.last
        return self._frame.count, self._frame.count

    def work(self) -> bool:
        """Extends the index by one slice, and says whether more is left."""
        return self._frame.snapshot is not None and self._index().work()

    def show_frame(self, frame: GoalFrame) -> None:
        before, self._frame = self._outline, frame
        if frame.snapshot is None:
            self._listed = _NO_ROWS
            self.rows.show_table(frame.table(EVENTS))
            self.rows.caption(page_title(EVENTS))
            return
        outline = self._index()
        was_indexing, indexing = self._indexing, outline.work()
        self._indexing = indexing
        self._listed = outline.rows(frame.count)
        empty = _("Searching…") if indexing else _("No event matches.") if frame.count else _("No event yet.")
        columns = event_columns(frame, brief=outline.brief, with_routine=self.with_routine)
        table = Table(columns, len(self._listed.ends), self._row, "", empty, True)
        cursor = None if self._wanted is None else self._listed.row_of(self._wanted)
        if self._wanted is not None and (outline.scanned > self._wanted or not indexing):
            self._wanted = None
        self.rows.show_table(
            table, cursor, recount=indexing or was_indexing or before is not outline or cursor is not None
        )
        self.rows.caption(
            _("Events matching {words}").format(words=self.filter_text)
            if self.filter_text
            else page_title(EVENTS),
            self._state(frame.count - outline.count_before(frame.count), indexing),
        )
        self.show_selected((frame.content, outline, self._span))

    def reveal(self, finding: Finding) -> bool:
        position = self._frame.position_of(finding)
        if position is not None:
            self.expanded = True
            self.reveal_position(position)
        return position is not None

    def reveal_position(self, position: int) -> None:
        """Selects an event, and clears any filter that hides it."""
        history = self._frame.evidence.history
        if position < len(history) and not self._index().admits(position):
            self.filter_text = ""
            self.with_routine |= history.label_at(position).routine
        self._index()
        self.rows.move_to(0)
        self.rows.following, self._wanted = False, position

    def jump_to_problem(self, direction: int, *, from_end: bool = False) -> bool:
        frame, outline = self._frame, self._outline
        if frame.snapshot is None or outline is None:
            return False
        also = problem_positions(frame)
        target: int | None = (-1 if direction > 0 else frame.count) if from_end else self._span[direction > 0]
        for _skipped in range(_HIDDEN_PROBLEMS_SKIPPED):
            if target is not None:
                target = next_marked(outline.history, PROBLEM_MARKS, target, direction, also)
            if target is None or target >= frame.count:
                break
            if outline.admits(target):
                self.reveal_position(target)
                return True
        return False

    @property
    def _query(self) -> Query:
        return event_query(self._frame, self.filter_text, brief=self._brief, with_routine=self.with_routine)

    def _index(self) -> Outline:
        old, query, history = self._outline, self._query, self._frame.evidence.history
        by_text = shows_texts(self._frame) and bool(
            query.filter.words or Filter.parse(self.filter_text).excluded
        )
        wanted = (history, query, self._brief, by_text)
        if old and (old.history, old.query, old.brief, old.text_at is not None) == wanted:
            return old
        if old and old.history is history and not self.rows.following and self._wanted is None:
            self._wanted = self._span[0]
        text_at = text_finder(self._frame) if by_text else None
        self._outline, self._listed = Outline(history, query, text_at, brief=self._brief), _NO_ROWS
        return self._outline

    def _row(self, index: int) -> Row:
        frame, outline, row = self._frame, self._outline, self._listed.at(index)
        if outline is None or row is None:
            return Row(())
        line = frame.evidence.history.line_at(row.round[0])
        return Row(event_cells(row, frame, brief=outline.brief), line, lambda: row_detail(row, frame))

    def _state(self, hidden: int, indexing: bool) -> str:
        waiting = self.rows.waiting
        narrowed = self.filter_text or self._frame.selection.hides_other_sessions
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
