"""Screens. They know snapshots, findings and tables, and no format."""

from collections.abc import Callable, Iterable

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import Screen

from diagtui.actions import MOVING, Action
from diagtui.ui.widgets.page import WIDE
from diagtui.ui.widgets.prompt import Prompt
from diagtui.ui.widgets.rows import CursorList


def bindings_for(*groups: Iterable[Action], on: str = "") -> list[BindingType]:
    return [
        Binding(action.keys, on + action.id, action.description, id=action.id)
        for group in groups
        for action in group
    ]


class ListScreen(Screen[None]):
    """A screen whose keys move through one list at a time. Only a prompt ever takes the focus."""

    BINDINGS = bindings_for(MOVING)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (72, "-medium"), (WIDE, "-wide")]
    # The titled groups of actions that help and the palette offer here.
    ACTIONS: dict[str, tuple[Action, ...]] = {}
    rows: CursorList

    def draw(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Draws unless the screen has closed, which timers and callbacks may outlive."""
        if self in self.app.screen_stack:
            self.draw()

    def work(self) -> bool:
        """Does a slice of this screen's own slow work, and says whether more is left."""
        return False

    async def ask(
        self, title: str, hint: str, apply: Callable[[str], None], text: str = "", *, live: bool
    ) -> None:
        for earlier in self.query(Prompt):
            earlier.close()
        await self.mount(prompt := Prompt(title, hint, apply, text, live=live))
        self.set_focus(prompt)

    def on_resize(self, event: events.Resize) -> None:
        if event.size == self.app.size:
            self.call_after_refresh(self.redraw)
        else:
            # A layout at a new size posts the screen that size again. Two sizes in the queue would undo
            # each other for ever, without once yielding to the event loop.
            event.prevent_default()

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_cursor_list_moved(self) -> None:
        self.redraw()

    def move_to(self, index: int) -> None:
        self.rows.move_to(index)
        self.redraw()

    def action_down(self) -> None:
        self.move_to(self.rows.cursor + 1)

    def action_up(self) -> None:
        self.move_to(self.rows.cursor - 1)

    def action_page_down(self) -> None:
        self.move_to(self.rows.cursor + self.rows.page)

    def action_page_up(self) -> None:
        self.move_to(self.rows.cursor - self.rows.page)

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(self.rows.count - 1)
