"""The base of the screens that show one table, as things stood when it was made."""

from collections.abc import Sequence

from textual.app import ComposeResult

from diagtui import actions
from diagtui.ui.launch import Launch
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.dialogs import Sheet
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import KeyBar, title_line
from diagtui.ui.widgets.page import TablePage
from diagtui_core.wording.language import N_, _

STILL_ACTIONS = tuple(action for action in actions.GOAL if action.id == "explain")


class StillScreen(ListScreen):
    BINDINGS = bindings_for(STILL_ACTIONS)

    def __init__(self, launch: Launch, toasts: Toasts) -> None:
        super().__init__()
        self._launch, self._toasts = launch, toasts
        self._title, self._page, self._keys = (
            Canvas(id="title"),
            TablePage(launch.keymap),
            KeyBar(launch.keymap),
        )
        self.rows = self._page.rows

    def compose(self) -> ComposeResult:
        yield from (self._title, self._page, self._keys)

    def show_bars(
        self, name: str, as_of: int, keys: Sequence[tuple[str, str]] = (), *, is_made: bool
    ) -> None:
        """The lines above and below the table. `keys` are offered besides the usual ones."""
        clock = self._launch.clock
        mode = N_("PAUSED") if is_made else clock.mode
        self._title.show(lambda width, _height: [title_line([name], mode, as_of, clock.zone, width)])
        hints = [("back", _("Back")), *keys, ("explain", _("Explain"))]
        self._keys.show_keys(hints, self._toasts.current(clock.now()))

    def action_explain(self) -> None:
        if details := self._page.details():
            self.app.push_screen(Sheet(_("Explained"), details, self._launch.keymap))

    def action_open(self) -> None:
        self.action_explain()
