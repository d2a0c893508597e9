"""A tab of the goal screen."""

from textual.app import ComposeResult
from textual.containers import Container

from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.widgets.details import DetailPane
from diagtui.ui.widgets.rows import Cursor, TableRows
from diagtui_core.snapshot import Finding, Tone
from diagtui_core.tables import Detail

_ROWS_SEARCHED = 20_000


class Page(Container):
    rows: Cursor

    def show_frame(self, frame: GoalFrame) -> None:
        raise NotImplementedError

    def details(self) -> list[Detail]:
        """What the explain key shows in full."""
        raise NotImplementedError


class TablePage(Page):
    """Any table that a format supplies, with the selected row's detail beside it."""

    rows: TableRows

    def __init__(self, keymap: Keymap, page: str = "") -> None:
        super().__init__()
        self.page = page
        self.rows = TableRows(classes="panel list")
        self._pane = DetailPane(keymap)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self._pane

    def show_frame(self, frame: GoalFrame) -> None:
        table = frame.table(self.page)
        self.rows.show_table(table)
        self.rows.caption(self.page.capitalize(), table.note)
        self.show_selected()

    def show_selected(self) -> None:
        self._pane.show_detail(next(iter(self.details()), None))

    def details(self) -> list[Detail]:
        row = self.rows.current
        return [row.detail()] if row and row.detail else []

    def reveal(self, finding: Finding) -> None:
        """Selects the row that best stands for the finding: by line and code, by line, or by code."""
        table = self.rows.table

        def fit(index: int) -> tuple[bool, bool, int]:
            row = table.row(index)
            # Of equal rows the later is more particular: an invalid line, not the reason that sums them.
            return (row.line is not None and row.line == finding.line, row.code == finding.code, index)

        best = max(map(fit, range(min(table.count, _ROWS_SEARCHED))), default=None)
        if best and any(best[:2]):
            self.rows.move_to(best[2])

    def jump_to_problem(self, direction: int, *, from_end: bool = False) -> bool:
        """`from_end` asks for the first or the last problem of all, wherever the cursor is."""
        rows = self.rows
        beyond = range(rows.cursor + 1, rows.count) if direction > 0 else range(rows.cursor - 1, -1, -1)
        for index in (range(rows.count)[::direction] if from_end else beyond)[:_ROWS_SEARCHED]:
            if any(cell.tone in (Tone.WARNING, Tone.ERROR) for cell in rows.table.row(index).cells):
                rows.move_to(index)
                return True
        return False
