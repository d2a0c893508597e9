"""The table screen: a row for each goal or session, and a preview of the selected one."""

from collections.abc import Callable, Iterator

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import Container

from diagtui import actions, goal_table
from diagtui.goal_table import (
    GoalColumn,
    GoalRow,
    branch_column,
    id_column,
    name_column,
    reason_column,
    title_column,
)
from diagtui.ui.frame import Viewer
from diagtui.ui.launch import Launch
from diagtui.ui.lines import StyledLine, styled, wrapped
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.banner import offer_of_logs
from diagtui.ui.screens.desk import Desk
from diagtui.ui.screens.goals_header import counts_of
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import Banner, KeyBar, title_line
from diagtui.ui.widgets.overview import recent_lines
from diagtui.ui.widgets.page import WIDE
from diagtui.ui.widgets.preview import preview_lines
from diagtui.ui.widgets.rows import TableRows, widened
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.tables import Column, Row, Table
from diagtui_core.timeline.selection import Filter
from diagtui_core.wording.language import N_, _

# Each order's first key; attention breaks the ties.
_ORDERS: dict[str, Callable[[GoalRow], int | str | tuple[bool, str]]] = {
    N_("by attention"): lambda _row: 0,
    N_("by name"): lambda row: row.label.casefold(),
    N_("by branch"): lambda row: (not row.branch, row.branch.casefold()),
    N_("by stage"): lambda row: row.condition or (row.snapshot.stage.word if row.snapshot else ""),
    N_("by last seen"): lambda row: -(row.last_seen or 0),
    N_("by integrity"): lambda row: -row.snapshot.integrity.rank if row.snapshot else 1,
    N_("by tokens"): lambda row: -(goal_table.tokens_of(row) or 0),
}
# The columns whose cells may be cut, and the steps in which they are widened.
_GROWTH = (
    *((name_column, 12, 0), (reason_column, 20, 0)),
    *((name_column, 16, 3), (title_column, 22, 3), (branch_column, 18, 3), (reason_column, 24, 5)),
    *((name_column, 28, 5), (title_column, 32, 5), (reason_column, 32, 6)),
)
_PREVIEW_HEIGHT = 7
# Its borders and its titles.
_TABLE_FRAME = 3


class GoalsScreen(ListScreen):
    BINDINGS = bindings_for(actions.TABLE)
    ACTIONS = {N_("Table"): actions.TABLE, N_("Moving"): actions.MOVING}
    rows: TableRows

    def __init__(
        self,
        launch: Launch,
        desk: Desk,
        toasts: Toasts,
        open_goal: Callable[[Subject], None],
        compare: Callable[[Subject, Subject], None],
        report: Callable[[], None],
    ) -> None:
        super().__init__()
        self._launch, self._desk, self._toasts, self._open_goal = launch, desk, toasts, open_goal
        self._compare, self._report = compare, report
        self._widest: tuple[object, dict[GoalColumn, int]] = (None, {})
        self._marked: list[Subject] = []
        self._title, self._banner = Canvas(id="title"), Banner()
        self._keys = KeyBar(launch.keymap)
        self.rows = TableRows(classes="panel list")
        self._preview, self._recent = Canvas(classes="panel"), Canvas(classes="panel")
        self._empty = Canvas(id="empty", classes="panel")
        self._side = Container(self._preview, self._recent)
        self._body = Container(self.rows, self._side, classes="split")
        self._listed: dict[Subject, GoalRow] = {}
        self._shown: list[tuple[Subject, GoalRow]] = []
        self._order, self._reversed, self._filter = next(iter(_ORDERS)), False, ""
        # Until the user picks a row, the cursor rests on whichever comes first.
        self._chosen: Subject | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title, self._banner, self._body, self._empty, self._keys)

    @property
    def current(self) -> Subject | None:
        return self._shown[self.rows.cursor][0] if self._shown else None

    def draw(self) -> None:
        clock = self._launch.clock
        view = View(clock.as_of(), zone=clock.zone)
        as_of = view.as_of.micros
        self._arrange(as_of)
        counts = counts_of(list(self._listed.values()))
        self._title.show(lambda width, _height: [title_line(counts, clock.mode, as_of, view.zone, width)])
        self._banner.show_messages(list(self._remarks()))
        self._body.display = bool(self._listed or self._desk.dismissed)
        self._empty.display = not self._body.display
        if self._body.display:
            self._show_rows(as_of)
            self._show_preview(view)
        else:
            self._empty.caption(_("Goals"), _("new ones appear by themselves"))
            self._empty.show(lambda width, _height: _wrapped_cells(self._nothing_found(), width))
        self._keys.show_keys(self._hints(), self._toasts.current(clock.now()))

    @property
    def _side_width(self) -> int:
        """Of the preview where it stands beside the table, or else 0."""
        return self.size.width * 2 // 5 if self.size.width >= WIDE else 0

    def _show_rows(self, as_of: int) -> None:
        shown, layouts = self._shown, self._column_layouts(as_of)

        def row_at(index: int) -> Row:
            return Row([self._cell(column, *shown[index], as_of) for column in layouts])

        place = next((index for index, pair in enumerate(shown) if pair[0] is self._chosen), None)
        empty = _("Nothing matches.") if self._listed else _("Every row is dismissed.")
        table = Table(list(layouts.values()), len(shown), row_at, empty=empty)
        self.rows.show_table(table, place if self._chosen else 0)
        order = (_("{order}, reversed") if self._reversed else "{order}").format(order=_(self._order))
        if dismissed := len(self._desk.dismissed):
            key = self._launch.keymap.label("restore_rows")
            order = _("{count:,} dismissed ({key} shows)").format(count=dismissed, key=key) + f" · {order}"
        title = _("Matching {words}") if self._filter else _("{count:,} watched")
        self.rows.caption(title.format(words=self._filter, count=len(self._listed) + dismissed), order)

    def _cell(self, column: GoalColumn, subject: Subject, row: GoalRow, as_of: int) -> Cell:
        if column is name_column and subject in self._marked:
            return Cell(f"[{'AB'[self._marked.index(subject)]}] {row.label}", Tone.ACCENT)
        cell = column.cell(row, as_of)
        if row.id and column is title_column:
            # First, since it is the end of a cell that is cut, and twins share the rest.
            return cell._replace(text=f"{row.id} {cell.text}".strip())
        return cell

    def _show_preview(self, view: View) -> None:
        """Beside the table on a wide screen. Otherwise under it, with the room that its rows leave."""
        self._side.display = bool(self._shown) and self.size.height >= 2 * _PREVIEW_HEIGHT
        if not self._side.display:
            return
        subject, row = self._shown[self.rows.cursor]
        width, height = self._side_width or self.size.width, self._body.size.height or self.size.height - 2
        if not self._side_width:
            height = max(min(_PREVIEW_HEIGHT, height // 2), height - len(self._shown) - _TABLE_FRAME)
        self._side.styles.width, self._side.styles.height = width, height
        texts, key = self._desk.texts(subject), self._launch.keymap.label("reveal")
        lines = preview_lines(row, texts, view, key, max(width - 4, 4), min(height - 2, max(height // 2, 8)))
        self._preview.caption(*_preview_captions(row), goal_table.state_column.cell(row, 0).tone)
        self._preview.show(lambda _width, _height: lines, lines)
        leaves_room = height - len(lines) - 2 >= 4
        self._preview.styles.height = max(len(lines), 1) + 2 if leaves_room else "1fr"
        # A ledger's past events are not kept while the table is on show.
        self._recent.display = leaves_room and row.activity is not None
        if self._recent.display:
            viewer = Viewer(subject, self._launch.clock, revealed=self._desk.revealed)
            self._recent.caption(_("Recent events"))
            self._recent.show(lambda *size: recent_lines(viewer.live(), *size), (row, self._desk.revealed))

    def _remarks(self) -> Iterator[Cell]:
        launch = self._launch
        if without_consent := sum(subject.related.without_consent for subject in self._listed):
            yield offer_of_logs(without_consent, launch.keymap)
        if launch.scheduler.remark:
            yield Cell(launch.scheduler.remark, Tone.WARNING)

    def _nothing_found(self) -> list[Cell]:
        launch = self._launch
        message = _("Press {key} to read the logs of the agents on this machine. No conversation is shown.")
        offer = [Cell(message.format(key=launch.keymap.label("agents")), Tone.ACCENT), Cell("")]
        return offer * self._offers_logs + goal_table.nothing_found(
            launch.scheduler.places, agents=launch.logs.agents
        )

    @property
    def _offers_logs(self) -> bool:
        launch = self._launch
        return launch.machine_wide and not launch.logs.agents and launch.keymap.has_key("agents")

    def _hints(self) -> list[tuple[str, str]]:
        listed, has_logs = bool(self._listed), any(row.activity for row in self._listed.values())
        offered = [
            (bool(self._filter), "back", _("Clear")),
            (listed, "open", _("Open")),
            (self._offers_logs, "agents", _("Read logs")),
            (bool(self._marked), "compare", _("Compare")),
            (has_logs, "reveal", _("Hide text") if self._desk.revealed else _("Show text")),
            (has_logs, "copy", _("Copy")),
            (listed, "report", _("Report")),
            (listed, "dismiss_row", _("Dismiss")),
            (listed, "filter", _("Filter")),
            (listed, "sort", _("Sort")),
            (len(self._shown) > 1, "mark", _("Mark")),
            (listed, "reverse", _("Reverse")),
            (True, "command_palette", _("Palette")),
        ]
        return [(action, label) for works, action, label in offered if works]

    def _arrange(self, as_of: int) -> None:
        """Filters and sorts the rows."""
        wanted, first_key = Filter.parse(self._filter), _ORDERS[self._order]
        self._listed = self._desk.rows()
        rows = [
            (subject, row)
            for subject, row in self._listed.items()
            if not self._filter or wanted.matches(goal_table.searchable(row, as_of))
        ]
        rows.sort(
            key=lambda pair: (first_key(pair[1]), pair[1].attention(as_of, done=pair[1].done)),
            reverse=self._reversed,
        )
        self._marked = [subject for subject in self._marked if subject in self._listed]
        self._shown = rows

    def _column_layouts(self, as_of: int) -> dict[GoalColumn, Column]:
        """The columns in use. Names and reasons get their room before a further column does."""
        columns = goal_table.columns_in_use(list(self._listed.values()))
        if title_column in columns:
            columns = [column for column in columns if column not in (branch_column, id_column)]
        layouts, widest = {}, self._widest_cells(columns, as_of)
        for column in columns:
            is_whole = all(column is not step[0] for step in _GROWTH)
            layouts[column] = column.layout._replace(
                width=max(column.layout.width, widest[column] * is_whole)
            )
        growth = [(columns.index(c), min(most, widest[c]), kept) for c, most, kept in _GROWTH if c in layouts]
        room = self.size.width - 4 - self._side_width
        return dict(zip(columns, widened(list(layouts.values()), growth, room), strict=True))

    def _widest_cells(self, columns: list[GoalColumn], as_of: int) -> dict[GoalColumn, int]:
        """Measuring every row is half of a redraw, so it waits until one has changed, or a minute is up."""
        basis = (self._listed, self._marked.copy(), columns, as_of // (60 * SECOND))
        if basis != self._widest[0]:
            widths = {
                column: max(cell_len(self._cell(column, *pair, as_of).text) for pair in self._listed.items())
                for column in columns
                if column.searched
            }
            self._widest = (basis, dict.fromkeys(columns, 0) | widths)
        return self._widest[1]

    def _choose(self) -> None:
        self._chosen = self.current or self._chosen

    def move_to(self, index: int) -> None:
        self.rows.move_to(index)
        self._choose()
        self.redraw()

    def on_cursor_list_moved(self) -> None:
        self._choose()

    def action_open(self) -> None:
        self._choose()
        if self._shown and self._chosen:
            self._open_goal(self._chosen)

    def action_dismiss_row(self) -> None:
        if subject := self.current:
            self._desk.dismiss(subject)
            self.redraw()
            self._choose()

    def action_restore_rows(self) -> None:
        self._desk.dismissed.clear()
        self.redraw()

    def action_mark(self) -> None:
        self._choose()
        if self._chosen in self._marked:
            self._marked.remove(self._chosen)
        elif self._shown and self._chosen:
            self._marked = [*self._marked[-1:], self._chosen]
        self.redraw()

    def action_compare(self) -> None:
        self._choose()
        a, *others = dict.fromkeys([*self._marked, self._chosen])
        if a and others and others[0]:
            self._compare(a, others[0])
        else:
            message = _("Mark a row with {key} first, and move to another.")
            self._toasts.answer(message.format(key=self._launch.keymap.label("mark")))

    def action_report(self) -> None:
        self._report()

    def action_back(self) -> None:
        self._set_filter("")

    async def action_filter(self) -> None:
        hint = _("words to match; -word leaves out")
        await self.ask(_("Filter rows"), hint, self._set_filter, self._filter, live=True)

    def _set_filter(self, text: str) -> None:
        self._filter = text.strip()
        self.redraw()

    def action_sort(self) -> None:
        self._choose()
        names = list(_ORDERS)
        self._order = names[(names.index(self._order) + 1) % len(names)]
        self.redraw()

    def action_reverse(self) -> None:
        self._choose()
        self._reversed = not self._reversed
        self.redraw()


def _wrapped_cells(cells: list[Cell], width: int) -> list[StyledLine]:
    return [
        line
        for cell in cells
        for line in wrapped([styled(*cell)], width, 4 if cell.text.startswith(" ") else 0)
    ]


def _preview_captions(row: GoalRow) -> tuple[str, str]:
    """Which session it is above the preview, and where it runs below."""
    snapshot = row.snapshot
    pane = snapshot and snapshot.pane and _("pane {pane}").format(pane=snapshot.pane)
    names = (row.label, row.branch, row.title)
    place = (goal_table.host_column.cell(row, 0).text, pane or row.id)
    return " · ".join(filter(None, names)), " · ".join(filter(None, place))
