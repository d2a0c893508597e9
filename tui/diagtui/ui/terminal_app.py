"""The dashboard's base class: input in order, the window title, suspending and quitting."""

import math
from collections.abc import Callable
from typing import Any

from textual import events
from textual.message import Message
from textual.widget import AwaitMount

from diagtui.ui import terminal
from diagtui.ui.internals import ErrorKeepingApp
from diagtui.ui.widgets.canvas import ActionAsked
from diagtui.ui.widgets.prompt import TextLine


class TerminalApp(ErrorKeepingApp):
    # Selecting text crashes on a click at a prompt or a toast that has just gone.
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(terminal.TerminalDriver)
        self._current_title = ""
        # Input that is older than this time is dropped.
        self._accept_input_from = 0.0

    def run_to_exit_code(self) -> int:
        self.run()
        if self.failure:
            raise self.failure
        return self.return_code or 0

    def exit(self, *arguments: Any, **settings: Any) -> None:
        """Quits, and drops queued input, which would act on screens that are being closed."""
        self._accept_input_from = math.inf
        super().exit(*arguments, **settings)

    @property
    def is_exiting(self) -> bool:
        return self._accept_input_from == math.inf

    def set_window_title(self, title: str) -> None:
        if not self.is_headless and title != self._current_title:
            self._current_title = title
            terminal.set_title(title)

    def action_suspend(self) -> None:
        if not self.is_headless:
            self._suspend_for(terminal.stop_job)

    def on_suspend_requested(self, request: terminal.SuspendRequested) -> None:
        self._suspend_for(request.stop_process)

    def _suspend_for(self, stop_process: Callable[[], None]) -> None:
        if not self.is_exiting:
            with self.suspend():
                stop_process()
                self._accept_input_from = Message().time
            terminal.set_title(self._current_title)

    async def on_event(self, event: events.Event) -> None:
        """Handles keys one by one. Passed among the widgets, as Textual does, they can change order."""
        if not isinstance(event, events.InputEvent | events.Paste):
            await super().on_event(event)
        elif event.time >= self._accept_input_from and not event.is_forwarded:
            if not self.screen.is_mounted:
                await AwaitMount(self.screen, [self.screen])
            if isinstance(event, events.Key | events.Paste):
                await self._handle_typing(event)
            else:
                await super().on_event(event)

    async def _handle_typing(self, event: events.Key | events.Paste) -> None:
        self.app_focus = True
        line = self.focused if isinstance(self.focused, TextLine) else None
        if isinstance(event, events.Paste):
            if line and event.text:
                line.type_in(event.text.splitlines()[0])
        elif event.key == "ctrl+c":
            # Whatever has the focus, and however the keys are mapped.
            self.exit()
        elif line and event.character and event.is_printable:
            line.type_in(event.character)
        elif bound := self.screen.active_bindings.get(event.key):
            await self.run_action(bound.binding.action, bound.node)

    async def on_action_asked(self, asked: ActionAsked) -> None:
        if asked.screen is self.screen and asked.time >= self._accept_input_from:
            await self.perform(asked.action)

    async def perform(self, action: str) -> None:
        await self.run_action(action, self.screen if hasattr(self.screen, f"action_{action}") else self)
