"""Two rows of the table side by side, as they stood when both had been read."""

from collections.abc import Callable

from msgspec.structs import replace

from diagtui import actions
from diagtui.formatting import short_name
from diagtui.ui.launch import Launch
from diagtui.ui.screens.still import STILL_ACTIONS, StillScreen
from diagtui.ui.toasts import Toasts
from diagtui_core.reports.comparison import compare
from diagtui_core.reports.comparison_page import comparison_table
from diagtui_core.snapshot import View
from diagtui_core.subjects.names import subject_names
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import summary_of
from diagtui_core.tables import Table
from diagtui_core.wording.language import N_, _


class CompareScreen(StillScreen):
    ACTIONS = {N_("Comparison"): STILL_ACTIONS, N_("Moving"): actions.MOVING}

    def __init__(
        self, pair: tuple[Subject, Subject], launch: Launch, toasts: Toasts, close: Callable[[], None]
    ) -> None:
        super().__init__(launch, toasts)
        self._pair, self._close = pair, close
        self._compared: tuple[View, Table] | None = None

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
        name = _("{a} against {b}").format(a=short_name(one), b=short_name(other))
        self._page.show_table(table, _("Comparison"), self._compared is None)
        self.show_bars(name, view.as_of.micros, is_made=self._compared is not None)

    def action_back(self) -> None:
        self._close()
