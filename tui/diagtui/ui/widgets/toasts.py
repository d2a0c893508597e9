"""Short notices in a corner."""

from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from diagtui_core.wording.text import visible


def say(app: App[Any], message: str, level: SeverityLevel = "information", title: str = "") -> None:
    timeout = 3 if level == "information" else 6
    app.notify(visible(message), title=visible(title), severity=level, timeout=timeout, markup=False)
