"""Every private name of Textual that diagtui relies on. Check these on an upgrade."""

from textual._xterm_parser import XTermParser
from textual.app import App

# Turns what a terminal sends into keys, clicks and pastes.
InputParser = XTermParser


class DiscreetApp(App[None]):
    """Keeps an error for the caller to report. Textual would print local variables, which hold records."""

    failure: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        # A worker's error comes wrapped.
        self.failure = self.failure or getattr(error, "error", error)
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self.exit()
