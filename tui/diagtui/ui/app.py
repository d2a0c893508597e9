"""The dashboard: joins the feed to the screens, and owns what they share."""

import gc
from collections.abc import Iterator, Sequence
from functools import partial

from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from diagtui.actions import GENERAL
from diagtui.feed import Feed
from diagtui.ui.frame import Viewer
from diagtui.ui.launch import Launch
from diagtui.ui.palette import AsciiFilter, textual_name, textual_theme
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.commands import Command, CommandSearch
from diagtui.ui.screens.dialogs import Sheet
from diagtui.ui.screens.goal import GoalScreen
from diagtui.ui.screens.goals import GoalsScreen
from diagtui.ui.terminal_app import TerminalApp
from diagtui.ui.widgets.toasts import say
from diagtui_core.errors import InputError
from diagtui_core.snapshot import Cell, Severity
from diagtui_core.tables import Detail
from diagtui_core.watch.changes import Change, Kind
from diagtui_core.watch.monitor import Monitor
from diagtui_core.watch.subject import Subject

_TOASTS_AT_ONCE = 3


class Dashboard(TerminalApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "diagtui"
    # Textual's palette would add a screenshot command, which writes a file. Ours is opened by hand.
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = bindings_for(GENERAL)

    def __init__(self, launch: Launch) -> None:
        self._extra_filters: list[LineFilter] = [AsciiFilter()] if launch.ascii else []
        super().__init__()
        self.launch = launch
        self.monitor = Monitor(launch.board, launch.clock)
        self.feed = Feed(launch.board, launch.clock, self._redraw, lambda: self._front.work())
        self.animation_level = "none"
        self._ring = launch.bell
        self._theme_name = launch.theme
        for theme in launch.library.themes.values():
            self.register_theme(textual_theme(theme))
        self.theme = textual_name(launch.theme)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def get_default_screen(self) -> Screen[None]:
        launch = self.launch
        return (
            GoalsScreen(launch, self.monitor, self.open_goal)
            if launch.with_table or launch.opening is None
            else self._goal_screen(launch.opening)
        )

    def on_mount(self) -> None:
        self.set_keymap({action: ",".join(keys) for action, keys in self.launch.keymap.keys.items()})
        if not self.is_headless:
            # What exists by now lives for good, and the collector need not walk it again while we read.
            gc.freeze()
        if self.launch.with_table and self.launch.opening:
            self.open_goal(self.launch.opening)
        for problem in (*self.launch.notes, *self.launch.library.problems.values()):
            say(self, problem, "warning")
        self.launch.board.look(self.launch.clock.now())
        self.monitor.update()
        self.run_worker(self.feed.run())

    @property
    def _front(self) -> ListScreen:
        """The goal or the table, whatever dialog stands over it."""
        return next(s for s in reversed(self.screen_stack) if isinstance(s, GoalScreen | GoalsScreen))

    def _redraw(self) -> None:
        if not self.is_running or self.leaving:
            return
        self._announce([change for change in self.monitor.update() if change.kind is Kind.OPENED])
        self._front.redraw()
        self.tend_terminal(self.window_title)

    @property
    def window_title(self) -> str:
        standings, focus = self.monitor.standings, self.feed.focus
        rows = [standings[focus]] if focus in standings and focus else list(standings.values())
        as_of = self.launch.clock.as_of().micros
        row = min(rows, key=lambda row: row.attention(as_of), default=None)
        if row and row.snapshot and (worst := row.snapshot.worst_open):
            return f"{worst.severity.mark} {row.name}: {worst.code} - diagtui"
        return f"{row.name} - diagtui" if row and focus else "diagtui"

    def _announce(self, alerts: list[Change]) -> None:
        for alert in alerts[:_TOASTS_AT_ONCE]:
            goal, (finding,) = alert.name, alert.findings
            level: SeverityLevel = "error" if finding.severity is Severity.ERROR else "warning"
            say(
                self,
                finding.phrase.words(self.launch.clock.zone),
                level,
                f"{finding.severity.value}: {finding.code} in {goal}",
            )
        if len(alerts) > _TOASTS_AT_ONCE:
            say(self, f"{len(alerts) - _TOASTS_AT_ONCE:,} more new problems.", "warning")
        if alerts and self._ring:
            self.bell()

    def _goal_screen(self, subject: Subject) -> GoalScreen:
        subject.keep_history(True)
        self.feed.focus = subject
        self.feed.wake()
        viewer = Viewer(subject, self.launch.clock)
        if self.launch.replay:
            viewer.toggle_replay(from_start=True)
        return GoalScreen(
            viewer, self.launch.keymap, self.feed.wake, self.close_goal if self.launch.with_table else None
        )

    def open_goal(self, subject: Subject) -> None:
        self.close_goal()
        self.push_screen(self._goal_screen(subject))

    def close_goal(self) -> None:
        if focus := self.feed.focus:
            focus.keep_history(False)
            focus.pick(focus.record.evidence.options.session_id)
            self.feed.focus = None
            # Textual keeps the painted lines of a thousand removed widgets. A refresh drops them.
            for widget in self.screen.walk_children(Widget, with_self=True):
                widget.refresh()
            self.pop_screen()
            self.feed.wake()

    def use_theme(self, name: str) -> None:
        self._theme_name = name
        self.theme = textual_name(name)
        for screen in self.screen_stack:
            screen.query("Canvas").refresh()

    def action_next_theme(self) -> None:
        names = list(self.launch.library.themes)
        self.use_theme(names[(names.index(self._theme_name) + 1) % len(names)])
        self.clear_notifications()
        say(self, f"Theme: {self._theme_name}. {self.launch.keymap.label('save_settings')} keeps it.")

    def action_toggle_bell(self) -> None:
        self._ring = not self._ring
        saving = self.launch.keymap.label("save_settings")
        say(self, f"The bell is {'on' if self._ring else 'off'}. {saving} keeps it so.")

    def action_save_settings(self) -> None:
        from diagtui.config.writer import save

        path = self.launch.config_path
        if path is None:
            say(self, "Nothing was saved: diagtui runs with --no-config.", "warning")
            return
        try:
            save(path, {"theme": self._theme_name, "bell": self._ring})
        except InputError as error:
            say(self, str(error), "error", "Not saved")
        else:
            say(self, f"Saved to {path}")

    def action_help(self) -> None:
        keymap = self.launch.keymap
        groups = {**self._front.ACTIONS, "Anywhere": GENERAL}
        details = [
            Detail(
                title, [(" ".join(keymap.labels(action.id)), Cell(action.description)) for action in group]
            )
            for title, group in groups.items()
        ]
        self.push_screen(Sheet("Keys", details, keymap))

    def action_command_palette(self) -> None:
        self.push_screen(CommandSearch(list(self._commands())))

    def _commands(self) -> Iterator[Command]:
        screen = self._front
        for group in (*screen.ACTIONS.values(), GENERAL):
            for action in group:
                if action.id != "command_palette" and screen.check_action(action.id, ()):
                    yield Command(
                        action.description,
                        partial(self.perform, action.id),
                        self.launch.keymap.label(action.id),
                    )
        if isinstance(screen, GoalScreen):
            for index, name in enumerate(screen.tab_names):
                yield Command(f"Tab: {name.capitalize()}", partial(screen.open_tab, index))
        for name in self.launch.library.themes:
            yield Command(f"Theme: {name}", partial(self.use_theme, name))
        for subject, standing in self.monitor.standings.items() if self.launch.with_table else ():
            yield Command(f"Goal: {standing.name}", partial(self.open_goal, subject))
