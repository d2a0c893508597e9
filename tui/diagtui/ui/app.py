"""The dashboard: connects the refresh loop to the screens, and owns what they share."""

from collections.abc import Iterator, Sequence
from functools import partial

from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import Widget

from diagtui.actions import GENERAL
from diagtui.config.writer import save
from diagtui.formatting import outlook_word, short_name
from diagtui.refresh import RefreshLoop
from diagtui.ui import terminal
from diagtui.ui.frame import Viewer
from diagtui.ui.launch import Launch
from diagtui.ui.palette import AsciiFilter, textual_name, textual_theme
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.commands import CommandSearch, PaletteCommand
from diagtui.ui.screens.comparing import CompareScreen
from diagtui.ui.screens.dialogs import Dialog, Sheet
from diagtui.ui.screens.goal import GoalScreen
from diagtui.ui.screens.goals import GoalsScreen
from diagtui.ui.terminal_app import TerminalApp
from diagtui.ui.toasts import Toast, Toasts
from diagtui.ui.widgets.page import page_title
from diagtui_core.errors import InputError
from diagtui_core.monitor.changes import Change, ChangeKind
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.subjects.subject import Subject
from diagtui_core.tables import Detail
from diagtui_core.wording.language import N_, _, ngettext, translator_credit

_TOASTS_AT_ONCE = 3


class Dashboard(TerminalApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "diagtui"
    # Textual's palette would add a screenshot command, which writes a file. Ours is opened by hand.
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = bindings_for(GENERAL)

    def __init__(self, launch: Launch) -> None:
        self._extra_filters: list[LineFilter] = [AsciiFilter()] if launch.config.ascii else []
        super().__init__()
        self.launch = launch
        self.monitor = Monitor(launch.scheduler, launch.clock)
        self.refresh_loop = RefreshLoop(launch.scheduler, launch.clock, self._redraw, self._work)
        self.toasts = Toasts(lambda: self._main_screen.redraw())
        self.animation_level = "none"
        # The subjects that are open over the table. Their history is kept meanwhile.
        self._opened: list[Subject] = []
        self._ring = launch.config.bell
        self._revealed = launch.config.reveal
        # What the user allowed or withdrew by key. Consent given by a flag is never saved.
        self._consent: dict[str, bool] = {}
        self._theme_name = launch.config.theme
        for theme in launch.library.themes.values():
            self.register_theme(textual_theme(theme))
        self.theme = textual_name(launch.config.theme)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def get_default_screen(self) -> Screen[None]:
        launch = self.launch
        if launch.opening and not launch.with_table:
            return self._goal_screen(launch.opening)
        return GoalsScreen(launch, self.monitor, self.toasts, self.open_goal, self._compare)

    def on_mount(self) -> None:
        self.set_keymap({action: ",".join(keys) for action, keys in self.launch.keymap.keys.items()})
        if self.launch.with_table and self.launch.opening:
            self.open_goal(self.launch.opening)
        for problem in (*self.launch.notes, *self.launch.library.problems.values()):
            self.toasts.waiting.append(Toast(problem, Tone.WARNING))
        self.launch.scheduler.poll(self.launch.clock.now())
        self.monitor.update()
        self.run_worker(self.refresh_loop.run())

    @property
    def _main_screen(self) -> ListScreen:
        """The topmost screen that is not a dialog."""
        return next(
            s for s in reversed(self.screen_stack) if isinstance(s, ListScreen) and not isinstance(s, Dialog)
        )

    def _work(self) -> bool:
        """The refresh loop may wake once more after the screens have been closed."""
        return self.is_running and self._main_screen.work()

    def _redraw(self) -> None:
        if not self.is_running or self.is_exiting:
            return
        self._announce([change for change in self.monitor.update() if change.kind is ChangeKind.OPENED])
        self._main_screen.redraw()
        self.set_window_title(self.window_title)

    @property
    def window_title(self) -> str:
        """The terminal's title: the worst state of all that is watched, whichever goal is open."""
        as_of = self.launch.clock.as_of().micros
        row = min(self.monitor.summaries.values(), key=lambda row: row.attention(as_of), default=None)
        if row is None or row.condition == "loading":
            return "diagtui"
        message = f"{outlook_word(row.outlook)} · {short_name(row.name)}"
        if worst := row.snapshot.worst_open if row.snapshot else row.worst_open:
            message = f"{worst.severity.mark} {message}: {worst.code}"
        return f"{message} - diagtui"

    def _announce(self, alerts: list[Change]) -> None:
        clock, notify, toasts = self.launch.clock, self.launch.config.notify, []
        for alert in alerts[:_TOASTS_AT_ONCE]:
            finding = alert.findings[0]
            message = _("{code} in {name}: {sentence}").format(
                code=finding.code,
                name=short_name(alert.name),
                sentence=finding.phrase.words(clock.zone, clock.as_of().micros),
            )
            toasts.append(Toast(message, finding.severity.tone, most_lines=1))
        if (more := len(alerts) - _TOASTS_AT_ONCE) > 0:
            message = ngettext("{count:,} more new problem.", "{count:,} more new problems.", more)
            toasts.append(Toast(message.format(count=more), Tone.WARNING))
        self.toasts.waiting += toasts
        for toast in toasts if notify and not self.is_headless else ():
            terminal.notify_desktop(toast.text, osc777=notify == "osc777")
        if alerts and self._ring:
            self.bell()

    def _goal_screen(self, subject: Subject) -> ListScreen:
        self._open(subject)
        viewer = Viewer(subject, self.launch.clock, revealed=self._revealed)
        if self.launch.replay:
            viewer.toggle_replay(from_start=True)
        close = self.back_to_table if self.launch.with_table else None
        return GoalScreen(viewer, self.launch.keymap, self.toasts, self.refresh_loop.wake, close)

    def _open(self, *subjects: Subject) -> None:
        self._opened = list(subjects)
        for subject in subjects:
            subject.keep_history(True)
        self.refresh_loop.focus = subjects[0]
        self.refresh_loop.wake()

    def open_goal(self, subject: Subject) -> None:
        self.back_to_table()
        self.push_screen(self._goal_screen(subject))

    def _compare(self, a: Subject, b: Subject) -> None:
        self._open(a, b)
        self.push_screen(CompareScreen((a, b), self.launch, self.toasts, self.back_to_table))

    def back_to_table(self) -> None:
        if self._opened:
            for subject in self._opened:
                subject.keep_history(False)
                subject.extra_session = None
            self._opened, self.refresh_loop.focus = [], None
            # Textual keeps the painted lines of a thousand removed widgets. A refresh drops them.
            for widget in self.screen.walk_children(Widget, with_self=True):
                widget.refresh()
            self.pop_screen()
            self.refresh_loop.wake()

    def use_theme(self, name: str) -> None:
        self._theme_name = name
        self.theme = textual_name(name)
        for screen in self.screen_stack:
            screen.query("Canvas").refresh()

    def action_next_theme(self) -> None:
        names = list(self.launch.library.themes)
        self.use_theme(names[(names.index(self._theme_name) + 1) % len(names)])
        self._confirm_setting(_("Theme: {theme}. {key} keeps it."))

    def action_toggle_bell(self) -> None:
        self._ring = not self._ring
        on, off = _("The bell is on. {key} keeps it so."), _("The bell is off. {key} keeps it so.")
        self._confirm_setting(on if self._ring else off)

    def action_agents(self) -> None:
        if self.launch.logs.agents:
            self.toasts.answer(_("The agents' logs are being read already."))
            return
        self.launch.logs.agents = self._consent["agents"] = True
        self.refresh_loop.wake()
        self._confirm_setting(_("Reading the agents' logs. {key} keeps it so."))

    def action_reveal(self) -> None:
        self._revealed = self._consent["reveal"] = not self._revealed
        if isinstance(screen := self._main_screen, GoalScreen):
            screen.viewer.set_revealed(self._revealed)
        on, off = _("Text is shown. {key} keeps it so."), _("Text is hidden. {key} keeps it so.")
        self._confirm_setting(on if self._revealed else off)

    def _confirm_setting(self, message: str) -> None:
        key = self.launch.keymap.label("save_settings")
        self.toasts.answer(message.format(theme=self._theme_name, key=key))

    def action_save_settings(self) -> None:
        path = self.launch.config_path
        if path is None:
            self.toasts.answer(_("Nothing was saved: diagtui runs with --no-config."), Tone.WARNING)
            return
        settings: dict[str, str | bool] = {"theme": self._theme_name, "bell": self._ring}
        try:
            save(path, settings | self._consent)
        except InputError as error:
            self.toasts.answer(_("Not saved: {error}").format(error=error), Tone.ERROR)
        else:
            self.toasts.answer(_("Saved to {path}").format(path=path))

    def action_help(self) -> None:
        keymap = self.launch.keymap
        groups = {**self._main_screen.ACTIONS, N_("Anywhere"): GENERAL}
        details = [
            Detail(
                _(title),
                [(" ".join(keymap.labels(action.id)), Cell(_(action.description))) for action in group],
            )
            for title, group in groups.items()
        ]
        about = [Detail(_("Translation"), text=note)] if (note := translator_credit()) else []
        self.push_screen(Sheet(_("Keys"), [*details, *about], keymap))

    def action_command_palette(self) -> None:
        self.push_screen(CommandSearch(list(self._commands())))

    def _commands(self) -> Iterator[PaletteCommand]:
        screen = self._main_screen
        for group in (*screen.ACTIONS.values(), GENERAL):
            for action in group:
                if action.id != "command_palette" and screen.check_action(action.id, ()):
                    key = self.launch.keymap.label(action.id)
                    yield PaletteCommand(_(action.description), partial(self.perform, action.id), key)
        if isinstance(screen, GoalScreen):
            for index, name in enumerate(screen.tab_names):
                title = _("Tab: {name}").format(name=page_title(name))
                yield PaletteCommand(title, partial(screen.open_tab, index))
        for name in self.launch.library.themes:
            yield PaletteCommand(_("Theme: {name}").format(name=name), partial(self.use_theme, name))
        for subject, summary in self.monitor.summaries.items() if self.launch.with_table else ():
            title = _("Goal: {name}").format(name=summary.name)
            yield PaletteCommand(title, partial(self.open_goal, subject))
