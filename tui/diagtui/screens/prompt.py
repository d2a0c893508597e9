"""A line to type in, at the foot of the screen."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from diagtui_core.errors import InputError
from diagtui_core.text import visible


class _Field(Input):
    def validate_value(self, value: str) -> str:
        """A pasted escape sequence stays text."""
        return visible(value)


class Prompt(ModalScreen[None]):
    """`apply` may raise `InputError`, shown in place. A live prompt applies each change; Esc undoes them."""

    BINDINGS = [Binding("escape", "cancel"), Binding("enter", "submit", priority=True)]

    def __init__(
        self, title: str, hint: str, apply: Callable[[str], None], text: str = "", *, live: bool
    ) -> None:
        super().__init__()
        self._field = _Field(text, placeholder=hint, max_length=500, select_on_focus=False)
        self._field.cursor_blink = False
        self._field.border_title = Content(title)
        self._apply, self._original, self._live = apply, text, live
        self._refused: str | None = None

    def compose(self) -> ComposeResult:
        yield self._field

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def type_in(self, character: str) -> None:
        self._field.insert_text_at_cursor(character)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value != self._refused:
            self._field.border_subtitle = None
        if self._live and self.is_active:
            self._apply(event.value)

    def action_submit(self) -> None:
        try:
            self._apply(self._field.value)
        except InputError as error:
            self._refused = self._field.value
            self._field.border_subtitle = Content(visible(str(error)))
        else:
            self.dismiss()

    def action_cancel(self) -> None:
        if self._live:
            self._apply(self._original)
        self.dismiss()
