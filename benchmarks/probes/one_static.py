"""The floor for a first frame: the least that a Textual app can be."""

from textual.app import App, ComposeResult
from textual.widgets import Static


class OneStatic(App[None]):
    def compose(self) -> ComposeResult:
        yield Static("first frame")


OneStatic().run()
