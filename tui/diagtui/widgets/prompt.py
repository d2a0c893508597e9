"""A line to type in, at the foot of the screen."""

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from diagtui_core.errors import InputError
from diagtui_core.wording.text import visible


class Prompt(Input):
    """`apply` may raise `InputError`, shown in place. A live prompt applies each change; Esc undoes them."""

    BINDINGS = [Binding("escape", "cancel")]

    def __init__(self, title: str, hint: str, apply: Callable[[str], None], text: str, *, live: bool) -> None:
        super().__init__(text, placeholder=hint, max_length=500, select_on_focus=False)
        self.cursor_blink = False
        self.border_title = Content(title)
        self._apply, self._original, self._live = apply, text, live
        self._refused: str | None = None

    def validate_value(self, value: str) -> str:
        """A pasted escape sequence stays text."""
        return visible(value)

    def type_in(self, character: str) -> None:
        self.replace(character, *self.selection)

    def on_input_changed(self) -> None:
        if self.value != self._refused:
            self.border_subtitle = None
        if self._live and self.display:
            self._apply(self.value)

    async def action_submit(self) -> None:
        try:
            self._apply(self.value)
        except InputError as error:
            self._refused, self.border_subtitle = self.value, Content(visible(str(error)))
        else:
            self._close()

    def action_cancel(self) -> None:
        if self._live:
            self._apply(self._original)
        self._close()

    def _close(self) -> None:
        self.screen.set_focus(None)
        self.display = False
        self.remove()
