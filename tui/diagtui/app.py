"""The dashboard: joins the feed to the screens, and owns what they share."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import AwaitMount, Widget

from diagtui import terminal
from diagtui.actions import GENERAL
from diagtui.feed import Feed
from diagtui.frame import Viewer
from diagtui.keymap import key_label
from diagtui.launch import Launch
from diagtui.monitor import Alert, Monitor
from diagtui.palette import AsciiFilter, Palette, textual_theme
from diagtui.screens import ListScreen, bindings_for
from diagtui.screens.commands import Command, CommandSearch
from diagtui.screens.dialogs import Sheet
from diagtui.screens.goal import GoalScreen
from diagtui.screens.goals import GoalsScreen
from diagtui.widgets.canvas import ActionAsked
from diagtui_core.errors import InputError
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Cell, Severity
from diagtui_core.tables import Detail
from diagtui_core.wording.text import visible

_TOASTS_AT_ONCE = 3


class Dashboard(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "diagtui"
    # Textual's palette would add a screenshot command, which writes a file. Ours is opened by hand.
    ENABLE_COMMAND_PALETTE = False
    # Selecting text crashes on a click at a prompt or a toast that has just gone.
    ALLOW_SELECT = False
    BINDINGS = bindings_for(GENERAL)

    def __init__(self, launch: Launch) -> None:
        self._extra_filters: list[LineFilter] = [AsciiFilter()] if launch.ascii else []
        super().__init__(terminal.TerminalDriver)
        self.launch = launch
        self.monitor = Monitor(launch.board, launch.clock)
        self.feed = Feed(launch.board, launch.clock, self._redraw, lambda: self._front.work())
        self.animation_level = "none"
        self._ring = launch.bell
        self._title_set = ""
        # Input from before this time is dropped.
        self._listening_since = 0.0
        self._failure: Exception | None = None
        self._theme_name = launch.theme
        self.palette = Palette(launch.library.themes[launch.theme], colorless=self.no_color)
        for theme in launch.library.themes.values():
            self.register_theme(textual_theme(theme))
        self.theme = f"diagtui-{launch.theme}"

    def run_to_exit_code(self) -> int:
        self.run()
        if self._failure:
            raise self._failure
        return self.return_code or 0

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print the local variables, which hold records. The entry point reports instead."""
        self._failure = self._failure or getattr(error, "error", error)
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self.leave()

    def leave(self) -> None:
        """Input that is already queued would act on screens that are being taken down."""
        self._listening_since = math.inf
        self.exit()

    async def action_quit(self) -> None:
        self.leave()

    def action_suspend(self) -> None:
        if not self.is_headless:
            self._suspend_for(terminal.stop_job)

    def on_suspend_asked(self, asked: terminal.SuspendAsked) -> None:
        self._suspend_for(asked.stop_process)

    def _suspend_for(self, stop_process: Callable[[], None]) -> None:
        if self._listening_since != math.inf:
            with self.suspend():
                stop_process()
                self._listening_since, self._title_set = Message().time, ""
            self.feed.wake()

    async def on_event(self, event: events.Event) -> None:
        """Keys act here, one by one. Textual would pass them round the widgets, where they can overtake."""
        if not isinstance(event, events.InputEvent | events.Paste):
            await super().on_event(event)
        elif event.time >= self._listening_since and not event.is_forwarded:
            if not self.screen.is_mounted:
                await AwaitMount(self.screen, [self.screen])
            if isinstance(event, events.Key | events.Paste):
                await self._take_typing(event)
            else:
                await super().on_event(event)

    async def _take_typing(self, event: events.Key | events.Paste) -> None:
        self.app_focus = True
        type_in = getattr(self.focused, "type_in", None)
        if isinstance(event, events.Paste):
            if type_in and event.text:
                type_in(event.text.splitlines()[0])
        elif event.key == "ctrl+c":
            # Whatever has the focus, and however the keys are mapped.
            self.leave()
        elif type_in and event.is_printable:
            type_in(event.character)
        elif bound := self.screen.active_bindings.get(event.key):
            await self.run_action(bound.binding.action, bound.node)

    async def on_action_asked(self, asked: ActionAsked) -> None:
        if asked.screen is self.screen and asked.time >= self._listening_since:
            await self.perform(asked.action)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def get_default_screen(self) -> Screen[None]:
        launch = self.launch
        return (
            GoalsScreen()
            if launch.with_table or launch.opening is None
            else self._goal_screen(launch.opening)
        )

    def on_mount(self) -> None:
        self.set_keymap({action: ",".join(keys) for action, keys in self.launch.keys.items()})
        if not self.is_headless:
            # What exists by now lives for good, and the collector need not walk it again while we read.
            gc.freeze()
        if self.launch.with_table and self.launch.opening:
            self.open_goal(self.launch.opening)
        for problem in self.launch.library.problems.values():
            self.say(problem, "warning")
        self.launch.board.look()
        self.monitor.update()
        self.run_worker(self.feed.run())

    @property
    def _front(self) -> ListScreen:
        """The goal or the table, whatever dialog stands over it."""
        return next(s for s in reversed(self.screen_stack) if isinstance(s, GoalScreen | GoalsScreen))

    def _redraw(self) -> None:
        if not self.is_running or self._listening_since == math.inf:
            return
        self._announce(self.monitor.update())
        self._front.redraw()
        if not self.is_headless:
            terminal.check_alive()
            if (title := self.window_title) != self._title_set:
                self._title_set = title
                terminal.set_title(title)

    @property
    def window_title(self) -> str:
        standings, focus = self.monitor.standings, self.feed.focus
        rows = [standings[focus]] if focus in standings and focus else list(standings.values())
        as_of = self.launch.clock.as_of().micros
        row = min(rows, key=lambda row: row.attention(as_of), default=None)
        if row and row.snapshot and (worst := row.snapshot.worst_open):
            return f"{worst.severity.mark} {row.name}: {worst.code} - diagtui"
        return f"{row.name} - diagtui" if row and focus else "diagtui"

    def _announce(self, alerts: list[Alert]) -> None:
        for goal, finding in alerts[:_TOASTS_AT_ONCE]:
            level: SeverityLevel = "error" if finding.severity is Severity.ERROR else "warning"
            self.say(finding.message, level, f"{finding.severity.value}: {finding.code} in {goal}")
        if len(alerts) > _TOASTS_AT_ONCE:
            self.say(f"{len(alerts) - _TOASTS_AT_ONCE:,} more new problems.", "warning")
        if alerts and self._ring:
            self.bell()

    def say(self, message: str, level: SeverityLevel = "information", title: str = "") -> None:
        timeout = 3 if level == "information" else 6
        self.notify(visible(message), title=visible(title), severity=level, timeout=timeout, markup=False)

    def key_for(self, action: str) -> str:
        return self._key_names(action)[0]

    def _key_names(self, action: str) -> list[str]:
        return [key_label(key) for key in self.launch.keys[action]]

    async def perform(self, action: str) -> None:
        await self.run_action(action, self.screen if hasattr(self.screen, f"action_{action}") else self)

    def _goal_screen(self, reading: Reading) -> GoalScreen:
        reading.restore_history()
        self.feed.focus = reading
        self.feed.wake()
        viewer = Viewer(reading, self.launch.clock)
        if self.launch.replay:
            viewer.toggle_replay(from_start=True)
        return GoalScreen(viewer, has_table_behind=self.launch.with_table)

    def open_goal(self, reading: Reading) -> None:
        self.close_goal()
        self.push_screen(self._goal_screen(reading))

    def close_goal(self) -> None:
        if focus := self.feed.focus:
            focus.keep_history = False
            focus.pick(focus.evidence.options.session_id)
            self.feed.focus = None
            # Textual keeps the painted lines of a thousand removed widgets. A refresh drops them.
            for widget in self.screen.walk_children(Widget, with_self=True):
                widget.refresh()
            self.pop_screen()
            self.feed.wake()

    def use_theme(self, name: str) -> None:
        self._theme_name = name
        self.palette = Palette(self.launch.library.themes[name], colorless=self.no_color)
        self.theme = f"diagtui-{name}"
        for screen in self.screen_stack:
            screen.query("Canvas").refresh()

    def action_next_theme(self) -> None:
        names = list(self.launch.library.themes)
        self.use_theme(names[(names.index(self._theme_name) + 1) % len(names)])
        self.clear_notifications()
        self.say(f"Theme: {self._theme_name}. {self.key_for('save_settings')} keeps it.")

    def action_toggle_bell(self) -> None:
        self._ring = not self._ring
        self.say(f"The bell is {'on' if self._ring else 'off'}. {self.key_for('save_settings')} keeps it so.")

    def action_save_settings(self) -> None:
        from diagtui.config.writer import save

        path = self.launch.config_path
        if path is None:
            self.say("Nothing was saved: diagtui runs with --no-config.", "warning")
            return
        try:
            save(path, {"theme": self._theme_name, "bell": self._ring})
        except InputError as error:
            self.say(str(error), "error", "Not saved")
        else:
            self.say(f"Saved to {path}")

    def action_help(self) -> None:
        groups = {**self._front.ACTIONS, "Anywhere": GENERAL}
        details = [
            Detail(
                title, [(" ".join(self._key_names(action.id)), Cell(action.description)) for action in group]
            )
            for title, group in groups.items()
        ]
        self.push_screen(Sheet("Keys", details))

    def action_command_palette(self) -> None:
        self.push_screen(CommandSearch(list(self._commands())))

    def _commands(self) -> Iterator[Command]:
        screen = self._front
        for group in (*screen.ACTIONS.values(), GENERAL):
            for action in group:
                if action.id != "command_palette" and screen.check_action(action.id, ()):
                    yield Command(
                        action.description, partial(self.perform, action.id), self.key_for(action.id)
                    )
        if isinstance(screen, GoalScreen):
            for index, name in enumerate(screen.tab_names):
                yield Command(f"Tab: {name.capitalize()}", partial(screen.open_tab, index))
        for name in self.launch.library.themes:
            yield Command(f"Theme: {name}", partial(self.use_theme, name))
        for reading, standing in self.monitor.standings.items() if self.launch.with_table else ():
            yield Command(f"Goal: {standing.name}", partial(self.open_goal, reading))
