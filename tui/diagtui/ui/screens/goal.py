"""One goal: its tabs, under the same header whether live, paused or replayed."""

from collections.abc import Callable
from functools import partialmethod

from textual.app import ComposeResult
from textual.containers import Container

from diagtui import actions
from diagtui.ui.frame import GoalFrame, Viewer
from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import InkLine, gap, ink, muted
from diagtui.ui.screens import bindings_for
from diagtui.ui.screens.banner import Banner
from diagtui.ui.screens.dialogs import Picker, Sheet
from diagtui.ui.screens.replaying import ReplayingScreen
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.chrome import KeyBar, Tabs, banner_lines, title_line
from diagtui.ui.widgets.events import EventsPage
from diagtui.ui.widgets.overview import Overview
from diagtui.ui.widgets.page import Page, TablePage
from diagtui.ui.widgets.rows import Cursor
from diagtui.ui.widgets.timeline import Timeline
from diagtui.ui.widgets.toasts import say
from diagtui_core.instants import dated_time
from diagtui_core.snapshot import Cell, Finding, Tone
from diagtui_core.tables import Column, Row, Table
from diagtui_core.timeline.history import Mark

_OVERVIEW, _EVENTS = "overview", "events"


class GoalScreen(ReplayingScreen):
    BINDINGS = bindings_for(actions.TABS, actions.GOAL)
    ACTIONS = {"Goal": actions.GOAL, "Replay": actions.REPLAY, "Moving": actions.MOVING}

    def __init__(
        self, viewer: Viewer, keymap: Keymap, wake: Callable[[], None], close: Callable[[], None] | None
    ) -> None:
        """`wake` asks for reading and indexing. `close` returns to the goal table, where there is one."""
        super().__init__(viewer)
        self._keymap, self._wake, self._close = keymap, wake, close
        self._messages = Banner(viewer.subject.record)
        self._title, self._tabs, self._banner = Canvas(id="title"), Tabs(keymap), Canvas(id="banner")
        self._body, self._timeline, self._keys = Container(id="body"), Timeline(), KeyBar(keymap)
        self._overview, self._events = (
            Overview(keymap),
            EventsPage(keymap),
        )
        # A page is mounted when it is first shown, which keeps the first frame quick.
        self._pages: dict[str, Page] = {_OVERVIEW: self._overview, _EVENTS: self._events}
        self._tab = _OVERVIEW
        self.frame = viewer.frame()

    def compose(self) -> ComposeResult:
        yield from (self._title, self._tabs, self._banner)
        with self._body:
            yield self._overview
        yield from (self._timeline, self._keys)

    @property
    def page(self) -> Page:
        return self._pages[self._tab]

    @property
    def rows(self) -> Cursor:
        return self.page.rows

    @property
    def tab_names(self) -> tuple[str, ...]:
        return (_OVERVIEW, _EVENTS, *self.frame.evidence.pages)

    def work(self) -> bool:
        return self._tab == _EVENTS and self._events.work()

    def draw(self) -> None:
        if not self._overview.is_mounted:
            return
        frame = self.frame = self.viewer.frame()
        if self._tab not in self.tab_names:
            self._show_tab(_OVERVIEW)
        self._title.show(lambda width, _: [self._title_line(frame, width)])
        self._tabs.show_tabs(
            self.tab_names, self.tab_names.index(self._tab), self._summary(frame), self._identity(frame)
        )
        messages = self._messages.messages(frame, self.viewer.clock.now())
        self._banner.display = bool(messages)
        self._banner.show(lambda width, _: banner_lines(messages, width), messages)
        self.page.show_frame(frame)
        self._timeline.display = self.viewer.replay is not None
        if self.viewer.replay:
            self._timeline.show_replay(self.viewer.replay, frame, self.problems())
        self._keys.show_keys(self._hints())
        self.keep_playing()

    def _title_line(self, frame: GoalFrame, width: int) -> InkLine:
        snapshot = frame.snapshot
        names = [self.viewer.subject.name]
        if snapshot and snapshot.session and snapshot.session not in names:
            which = "1" if frame.subject.picked else "latest"
            others = f" ({which} of {snapshot.session_count:,})" if snapshot.session_count > 1 else ""
            # A hashed session id says enough in its first digits.
            names.append(
                (snapshot.session[:12] if len(snapshot.session) == 64 else snapshot.session) + others
            )
        by_position = frame.view.cursor is not None and not frame.evidence.history.timed
        as_of = f"at event {frame.count:,}" if by_position else frame.view.as_of.micros
        return title_line(names, frame.mode, as_of, frame.view.zone, width)

    def _identity(self, frame: GoalFrame) -> InkLine:
        identity = frame.snapshot.identity if frame.snapshot else ()
        if self._tab == _OVERVIEW:
            return [muted(" · ".join(identity))]
        return [muted(" · ".join(identity)), gap(2)] if self.has_class("-wide") else []

    def _summary(self, frame: GoalFrame) -> InkLine:
        """Keeps stage and integrity in sight on the tabs that have no cards."""
        line = [ink(f"+{self.viewer.unseen:,} new ", Tone.WARNING)] if self.viewer.unseen else []
        if frame.snapshot and self._tab != _OVERVIEW:
            stage, integrity = frame.snapshot.stage, frame.snapshot.integrity
            if (read := frame.snapshot.sessions_read) and read[0].activity.state != stage.word:
                line += [muted("now "), ink(read[0].activity.state), muted(" · ")]
            line += [ink(stage.word, stage.tone), muted(" · "), ink(integrity.word, integrity.tone), gap()]
        return line

    def _hints(self) -> list[tuple[str, str]]:
        on_events, snapshot = self._tab == _EVENTS, self.frame.snapshot
        live = [("pause", "Resume" if self.viewer.held else "Pause"), ("replay", "Replay")]
        leaving = "Goals" if self._tab == _OVERVIEW else "Back"
        offered = [
            (on_events, "filter", "Filter"),
            (on_events and not self._events.rows.following and not self.viewer.replay, "bottom", "Follow"),
            (not on_events and self._evidence_line() is not None, "open", "Evidence"),
            (snapshot is not None and snapshot.session_count > 1, "session", "Session"),
            (
                self._close is not None or self._tab != _OVERVIEW,
                "back",
                "Clear" if on_events and self._events.filter_text else leaving,
            ),
            (not self.viewer.replay, "next_problem", "Problem"),
            (on_events, "routine", "Fold" if self._events.with_routine else "Unfold"),
            (True, "explain", "Explain"),
        ]
        hints = self.replay_hints() if self.viewer.replay else live
        return hints + [(action, label) for works, action, label in offered if works]

    def _show_tab(self, name: str) -> None:
        self._tab = name
        if name not in self._pages:
            self._pages[name] = TablePage(self._keymap, name)
        if self.page.parent is None:
            self._body.mount(self.page)
        for page in self._pages.values():
            page.display = page is self.page

    def open_tab(self, index: int) -> None:
        if index < len(self.tab_names):
            self._show_tab(self.tab_names[index])
            self.redraw()
            self._wake()

    action_tab_1, action_tab_2, action_tab_3, action_tab_4, action_tab_5, action_tab_6 = (
        partialmethod(open_tab, 0),
        partialmethod(open_tab, 1),
        partialmethod(open_tab, 2),
        partialmethod(open_tab, 3),
        partialmethod(open_tab, 4),
        partialmethod(open_tab, 5),
    )

    def action_next_tab(self) -> None:
        self.open_tab((self.tab_names.index(self._tab) + 1) % len(self.tab_names))

    def action_previous_tab(self) -> None:
        self.open_tab((self.tab_names.index(self._tab) - 1) % len(self.tab_names))

    def action_back(self) -> None:
        if self._tab == _EVENTS and self._events.filter_text:
            self._set_filter("")
        elif self._tab != _OVERVIEW:
            self.open_tab(0)
        elif self._close:
            self._close()

    def _evidence_line(self) -> Finding | int | None:
        page = self.page
        if isinstance(page, TablePage):
            return page.rows.current.line if page.rows.current else None
        return self._overview.rows.current

    def action_open(self) -> None:
        target = self._evidence_line() if self._tab != _EVENTS else None
        position = self.frame.evidence.history.position_of_line(target) if isinstance(target, int) else None
        if isinstance(target, Finding):
            self.viewer.subject.reveal(target)
            self.open_tab(self.tab_names.index(target.page if target.page in self.tab_names else _EVENTS))
            assert isinstance(self.page, TablePage)
            self.page.reveal(target)
        elif position is not None:
            self.open_tab(1)
            self._events.reveal_position(position)
        else:
            self.action_explain()
        self.redraw()

    def action_explain(self) -> None:
        if details := self.page.details():
            self.app.push_screen(Sheet("Explained", details, self._keymap))

    def action_pause(self) -> None:
        self.viewer.toggle_pause()
        self.redraw()

    def action_replay(self) -> None:
        self.viewer.toggle_replay()
        self.moved_in_time()

    def moved_in_time(self) -> None:
        for page in self._pages.values():
            if isinstance(page, TablePage):
                page.rows.following = True
        self.redraw()

    def action_next_problem(self) -> None:
        self._go_to_problem(1)

    def action_previous_problem(self) -> None:
        self._go_to_problem(-1)

    def _go_to_problem(self, direction: int) -> None:
        if self.viewer.replay:
            self.jump("problem", (Mark.WARNING, Mark.ERROR), direction)
            return
        from_overview = self._tab == _OVERVIEW
        if from_overview:
            self.open_tab(1)
        page = self.page
        assert isinstance(page, TablePage)
        if not page.jump_to_problem(direction, from_end=from_overview):
            self.say_none_further("problem", direction)
        self.redraw()

    async def action_filter(self) -> None:
        self.open_tab(1)
        hint = "words to match; -word leaves out; turn:3"
        await self.ask("Filter events", hint, self._set_filter, self._events.filter_text, live=True)

    def _set_filter(self, text: str) -> None:
        self._events.filter_text = text.strip()
        self.open_tab(1)

    def action_routine(self) -> None:
        self._events.with_routine = not self._events.with_routine
        self.open_tab(1)

    def action_session(self) -> None:
        frame = self.frame
        choices = self.viewer.subject.choices(frame.view) if frame.snapshot else []
        if not choices:
            say(self.app, "There is no session to pick.")
            return
        picks = [None, *(choice.session for choice in choices)]
        rows = [Row([Cell("All, the latest first", Tone.ACCENT)])]
        for session, seen, note, *_ in choices:
            when = (
                "" if seen is None else dated_time(seen, frame.view.zone, seen_from=frame.view.as_of.micros)
            )
            rows.append(Row([Cell(session), Cell(when, Tone.MUTED), Cell(note, Tone.MUTED)]))
        columns = (
            Column("Session", 22, grow=1),
            Column("Last seen", max(len(row.cells[1].text) for row in rows[1:]) + 1, optional=2),
            Column("Run", 20, 3, optional=1),
        )

        def pick(index: int) -> None:
            self.viewer.pick(picks[index])
            self._wake()

        current = picks.index(frame.subject.picked) if frame.subject.picked in picks else 0
        self.app.push_screen(Picker("Sessions", Table.of(columns, rows), current, pick))
