"""Every private name of Textual that diagtui relies on. Check these on an upgrade."""

from collections.abc import Callable
from types import SimpleNamespace

from textual.app import App
from textual.drivers import linux_driver


def decode_input_with(decode: Callable[[bytes], str]) -> None:
    """Replaces the driver's strict UTF-8 decoder, which sees the terminal's bytes before the parser."""
    decoder = SimpleNamespace(decode=lambda data, final: decode(data))
    vars(linux_driver)["getincrementaldecoder"] = lambda _encoding: lambda: decoder


class ErrorKeepingApp(App[None]):
    """Keeps an error for the caller to report. Textual would print local variables, which hold records."""

    failure: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        # A worker's error comes wrapped.
        self.failure = self.failure or getattr(error, "error", error)
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self.exit()
