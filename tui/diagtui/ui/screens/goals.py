"""Every goal at a glance."""

from collections.abc import Callable

from textual.app import ComposeResult

from diagtui import actions, goal_table
from diagtui.ui.launch import Launch
from diagtui.ui.lines import InkLine, ink, muted, wrapped
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import KeyBar, banner_lines, title_line
from diagtui.ui.widgets.rows import TableRows
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Row, Table
from diagtui_core.timeline.selection import Filter
from diagtui_core.watch.monitor import Monitor
from diagtui_core.watch.standing import Standing
from diagtui_core.watch.subject import Subject
from diagtui_core.wording.text import plural

# Each order's first key; attention breaks the ties.
_ORDERS: dict[str, Callable[[Standing], int | str]] = {
    "attention": lambda _: 0,
    "goal": lambda row: row.name.casefold(),
    "stage": lambda row: row.condition or (row.snapshot.stage.word if row.snapshot else ""),
    "last seen": lambda row: -(row.last_seen or 0),
    "integrity": lambda row: -row.snapshot.integrity.rank if row.snapshot else 1,
}


class GoalsScreen(ListScreen):
    BINDINGS = bindings_for(actions.TABLE)
    ACTIONS = {"Goals": actions.TABLE, "Moving": actions.MOVING}

    def __init__(self, launch: Launch, monitor: Monitor, open_goal: Callable[[Subject], None]) -> None:
        super().__init__()
        self._launch, self._monitor, self._open_goal = launch, monitor, open_goal
        self._title, self._banner = Canvas(id="title"), Canvas(id="banner")
        self._keys = KeyBar(launch.keymap)
        self._rows = TableRows(classes="panel list")
        self._about, self._empty = Canvas(id="about", classes="panel"), Canvas(id="empty", classes="panel")
        self._shown: list[tuple[Subject, Standing]] = []
        self._order, self._reversed, self._filter = "attention", False, ""
        # Until the user picks a row, the cursor rests on whichever comes first.
        self._chosen: Subject | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title, self._banner, self._rows, self._about, self._empty, self._keys)

    @property
    def rows(self) -> TableRows:
        return self._rows

    def draw(self) -> None:
        launch = self._launch
        clock, as_of = launch.clock, launch.clock.as_of().micros
        everything = self._monitor.standings
        self._shown = shown = self._arranged(everything, as_of)
        troubled = sum(row.severity > 0 for row in everything.values())
        loading = sum(row.condition == "loading" for row in everything.values())
        names = [
            plural(len(everything), "goal"),
            f"{loading:,} loading" if loading else f"{troubled:,} to look at",
        ]
        self._title.show(lambda width, _: [title_line(names, clock.mode, as_of, clock.zone, width)])
        remark = [Cell(launch.board.remark, Tone.WARNING)] if launch.board.remark else []
        self._banner.display = bool(remark)
        self._banner.show(lambda width, _: banner_lines(remark, width))

        self._rows.display = self._about.display = bool(everything)
        self._empty.display = not everything
        self._empty.caption("Goals", "new ledgers appear by themselves")
        self._empty.show(
            lambda width, _: _wrapped_cells(goal_table.nothing_found(launch.board.places), width)
        )
        table = Table(
            goal_table.COLUMNS,
            len(shown),
            lambda n: Row(goal_table.cells_of(shown[n][1], as_of)),
            "",
            "No goal matches.",
        )
        place = next((index for index, (subject, _) in enumerate(shown) if subject is self._chosen), None)
        self._rows.show_table(table, place if self._chosen else 0)
        order = f"by {self._order}{', reversed' if self._reversed else ''}"
        self._rows.caption(f"Goals matching {self._filter}" if self._filter else "Goals", order)
        row = shown[self._rows.cursor][1] if shown else None
        self._about.caption(*((row.name, goal_table.counts_of(row)) if row else ("",)))
        self._about.show(lambda width, height: _about_lines(row, width, height) if row else [])
        hints = (
            [("open", "Open"), ("filter", "Filter"), ("sort", "Sort"), ("reverse", "Reverse")]
            if everything
            else []
        )
        self._keys.show_keys(
            [*([("back", "Clear")] if self._filter else []), *hints, ("command_palette", "Palette")]
        )

    def _arranged(self, standings: dict[Subject, Standing], as_of: int) -> list[tuple[Subject, Standing]]:
        wanted, first_key = Filter.parse(self._filter), _ORDERS[self._order]
        rows = [
            (subject, row)
            for subject, row in standings.items()
            if not self._filter or wanted.matches(goal_table.searchable(row, as_of))
        ]
        return sorted(
            rows, key=lambda pair: (first_key(pair[1]), pair[1].attention(as_of)), reverse=self._reversed
        )

    def _choose(self) -> None:
        self._chosen = self._shown[self._rows.cursor][0] if self._shown else self._chosen

    def move_to(self, index: int) -> None:
        self._rows.move_to(index)
        self._choose()
        self.redraw()

    def on_cursor_moved(self) -> None:
        self._choose()

    def action_open(self) -> None:
        self._choose()
        if self._shown and self._chosen:
            self._open_goal(self._chosen)

    def action_back(self) -> None:
        self._set_filter("")

    async def action_filter(self) -> None:
        await self.ask(
            "Filter goals", "words to match; -word leaves out", self._set_filter, self._filter, live=True
        )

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


def _wrapped_cells(cells: list[Cell], width: int) -> list[InkLine]:
    return [
        line for cell in cells for line in wrapped([ink(*cell)], width, 4 if cell.text.startswith(" ") else 0)
    ]


def _about_lines(row: Standing, width: int, height: int) -> list[InkLine]:
    snapshot = row.snapshot
    if snapshot and (worst := snapshot.worst_open):
        said = [ink(f"{worst.severity.value} ", worst.severity.tone, bold=True), ink(worst.message)]
    elif snapshot and not row.explanation:
        state = snapshot.visibility
        said = [ink(state.word, state.tone), muted(f": {state.note}")]
    else:
        said = [ink(row.explanation)]
    # The end of a path says more than its beginning.
    source = row.source if len(row.source) <= width else "…" + row.source[1 - width :]
    return [*wrapped(said, width)[: max(height - 1, 1)], [muted(source)]]
