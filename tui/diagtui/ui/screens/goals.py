"""The table screen: a row for each goal or session, and a preview of the selected one."""

from collections import Counter
from collections.abc import Callable, Iterator

from rich.cells import cell_len
from textual.app import ComposeResult

from diagtui import actions, goal_table
from diagtui.formatting import format_position, format_state, outlook_cell, short_name
from diagtui.goal_table import (
    GoalColumn,
    doing_column,
    finding_column,
    integrity_column,
    name_column,
    state_column,
)
from diagtui.ui.launch import Launch
from diagtui.ui.lines import StyledLine, at_most, cut_at_start, muted, styled, wrapped
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.banner import offer_of_logs
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import Banner, KeyBar, title_line
from diagtui.ui.widgets.rows import TableRows, column_widths
from diagtui_core.activity import Outlook
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.tables import Column, Row, Table
from diagtui_core.timeline.selection import Filter
from diagtui_core.wording.language import N_, _, ngettext

# Each order's first key; attention breaks the ties.
_ORDERS: dict[str, Callable[[SubjectSummary], int | str]] = {
    N_("by attention"): lambda _row: 0,
    N_("by name"): lambda row: row.name.casefold(),
    N_("by stage"): lambda row: row.condition or (row.snapshot.stage.word if row.snapshot else ""),
    N_("by last seen"): lambda row: -(row.last_seen or 0),
    N_("by integrity"): lambda row: -row.snapshot.integrity.rank if row.snapshot else 1,
    N_("by tokens"): lambda row: -(goal_table.tokens_of(row) or 0),
}


class GoalsScreen(ListScreen):
    BINDINGS = bindings_for(actions.TABLE)
    ACTIONS = {N_("Goals"): actions.TABLE, N_("Moving"): actions.MOVING}
    rows: TableRows

    def __init__(
        self,
        launch: Launch,
        monitor: Monitor,
        toasts: Toasts,
        open_goal: Callable[[Subject], None],
        compare: Callable[[Subject, Subject], None],
    ) -> None:
        super().__init__()
        self._launch, self._monitor, self._toasts, self._open_goal = launch, monitor, toasts, open_goal
        self._compare = compare
        self._marked: list[Subject] = []
        self._title, self._banner = Canvas(id="title"), Banner()
        self._keys = KeyBar(launch.keymap)
        self.rows = TableRows(classes="panel list")
        self._preview = Canvas(id="goal-preview", classes="panel")
        self._empty = Canvas(id="empty", classes="panel")
        self._shown: list[tuple[Subject, SubjectSummary]] = []
        self._order, self._reversed, self._filter = next(iter(_ORDERS)), False, ""
        # Until the user picks a row, the cursor rests on whichever comes first.
        self._chosen: Subject | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title, self._banner, self.rows, self._preview, self._empty, self._keys)

    def draw(self) -> None:
        clock, everything = self._launch.clock, self._monitor.summaries
        view = View(clock.as_of(), zone=clock.zone)
        as_of = view.as_of.micros
        self._arrange(as_of)
        summary = _summary(list(everything.values()))
        self._title.show(lambda width, _height: [title_line(summary, clock.mode, as_of, view.zone, width)])
        self._banner.show_messages(list(self._remarks()))
        self.rows.display = self._preview.display = bool(everything)
        self._empty.display = not everything
        if everything:
            self._show_rows(view)
        else:
            self._empty.caption(_("Goals"), _("new ones appear by themselves"))
            self._empty.show(lambda width, _height: _wrapped_cells(self._nothing_found(), width))
        self._keys.show_keys(self._hints(), self._toasts.current(clock.now()))

    def _show_rows(self, view: View) -> None:
        shown, as_of = self._shown, view.as_of.micros
        layouts = self._column_layouts()
        # Where there is no room for both, what a healthy agent is doing takes the place of its finding.
        fitting = column_widths(list(layouts.values()), self.size.width - 4)
        crowded = doing_column in layouts and list(layouts).index(doing_column) not in fitting
        if crowded:
            layouts[finding_column] = layouts[finding_column]._replace(title=N_("What is going on"))

        def row_at(index: int) -> Row:
            subject, summary = shown[index]
            cells = {column: column.cell(summary, as_of) for column in layouts}
            name = short_name(summary.name)
            letter = "AB"[self._marked.index(subject)] if subject in self._marked else ""
            unsigned = cells[state_column]._replace(text=f"  {cells[state_column].text}")
            cells[state_column] = unsigned if summary.condition else outlook_cell(summary.outlook)
            cells[name_column] = Cell(f"[{letter}] {name}", Tone.ACCENT) if letter else Cell(name)
            if summary.snapshot is None:
                cells[finding_column] = Cell(summary.explanation, Tone.MUTED)
            elif crowded and not summary.severity and cells[doing_column].text:
                cells[finding_column] = cells[doing_column]
            return Row(list(cells.values()))

        place = next((index for index, pair in enumerate(shown) if pair[0] is self._chosen), None)
        table = Table(list(layouts.values()), len(shown), row_at, empty=_("Nothing matches."))
        self.rows.show_table(table, place if self._chosen else 0)
        order = (_("{order}, reversed") if self._reversed else "{order}").format(order=_(self._order))
        title = _("Goals and sessions") if self._launch.logs.agents else _("Goals")
        self.rows.caption(_("Matching {words}").format(words=self._filter) if self._filter else title, order)
        row = shown[self.rows.cursor][1] if shown else None
        self._preview.caption(*((row.name, goal_table.counts_column.cell(row, as_of).text) if row else ("",)))
        self._preview.show(lambda width, height: _preview_lines(row, view, width, height) if row else [])

    def _remarks(self) -> Iterator[Cell]:
        launch = self._launch
        if without_consent := sum(subject.related.without_consent for subject in self._monitor.summaries):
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
        listed = bool(self._monitor.summaries)
        offered = [
            (bool(self._filter), "back", _("Clear")),
            (listed, "open", _("Open")),
            (self._offers_logs, "agents", _("Read logs")),
            (bool(self._marked), "compare", _("Compare")),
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
        rows = [
            (subject, row)
            for subject, row in self._monitor.summaries.items()
            if not self._filter or wanted.matches(goal_table.searchable(row, as_of))
        ]
        rows.sort(key=lambda pair: (first_key(pair[1]), pair[1].attention(as_of)), reverse=self._reversed)
        self._marked = [subject for subject in self._marked if subject in self._monitor.summaries]
        self._shown = rows

    def _column_layouts(self) -> dict[GoalColumn, Column]:
        """The columns in use, widened so that names and codes are shown whole before a further column is."""
        rows = list(self._monitor.summaries.values())
        snapshots = [row.snapshot for row in rows if row.snapshot]
        texts = {
            name_column: [short_name(row.name) for row in rows],
            finding_column: [f"!! {worst.code}" for snapshot in snapshots if (worst := snapshot.worst_open)],
            integrity_column: [snapshot.integrity.word for snapshot in snapshots],
        }
        layouts = {}
        for column in goal_table.columns_in_use(rows):
            wanted = min(max(map(cell_len, texts.get(column, ())), default=0), self.size.width // 5)
            layouts[column] = column.layout._replace(width=max(wanted, column.layout.width))
        return layouts

    def _choose(self) -> None:
        self._chosen = self._shown[self.rows.cursor][0] if self._shown else self._chosen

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

    def action_back(self) -> None:
        self._set_filter("")

    async def action_filter(self) -> None:
        hint = _("words to match; -word leaves out")
        await self.ask(_("Filter goals"), hint, self._set_filter, self._filter, live=True)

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


def _summary(rows: list[SubjectSummary]) -> list[str]:
    """The counts for the title, most important first, since the last are dropped when narrow."""
    watched = _("{count:,} watched").format(count=len(rows))
    if not rows:
        return [watched]
    if loading := sum(row.condition == "loading" for row in rows):
        return [watched, _("{count:,} loading").format(count=loading)]
    outlooks = Counter(row.outlook for row in rows)
    states = {
        Outlook.STUCK: _("{count:,} stuck"),
        Outlook.NEEDS_YOU: ngettext("{count:,} needs you", "{count:,} need you", outlooks[Outlook.NEEDS_YOU]),
        Outlook.STOPPED: _("{count:,} stopped"),
    }
    counted = [
        *((message, outlooks[state]) for state, message in states.items()),
        (_("{count:,} to look at"), sum(row.severity > 0 and row.outlook not in states for row in rows)),
        (_("{count:,} working"), outlooks[Outlook.WORKING]),
    ]
    return [watched, *(message.format(count=count) for message, count in counted if count)]


def _preview_lines(row: SubjectSummary, view: View, width: int, height: int) -> list[StyledLine]:
    snapshot = row.snapshot
    if snapshot and (worst := snapshot.worst_open):
        message = [styled(f"{worst.code} ", worst.severity.tone, bold=True), styled(view.words(worst))]
    elif snapshot and row.activity:
        parts = (format_state(row.activity), format_position(row.activity), row.activity.model)
        message = [styled(" · ".join(filter(None, parts)))]
    else:
        message = [styled(row.explanation or (snapshot.visibility.note if snapshot else ""))]
    logs = snapshot.sessions_read if snapshot and snapshot.lacks_record else ()
    source = muted(logs[0].source if logs else row.source)
    lines = at_most(wrapped(message, width), max(height - 1, 1), width)
    return [*lines, [source._replace(text=cut_at_start(source.text, width))]]
