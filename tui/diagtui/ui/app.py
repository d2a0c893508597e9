"""The dashboard: connects the refresh loop to the screens, and owns what they share."""

from collections.abc import Iterator, Sequence
from functools import partial

from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import Widget

from diagtui.actions import GENERAL
from diagtui.config.writer import save
from diagtui.finding_words import finding_words
from diagtui.formatting import check_cell, outlook_word, short_name
from diagtui.goal_table import label_of
from diagtui.refresh import RefreshLoop
from diagtui.ui import terminal
from diagtui.ui.frame import Viewer
from diagtui.ui.launch import Launch
from diagtui.ui.palette import AsciiFilter, textual_name, textual_theme
from diagtui.ui.screens import ListScreen, bindings_for
from diagtui.ui.screens.commands import CommandSearch, PaletteCommand
from diagtui.ui.screens.comparing import CompareScreen
from diagtui.ui.screens.desk import Desk
from diagtui.ui.screens.dialogs import Dialog, Sheet
from diagtui.ui.screens.goal import GoalScreen
from diagtui.ui.screens.goals import GoalsScreen
from diagtui.ui.screens.report import ReportScreen
from diagtui.ui.terminal_app import TerminalApp
from diagtui.ui.toasts import Toast, Toasts
from diagtui.ui.widgets.page import page_title
from diagtui_core.errors import InputError
from diagtui_core.monitor.changes import Change, ChangeKind
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Cell, Finding, Tone
from diagtui_core.subjects.names import subject_names
from diagtui_core.subjects.reach import reach_command
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.tables import Detail
from diagtui_core.wording.language import N_, _, ngettext, translator_credit
from diagtui_core.wording.text import labelled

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
        self.desk = Desk(self.monitor, launch.clock, revealed=launch.config.reveal)
        self.refresh_loop = RefreshLoop(launch.scheduler, launch.clock, self._redraw, self._work)
        self.toasts = Toasts(lambda: self._main_screen.redraw())
        self.animation_level = "none"
        # The subjects that are open over the table. Their history is kept meanwhile.
        self._opened: list[Subject] = []
        self._ring = launch.config.bell
        # What the user allowed or withdrew by key. Consent given by a flag is never saved.
        self._consent: dict[str, bool] = {}
        self._logs_allowed_at = 0
        self._theme_name = launch.config.theme
        for theme in launch.library.themes.values():
            self.register_theme(textual_theme(theme))
        self.theme = textual_name(launch.config.theme)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def get_default_screen(self) -> Screen[None]:
        launch = self.launch
        if launch.opening:
            return self._goal_screen(launch.opening)
        return GoalsScreen(launch, self.desk, self.toasts, self.open_goal, self._compare, self._report)

    def on_mount(self) -> None:
        self.set_keymap({action: ",".join(keys) for action, keys in self.launch.keymap.keys.items()})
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
        before = list(self.monitor.summaries.values())
        self.desk.note(changes := self.monitor.update())
        self._announce([change for change in changes if self._is_news(change, before)])
        if isinstance(screen := self._main_screen, GoalScreen):
            screen.viewer.done = screen.viewer.subject in self.desk.done
        screen.redraw()
        self.set_window_title(self.window_title)

    def _is_news(self, change: Change, before: list[SubjectSummary]) -> bool:
        """Trouble that a log held before the user let it be read is no news, though it is only now seen."""
        if change.kind is not ChangeKind.OPENED:
            return change.kind is ChangeKind.FINISHED
        is_old = 0 < (change.findings[0].time or 0) < self._logs_allowed_at
        return not (is_old and all(change.session not in summary.states for summary in before))

    @property
    def window_title(self) -> str:
        """The terminal's title: the row most in need of attention. It never holds a log's text."""
        as_of, done = self.launch.clock.as_of().micros, self.desk.done
        rows = {s: row for s, row in self.monitor.summaries.items() if s not in self.desk.dismissed}
        subject = min(rows, key=lambda s: rows[s].attention(as_of, done=s in done), default=None)
        if subject is None or (row := rows[subject]).condition == "loading":
            return "diagtui"
        state = _("done") if subject in done else outlook_word(row.outlook)
        message = f"{state} · {self._names()[subject]}"
        if worst := row.worst_open:
            message = f"{worst.severity.mark} {labelled(message, finding_words(worst, row.activity))}"
        return f"{message} - diagtui"

    def _names(self) -> dict[Subject, str]:
        summaries = self.monitor.summaries
        return dict(zip(summaries, map(short_name, subject_names(list(summaries.values()))), strict=True))

    def _announce(self, news: list[Change]) -> None:
        """A toast may name a session by its title. A notification leaves the terminal, so it never does."""
        notices = []
        for change in news[:_TOASTS_AT_ONCE]:
            subject = self.desk.subject_of(change)
            name = self._names()[subject] if subject else short_name(change.name)
            texts = self.desk.texts(subject) if subject else None
            title, (words, tone) = texts and texts.title(change.session), _words_of(change)
            shown = f"{label_of(change.summary.snapshot, change.name)} · {title}" if title else name
            self.toasts.waiting.append(Toast(labelled(shown, words), tone, most_lines=1))
            notices.append(labelled(name, words))
        if (more := len(news) - _TOASTS_AT_ONCE) > 0:
            message = ngettext("{count:,} more change.", "{count:,} more changes.", more).format(count=more)
            self.toasts.waiting.append(Toast(message, Tone.WARNING))
            notices.append(message)
        notify = self.launch.config.notify
        for notice in notices if notify and not self.is_headless else ():
            terminal.notify_desktop(notice, osc777=notify == "osc777")
        if news and self._ring:
            self.bell()

    def _goal_screen(self, subject: Subject) -> GoalScreen:
        self._open(subject)
        viewer = Viewer(subject, self.launch.clock, revealed=self.desk.revealed)
        if self.launch.replay:
            viewer.toggle_replay(from_start=True)
        close = None if self.launch.opening else self.back_to_table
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

    def _report(self) -> None:
        self.push_screen(
            ReportScreen(self.launch, self.desk, self.toasts, self.refresh_loop.wake, self._replay)
        )
        self.refresh_loop.wake()

    def _replay(self, subject: Subject, finding: Finding) -> None:
        """Over the report, to which leaving it returns."""
        screen = self._goal_screen(subject)
        screen.viewer.replay_from(finding)
        self.push_screen(screen)

    def back_to_table(self) -> None:
        if self._opened:
            for subject in self._opened:
                subject.keep_history(False)
                subject.extra_session = None
                self.desk.done.discard(subject)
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
        self._logs_allowed_at = self.launch.clock.as_of().micros
        self.refresh_loop.wake()
        self._confirm_setting(_("Reading the agents' logs. {key} keeps it so."))

    def action_reveal(self) -> None:
        self.desk.revealed = self._consent["reveal"] = not self.desk.revealed
        if isinstance(screen := self._main_screen, GoalScreen):
            screen.viewer.set_revealed(self.desk.revealed)
        on, off = _("Text is shown. {key} keeps it so."), _("Text is hidden. {key} keeps it so.")
        self._confirm_setting(on if self.desk.revealed else off)

    def action_copy(self) -> None:
        screen, subject, snapshot = self._main_screen, None, None
        if isinstance(screen, GoalScreen):
            subject, snapshot = screen.viewer.subject, screen.viewer.live().snapshot
        elif isinstance(screen, GoalsScreen) and (subject := screen.current):
            snapshot = self.monitor.summaries[subject].snapshot
        sessions = snapshot.sessions_read if snapshot else ()
        if not (subject and sessions and (command := reach_command(subject, sessions[0]))):
            self.toasts.answer(_("No command is known that reaches this session."), Tone.WARNING)
            return
        self.copy_to_clipboard(command)
        # The folder's whole path is text, which is shown on request only.
        if command.startswith("cd ") and not self.desk.revealed:
            command = "cd … && " + command.rpartition(" && ")[2]
        self.toasts.answer(_("Copied: {command}").format(command=command))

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
        screen, keymap = self._main_screen, self.launch.keymap
        for group in (*screen.ACTIONS.values(), GENERAL):
            for action in group:
                if action.id != "command_palette" and screen.check_action(action.id, ()):
                    key = keymap.label(action.id) if keymap.has_key(action.id) else ""
                    yield PaletteCommand(_(action.description), partial(self.perform, action.id), key)
        if isinstance(screen, GoalScreen):
            for index, name in enumerate(screen.tab_names):
                title = _("Tab: {name}").format(name=page_title(name))
                yield PaletteCommand(title, partial(screen.open_tab, index))
        for name in self.launch.library.themes:
            yield PaletteCommand(_("Theme: {name}").format(name=name), partial(self.use_theme, name))
        for subject, name in () if self.launch.opening else self._names().items():
            yield PaletteCommand(_("Open: {name}").format(name=name), partial(self.open_goal, subject))


def _words_of(change: Change) -> Cell:
    sessions = change.summary.snapshot.sessions_read if change.summary.snapshot else ()
    activity = next((session.activity for session in sessions if session.id == change.session), None)
    if change.findings:
        return Cell(finding_words(change.findings[0], activity), change.findings[0].severity.tone)
    assert activity is not None
    check = check_cell(activity)
    return Cell(
        _("done, {check}").format(check=check.text), check.tone if activity.last_check else Tone.ACCENT
    )
