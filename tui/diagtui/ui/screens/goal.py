"""One goal: its tabs, under the same header whether live, paused or replayed."""

from collections.abc import Callable
from functools import partialmethod
from itertools import repeat

from textual.app import ComposeResult
from textual.containers import Container

from diagtui import actions
from diagtui.ui.frame import Viewer
from diagtui.ui.keymap import Keymap
from diagtui.ui.screens import bindings_for
from diagtui.ui.screens.banner import source_messages
from diagtui.ui.screens.dialogs import Picker, Sheet
from diagtui.ui.screens.goal_header import goal_title, identity_of, status_lines
from diagtui.ui.screens.replaying import ReplayingScreen
from diagtui.ui.selection import MAIN_FILE
from diagtui.ui.session_table import session_table, session_tree
from diagtui.ui.toasts import Toasts
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import Banner, KeyBar, Tabs
from diagtui.ui.widgets.events import EventsPage
from diagtui.ui.widgets.overview import Overview
from diagtui.ui.widgets.page import EVENTS, OVERVIEW, Page, TablePage, page_title
from diagtui.ui.widgets.timeline import Timeline
from diagtui_core.evidence import SessionChoice
from diagtui_core.snapshot import Finding
from diagtui_core.wording.language import N_, _


class GoalScreen(ReplayingScreen):
    BINDINGS = bindings_for(actions.TABS, actions.GOAL)
    ACTIONS = {N_("Goal"): actions.GOAL, N_("Replay"): actions.REPLAY, N_("Moving"): actions.MOVING}

    def __init__(
        self,
        viewer: Viewer,
        keymap: Keymap,
        toasts: Toasts,
        wake: Callable[[], None],
        close: Callable[[], None] | None,
    ) -> None:
        """`wake` asks for reading and indexing. `close` returns to the goal table, where there is one."""
        super().__init__(viewer, toasts)
        self._keymap, self._wake, self._close = keymap, wake, close
        self._title, self._tabs, self._banner = Canvas(id="title"), Tabs(keymap), Banner()
        self._body, self._timeline, self._keys = Container(id="body"), Timeline(keymap), KeyBar(keymap)
        self.frame = viewer.frame()
        self._overview, self._events = Overview(keymap, self.frame), EventsPage(keymap, self.frame)
        # A page is mounted when it is first shown, which keeps the first frame quick.
        self._pages: dict[str, Page] = {OVERVIEW: self._overview, EVENTS: self._events}
        self._tab, self.rows = OVERVIEW, self._overview.rows
        # What the command line picked, and what to pick again on coming back from a finding's evidence.
        self._outermost = viewer.selection.picked
        self._return_to: list[str | None] = []

    def compose(self) -> ComposeResult:
        yield from (self._title, self._tabs, self._banner)
        with self._body:
            yield self._overview
        yield from (self._timeline, self._keys)

    @property
    def page(self) -> Page:
        return self._pages[self._tab]

    @property
    def tab_names(self) -> tuple[str, ...]:
        return (OVERVIEW, EVENTS, *self.viewer.selection.pages)

    def work(self) -> bool:
        return self._tab == EVENTS and self._events.work()

    def draw(self) -> None:
        if not self._overview.is_mounted:
            return
        viewer, now = self.viewer, self.viewer.clock.now()
        frame = self.frame = viewer.frame()
        names = self.tab_names
        if self._tab not in names:
            self._show_tab(OVERVIEW)
        on_overview = self._tab == OVERVIEW
        self._title.show(lambda width, _height: [goal_title(frame, width)])
        self._tabs.show_tabs(
            list(map(page_title, names)),
            names.index(self._tab),
            status_lines(frame, viewer.unseen, on_overview=on_overview),
            identity_of(frame) if on_overview or self.has_class("-wide") else (),
        )
        self._banner.show_messages(source_messages(frame, self._keymap, now))
        self.page.show_frame(frame)
        self._timeline.display = frame.replaying and not on_overview
        timeline = self._overview.timeline if on_overview else self._timeline
        if timeline.display:
            timeline.show_run(viewer.live() if viewer.replay else frame, viewer.replay)
        self._keys.show_keys(self._hints(), self.toasts.current(now))
        self.keep_playing()

    def _hints(self) -> list[tuple[str, str]]:
        frame, subject, replaying = self.frame, self.viewer.subject, self.viewer.replay is not None
        on_events, on_overview = self._tab == EVENTS, self._tab == OVERVIEW
        snapshot, on_a_call = frame.snapshot, on_events and self._events.is_on_a_call
        has_tree = snapshot is not None and (
            snapshot.session_count > 1 or len(subject.readings) > 1 + snapshot.lacks_record
        )
        inside = frame.selection.picked != self._outermost
        below = _("Report") if self.app.screen_stack.index(self) > 1 else _("Table")
        leaving = _("Back") if not on_overview else _("Leave") if inside else below
        live = [("pause", _("Resume") if self.viewer.held else _("Pause")), ("replay", _("Replay"))]
        offered = [
            (subject.related.without_consent > 0, "agents", _("Read logs")),
            (on_a_call, "open", _("Show call")),
            (
                on_events and self._events.can_collapse and not on_a_call,
                "open",
                _("Collapse") if self._events.expanded else _("Expand"),
            ),
            (on_events, "filter", _("Filter")),
            (on_events and not self._events.rows.following and not replaying, "bottom", _("Follow")),
            (not on_events and self._evidence() is not None, "open", _("Evidence")),
            (bool(subject.sessions), "reveal", _("Hide text") if frame.revealed else _("Show text")),
            (has_tree, "session", _("Sessions")),
            (
                self._close is not None or inside or not on_overview,
                "back",
                _("Clear") if on_events and self._events.filter_text else leaving,
            ),
            (not replaying, "next_problem", _("Problem")),
            (on_events, "routine", _("Hide routine") if self._events.with_routine else _("Show all")),
            (True, "explain", _("Explain")),
            (bool(subject.sessions), "copy", _("Copy")),
        ]
        hints = self.replay_hints() if replaying else live
        return hints + [(action, label) for works, action, label in offered if works]

    def _show_tab(self, name: str) -> None:
        self._tab = name
        self._events.expanded &= name == EVENTS
        if name == OVERVIEW and self._return_to:
            self._enter(self._return_to[0])
        if name not in self._pages:
            self._pages[name] = TablePage(self._keymap, name)
        self.rows = self.page.rows
        if self.page.parent is None:
            self._body.mount(self.page)
        for page in self._pages.values():
            page.display = page is self.page

    def open_tab(self, index: int) -> None:
        if index < len(self.tab_names):
            self._show_tab(self.tab_names[index])
            self.redraw()
            self._wake()

    action_tab_1, action_tab_2, action_tab_3, action_tab_4, action_tab_5, *_later = map(
        partialmethod, repeat(open_tab), range(len(actions.TABS))
    )
    action_tab_6, action_tab_7, action_tab_8, action_tab_9 = _later

    def action_next_tab(self) -> None:
        self.open_tab((self.tab_names.index(self._tab) + 1) % len(self.tab_names))

    def action_previous_tab(self) -> None:
        self.open_tab((self.tab_names.index(self._tab) - 1) % len(self.tab_names))

    def action_back(self) -> None:
        if self._tab == EVENTS and self._events.filter_text:
            self._set_filter("")
        elif self._tab != OVERVIEW:
            self.open_tab(0)
        elif self.viewer.selection.picked != self._outermost:
            above = self.viewer.selection.trail[-2:-1]
            self._enter(above[0] if above else self._outermost)
            self.redraw()
        elif self._close:
            self._close()

    def _evidence(self) -> Finding | int | None:
        page = self.page
        if isinstance(page, TablePage):
            return page.rows.current.line if page.rows.current else None
        return self._overview.rows.current

    def action_open(self) -> None:
        if self._tab == EVENTS and self._events.can_collapse and not self._events.is_on_a_call:
            self._events.expanded = not self._events.expanded
            return self.open_tab(1)
        target = self._evidence() if self._tab != EVENTS else None
        if isinstance(target, Finding):
            found = self._reveal(target)
        else:
            found = target is not None and self._reveal_line(target)
        if not found:
            self.action_explain()
        return self.redraw()

    def _reveal(self, finding: Finding) -> bool:
        before, wanted = self.viewer.selection.picked, self.viewer.selection.pick_for(finding)
        if wanted != before:
            self._enter(wanted)
            self._return_to = [before]
        self.open_tab(self.tab_names.index(finding.page if finding.page in self.tab_names else EVENTS))
        assert isinstance(self.page, TablePage)
        if not (found := self.page.reveal(finding)):
            self.open_tab(0)
        return found

    def _reveal_line(self, line: int) -> bool:
        """Shows a line's event, in the file that the tab is about. False if it has none."""
        selection, before = self.viewer.selection, self.viewer.selection.picked
        reading = selection.file_behind(self._tab)
        position = reading.evidence.history.position_of_line(line)
        if position is not None:
            if reading is not selection.shown_file:
                self._enter(MAIN_FILE)
                self._return_to = [before]
            self.open_tab(1)
            self._events.reveal_position(reading.evidence.history.first_notable(position))
        return position is not None

    def action_explain(self) -> None:
        if details := self.page.details():
            self.app.push_screen(Sheet(_("Explained"), details, self._keymap))

    def action_pause(self) -> None:
        self.viewer.toggle_pause()
        self.redraw()

    def action_replay(self) -> None:
        self.viewer.toggle_replay()
        self.moved_in_time()

    def moved_in_time(self) -> None:
        self._follow()
        self.redraw()

    def _follow(self) -> None:
        for page in self._pages.values():
            if isinstance(page, TablePage):
                page.rows.following = True

    def action_next_problem(self) -> None:
        self._go_to_problem(1)

    def action_previous_problem(self) -> None:
        self._go_to_problem(-1)

    def _go_to_problem(self, direction: int) -> None:
        if self.viewer.replay:
            found = self.jump_to_problem(direction)
        else:
            from_overview = self._tab == OVERVIEW
            if from_overview:
                self.open_tab(1)
            assert isinstance(self.page, TablePage)
            found = self.page.jump_to_problem(direction, from_end=from_overview)
        if not found:
            message, other = (
                (_("No later problem. {key} looks back."), "previous_problem")
                if direction > 0
                else (_("No earlier problem. {key} looks ahead."), "next_problem")
            )
            self.toasts.answer(message.format(key=self._keymap.label(other)))
        self.redraw()

    async def action_filter(self) -> None:
        self.open_tab(1)
        hint = _("words to match; -word leaves out; turn:3")
        await self.ask(_("Filter events"), hint, self._set_filter, self._events.filter_text, live=True)

    def _set_filter(self, text: str) -> None:
        self._events.filter_text = text.strip()
        self.open_tab(1)

    def action_routine(self) -> None:
        self._events.with_routine = not self._events.with_routine
        self.open_tab(1)

    def action_session(self) -> None:
        frame, picked = self.frame, self.viewer.selection.picked
        if not (entries := session_tree(frame)):
            self.toasts.answer(_("There is no session to enter."))
            return
        choices = [SessionChoice("", None, _("worst first")), *entries]

        def pick(index: int) -> None:
            self._enter(choices[index].session or None)

        keys = _("{enter} shows it · {back} closes")
        note = keys.format(enter=self._keymap.label("open"), back=self._keymap.label("back"))
        current = next((index for index, choice in enumerate(choices) if choice.session == picked), 0)
        self.app.push_screen(Picker(_("Sessions"), session_table(choices, frame, note), current, pick))

    def _enter(self, name: str | None) -> None:
        self.viewer.pick(name)
        self._return_to = []
        self._follow()
        self._wake()
