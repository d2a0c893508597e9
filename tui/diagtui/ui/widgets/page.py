"""A tab of the goal screen."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from diagtui.ui.excerpts import with_texts
from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.details import DetailPane
from diagtui.ui.widgets.lead import lead_lines
from diagtui.ui.widgets.rows import CursorList, TableRows
from diagtui_core.activity import Outlook
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Tone
from diagtui_core.tables import Detail, Table
from diagtui_core.wording.language import N_, _

_ROWS_SEARCHED = 20_000
_LEAST_PANE, _ROOM_FOR_THREE = 4, 42
# A table shows how long open things have lasted, so it is rebuilt this often.
_AGES_REFRESH = 5 * SECOND
# From this width on, panels stand side by side.
WIDE = 140
OVERVIEW, EVENTS = "overview", "events"
_TITLES = {
    OVERVIEW: N_("Overview"),
    EVENTS: N_("Events"),
    "turns": N_("Turns"),
    "tools": N_("Tools"),
    "integrity": N_("Integrity"),
    "usage": N_("Usage"),
    "operations": N_("Operations"),
    "decisions": N_("Decisions"),
    "state": N_("State"),
    "steps": N_("Steps"),
    "health": N_("Health"),
    "metrics": N_("Metrics"),
}


def page_title(page: str) -> str:
    return _(_TITLES.get(page, page.capitalize()))


def table_content(frame: GoalFrame) -> object:
    """Equal for two frames whose tables are the same."""
    snapshot = frame.snapshot
    at_rest = snapshot is None or snapshot.ended or snapshot.outlook is Outlook.IDLE
    return frame.content, at_rest or frame.view.as_of.micros // (1 if frame.replaying else _AGES_REFRESH)


class Page(Container):
    rows: CursorList

    @property
    def room(self) -> Size:
        """The page's size. Before the first layout: the screen's, less its title, tabs and keys."""
        return self.size if self.size.area else self.app.size - (0, 3)

    def show_frame(self, frame: GoalFrame) -> None:
        raise NotImplementedError

    def details(self) -> list[Detail]:
        """What the explain key shows in full."""
        raise NotImplementedError


class TablePage(Page):
    """Any table that a format supplies, with the selected row's detail beside it."""

    rows: TableRows
    _frame: GoalFrame | None = None

    def __init__(self, keymap: Keymap, page: str = "") -> None:
        super().__init__()
        self.page, self._keymap = page, keymap
        self.rows = TableRows(classes="panel list")
        self._lead, self._pane = Canvas(classes="panel lead"), DetailPane(keymap)
        self._lead.display = False
        self._pane_wants = _LEAST_PANE
        self._content: object = None
        self._selected: object = None

    def compose(self) -> ComposeResult:
        yield self._lead
        yield Container(self.rows, self._pane, classes="split")

    def on_resize(self) -> None:
        self._share_height()

    def show_frame(self, frame: GoalFrame) -> None:
        content = table_content(frame)
        table = self.rows.table if content == self._content else frame.table(self.page)
        self._content, self._frame = content, frame
        self.show_table(table, page_title(self.page), content)

    def show_table(self, table: Table, title: str, content: object) -> None:
        """Shows a table. `content` must stay equal for as long as the table does."""
        self.rows.show_table(table)
        self.rows.caption("" if table.lead else title, table.note and _(table.note))
        self._lead.display, height = bool(table.lead), self.app.size.height
        if table.lead:
            self._lead.caption(title, "", table.lead[0].tone)
            self._lead.show(lambda width, _height: lead_lines(table, width, height), (content, height))
        self.show_selected((content, self.rows.cursor))

    def show_selected(self, which: object) -> None:
        if which != self._selected:
            self._selected = which
            self._pane.show_detail(next(iter(self.details()), None))
            self._share_height()

    def _share_height(self) -> None:
        """Sizes the detail pane. It grows as needed and never shrinks, which would make the rows jump."""
        (width, room), wide = self.room, self.room.width >= WIDE
        has_room = wide or not self._lead.display or room >= _ROOM_FOR_THREE
        self._pane.display = has_room and (wide or self.rows.count > 0)
        self._pane_wants = max(self._pane_wants, self._pane.height_needed(width - 4, room) + 2)
        most = room * 2 // 5 if self._lead.display else max(room * 2 // 5, room - self.rows.count - 3)
        self._pane.styles.height = "100%" if wide else min(self._pane_wants, max(most, _LEAST_PANE))

    def details(self) -> list[Detail]:
        row = self.rows.current
        details = [row.detail()] if row and row.detail else []
        frame, key = self._frame, self._keymap.label("reveal")
        return [with_texts(detail, frame, key) if frame else detail for detail in details]

    def reveal(self, finding: Finding) -> bool:
        """Selects the row that best stands for the finding: by line and code, by line, or by code."""
        table = self.rows.table

        def fit(index: int) -> tuple[bool, bool, int]:
            row = table.row(index)
            # Of equal rows the later is more particular: an invalid line, not the reason that sums them.
            return (row.line is not None and row.line == finding.line, row.code == finding.code, index)

        best = max(map(fit, range(min(table.count, _ROWS_SEARCHED))), default=None)
        if best and any(best[:2]):
            self.rows.move_to(best[2])
        return best is not None and any(best[:2])

    def jump_to_problem(self, direction: int, *, from_end: bool = False) -> bool:
        """Selects the next or previous row with a problem; with `from_end`, the first or last of all."""
        rows = self.rows
        beyond = range(rows.cursor + 1, rows.count) if direction > 0 else range(rows.cursor - 1, -1, -1)
        for index in (range(rows.count)[::direction] if from_end else beyond)[:_ROWS_SEARCHED]:
            if any(cell.tone in (Tone.WARNING, Tone.ERROR) for cell in rows.table.row(index).cells):
                rows.move_to(index)
                return True
        return False
