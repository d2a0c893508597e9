"""Two rows of the table side by side, as they stood when both had been read."""

from collections.abc import Callable

from msgspec.structs import replace
from textual.app import ComposeResult

from diagtui import actions
from diagtui.formatting import short_name
from diagtui.ui.launch import Launch
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.dialogs import Sheet
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import KeyBar, title_line
from diagtui.ui.widgets.page import TablePage
from diagtui_core.reports.comparison import compare
from diagtui_core.reports.comparison_page import comparison_table
from diagtui_core.snapshot import View
from diagtui_core.subjects.names import subject_names
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import summary_of
from diagtui_core.tables import Table
from diagtui_core.wording.language import N_, _

_OWN = tuple(action for action in actions.GOAL if action.id == "explain")


class CompareScreen(ListScreen):
    BINDINGS = bindings_for(_OWN)
    ACTIONS = {N_("Comparison"): _OWN, N_("Moving"): actions.MOVING}

    def __init__(
        self, pair: tuple[Subject, Subject], launch: Launch, toasts: Toasts, close: Callable[[], None]
    ) -> None:
        super().__init__()
        self._pair, self._launch, self._toasts, self._close = pair, launch, toasts, close
        self._title, self._keys = Canvas(id="title"), KeyBar(launch.keymap)
        self._page = TablePage(launch.keymap)
        self.rows = self._page.rows
        self._compared: tuple[View, Table] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title, self._page, self._keys)

    def draw(self) -> None:
        if not self._page.is_mounted:
            return
        clock, (a, b) = self._launch.clock, self._pair
        if self._compared is None and a.loaded and b.loaded:
            view = clock.view_of(a)
            table = comparison_table(compare(a, view, b, clock.view_of(b)), view)
            columns = [column._replace(title=short_name(column.title)) for column in table.columns]
            self._compared = (view, replace(table, columns=columns))
        view, table = self._compared or (clock.view_of(a), Table.of((), (), empty=_("Still reading.")))
        one, other = subject_names([summary_of(subject, clock.view_of(subject)) for subject in self._pair])
        names = [_("{a} against {b}").format(a=short_name(one), b=short_name(other))]
        mode = N_("PAUSED") if self._compared else clock.mode
        self._title.show(
            lambda width, _height: [title_line(names, mode, view.as_of.micros, view.zone, width)]
        )
        self._page.show_table(table, _("Comparison"), self._compared is None)
        self._keys.show_keys(
            [("back", _("Back")), ("explain", _("Explain"))], self._toasts.current(clock.now())
        )

    def action_back(self) -> None:
        self._close()

    def action_explain(self) -> None:
        if details := self._page.details():
            self.app.push_screen(Sheet(_("Explained"), details, self._launch.keymap))

    action_open = action_explain
