"""Lines to type in."""

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from diagtui_core.errors import InputError
from diagtui_core.wording.text import visible


class TextLine(Input):
    """Reports each change at once, so that the next key finds its effect. Enter is left to the screen."""

    def __init__(self, hint: str, text: str, changed: Callable[[str], None]) -> None:
        super().__init__(text, placeholder=hint, max_length=500, select_on_focus=False)
        self.cursor_blink = False
        self._changed = changed

    def validate_value(self, value: str) -> str:
        """A pasted escape sequence stays text."""
        return visible(value)

    def watch_value(self, value: str) -> None:
        if self.is_mounted:
            self._changed(value)

    def type_in(self, text: str) -> None:
        self.replace(text, *self.selection)

    async def action_submit(self) -> None:
        await self.screen.run_action("open")


class Prompt(TextLine):
    """`apply` may raise `InputError`, shown in place. A live prompt applies each change; Esc undoes them."""

    BINDINGS = [Binding("escape", "cancel")]

    def __init__(self, title: str, hint: str, apply: Callable[[str], None], text: str, *, live: bool) -> None:
        super().__init__(hint, text, self._typed)
        self.border_title = Content(title)
        self._apply, self._original, self._live = apply, text, live

    def _typed(self, text: str) -> None:
        self.border_subtitle = None
        if self._live:
            self._apply(text)

    async def action_submit(self) -> None:
        try:
            self._apply(self.value)
        except InputError as error:
            self.border_subtitle = Content(visible(str(error)))
        else:
            self.close()

    def action_cancel(self) -> None:
        if self._live:
            self._apply(self._original)
        self.close()

    def close(self) -> None:
        self.screen.set_focus(None)
        self.release_mouse()
        # Clicks find it until the next layout.
        self.display = self.can_focus = False
        self.remove()
