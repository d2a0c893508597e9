"""The command palette. Textual's searches in the background, so keys typed ahead would miss its results."""

from collections.abc import Callable, Sequence
from inspect import isawaitable
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from diagtui.ui.screens.dialogs import Dialog
from diagtui.ui.widgets.canvas import ActionAsked
from diagtui.ui.widgets.prompt import TextLine
from diagtui.ui.widgets.rows import TableRows
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Row, Table
from diagtui_core.wording.language import _

_COLUMNS = (Column("", 16, grow=1), Column("", 10, right=True, optional=1))


class PaletteCommand(NamedTuple):
    title: str
    run: Callable[[], object]
    key: str = ""


class CommandSearch(Dialog):
    AUTO_FOCUS = "TextLine"
    rows: TableRows

    def __init__(self, commands: Sequence[PaletteCommand]) -> None:
        super().__init__()
        self._commands = self._found = commands
        self.rows = TableRows(classes="panel list")
        self.rows.clicks_to_open = 1
        self._search("")

    def compose(self) -> ComposeResult:
        line = TextLine(_("Search actions, themes and goals"), "", self._search)
        yield Container(line, self.rows)

    def _search(self, text: str) -> None:
        """Lists the titles that contain the text, then those that contain its letters in order."""
        wanted = text.strip().casefold()
        self._found = sorted(
            (command for command in self._commands if _has_letters(command.title.casefold(), wanted)),
            key=lambda command: wanted not in command.title.casefold(),
        )
        rows = [Row([Cell(command.title), Cell(command.key, Tone.ACCENT)]) for command in self._found]
        self.rows.show_table(Table.of(_COLUMNS, rows, empty=_("Nothing matches.")), 0)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.post_message(ActionAsked(self, "back"))

    async def action_open(self) -> None:
        if self._found:
            self.dismiss()
            if isawaitable(result := self._found[self.rows.cursor].run()):
                await result


def _has_letters(title: str, wanted: str) -> bool:
    rest = iter(title)
    return all(letter in rest for letter in wanted)
