"""The Overview tab: is it alive, is it in trouble, where did that begin, and can the record be trusted?"""

from collections import Counter

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from diagtui.formatting import state_cell
from diagtui.ui.event_table import event_cells, event_columns, event_query
from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import StyledLine, muted, wrapped
from diagtui.ui.session_table import current_sessions, session_table
from diagtui.ui.widgets.canvas import ActionAsked, Canvas
from diagtui.ui.widgets.details import DetailPane
from diagtui.ui.widgets.findings import FindingList, finding_detail
from diagtui.ui.widgets.headline import headline_lines
from diagtui.ui.widgets.page import WIDE, Page, page_title, table_content
from diagtui.ui.widgets.record import has_record, record_lines, record_scope, record_title
from diagtui.ui.widgets.rows import column_widths, row_line, table_lines
from diagtui.ui.widgets.timeline import Timeline
from diagtui_core.evidence import SessionChoice
from diagtui_core.snapshot import Badge, Cell, Integrity, Tone
from diagtui_core.tables import Detail, Table
from diagtui_core.timeline.outline import LONGEST_ROUND, Outline, OutlineRow
from diagtui_core.wording.language import _

# How many of the last events to search for rows. The first number is nearly always enough.
_RECENT_SEARCHED = (300, 2_000)
_SESSIONS_SHOWN = 8
_BORDER, _PADDING = 2, 2
_ALL = 1_000


class Overview(Page):
    rows: FindingList

    def __init__(self, keymap: Keymap, frame: GoalFrame) -> None:
        super().__init__()
        self._keymap = keymap
        self.timeline, self.rows = Timeline(keymap), FindingList(classes="panel list")
        self._now, self._record, self._sessions, self._preview, self._recent = (
            Canvas(id=name, classes="panel") for name in ("now", "record", "sessions", "preview", "recent")
        )
        self._detail = DetailPane(keymap)
        self._frame = frame
        self._session_rows: list[SessionChoice] = []
        self._content: object = None
        self._laid_out: object = None
        self._now_height = 0

    def compose(self) -> ComposeResult:
        yield from (self._now, self.timeline, self._record)
        with Container(id="lower"):
            yield Container(self.rows, self._sessions, self._detail, self._preview, id="ours")
            yield self._recent

    def show_frame(self, frame: GoalFrame) -> None:
        """Shows the frame. If only its clock has moved, only what shows an age is redrawn."""
        self._frame = frame
        if frame.content != self._content:
            self._content = frame.content
            self._show_content(frame)
        key = self._keymap.label("reveal")
        headline = headline_lines(frame, key, self.room.width - _BORDER - _PADDING, _ALL)
        # In replay the strip must not move under the pointer.
        self._now_height = max(len(headline), self._now_height if frame.replaying else 0)
        if self._laid_out != (layout := (frame.content, self._now_height, self.room, self.rows.cursor)):
            self._laid_out = layout
            self._share_height(frame)
            current = self.rows.current if self._detail.display else None
            self._detail.show_detail(finding_detail(current, frame) if current else None)
        self._now.show(lambda width, height: headline_lines(frame, key, width, height), headline)
        if (snapshot := frame.snapshot) and has_record(snapshot):
            self._record.caption(
                record_title(snapshot, frame.view.as_of.micros),
                record_scope(snapshot, frame),
                snapshot.integrity.tone if snapshot.integrity.rank else Tone.PLAIN,
            )
        if self._sessions.display:
            table = session_table(self._session_rows, frame)
            self._sessions.show(lambda width, height: table_lines(table, range(table.count), width)[1:])
        if self._preview.display:
            page = frame.selection.pages[0]
            self._preview.caption(page_title(page))
            self._preview.show(lambda *size: _preview_lines(frame.table(page), *size), table_content(frame))

    def details(self) -> list[Detail]:
        frame = self._frame
        if (snapshot := frame.snapshot) is None:
            return []
        # How much a ledger shows, and what it signals, says nothing where there is none.
        of_record = [snapshot.visibility, *(snapshot.signals or ())] if has_record(snapshot) else []
        badges: list[Badge | Integrity] = [*of_record, snapshot.integrity]
        badges += [Badge(reason, Tone.PLAIN) for reason in snapshot.reasons[:10]]
        chosen = [finding_detail(self.rows.current, frame)] if self.rows.current else []
        if frame.texts and (answer := frame.texts.last_answer(snapshot.activity)):
            chosen.insert(0, Detail(_("Last answer"), output=[Cell(line) for line in answer.splitlines()]))
        return chosen + [Detail(badge.word, text=badge.note, code=badge.word) for badge in badges]

    def on_resize(self) -> None:
        self._now_height = 0
        self.show_frame(self._frame)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._sessions:
            self.post_message(ActionAsked(self, "session"))

    def _show_content(self, frame: GoalFrame) -> None:
        snapshot = frame.snapshot
        self.rows.show_findings(frame)
        self._recent.caption(_("Recent events"))
        self._recent.show(lambda width, height: recent_lines(frame, width, height))
        title = _("At this point") if frame.replaying else _("Now")
        self._session_rows = (
            current_sessions(snapshot, _SESSIONS_SHOWN) if snapshot and not frame.selection.trail[1:] else []
        )
        if snapshot is None:
            self._now.caption(title)
            return
        # The banner makes the offer that this hint would.
        hint = "" if frame.replaying or frame.subject.related.without_consent else snapshot.hint
        self._now.caption(title, hint, state_cell(snapshot, done=frame.done).tone)
        self._record.show(lambda width, height: record_lines(snapshot, width, height))
        self._sessions.caption(_("Sessions"), _("{key} lists all").format(key=self._keymap.label("session")))

    def _share_height(self, frame: GoalFrame) -> None:
        """Shares the height out among the panels in `steps`, each of which grows one panel up to a limit."""
        width, room = self.room
        wide, snapshot = width >= WIDE, frame.snapshot
        now, strip, record, findings = self._now, self.timeline, self._record, self.rows
        sessions, recent, detail, preview = self._sessions, self._recent, self._detail, self._preview
        has_run = frame.replaying or (snapshot is not None and frame.selection.span() is not None)
        # With its notes, and without.
        record_needs, record_least = (
            len(record_lines(snapshot, width - _BORDER - _PADDING, _ALL, with_notes=notes)) + _BORDER
            if snapshot and has_record(snapshot)
            else 0
            for notes in (True, False)
        )
        wants: dict[Widget, int] = {
            now: self._now_height + _BORDER,
            strip: (3 + frame.replaying) * has_run,
            record: record_needs,
            findings: findings.height_needed((width // 2 if wide else width) - _BORDER, room) + _BORDER,
            sessions: len(self._session_rows) + _BORDER if len(self._session_rows) > 1 else 0,
            recent: 0 if wide else _ALL,
            detail: _ALL if wide and findings.current else 0,
            preview: _ALL if wide and frame.selection.pages else 0,
        }
        steps = (
            *((now, 3), (findings, 3), (now, 4), (record, 3), (strip, 1 + frame.replaying), (now, 5)),
            *((record, min(record_least, 4)), (findings, 4), (now, 6), (strip, 2 + frame.replaying)),
            *((now, 7), (record, record_least)),
            *((findings, 7), (now, _ALL), (record, _ALL), (sessions, 4), (sessions, 6), (findings, 10)),
            *((recent, 4), (detail, 8), (strip, 4 if room > 24 else 0), (sessions, 10), (findings, _ALL)),
            *((detail, 14), (preview, 5), (preview, _ALL), (detail, _ALL), (recent, _ALL)),
        )
        least: dict[Widget, int] = {strip: 1, sessions: _BORDER + 2, preview: _BORDER + 2}
        heights: Counter[Widget] = Counter()
        panel: Widget
        for panel, most in steps:
            more = min(min(most, wants[panel]) - heights[panel], room)
            if more > 0 and heights[panel] + more >= least.get(panel, _BORDER + 1):
                heights[panel] += more
                room -= more
        heights[findings] += room
        for panel in wants:
            beside = wide and panel is recent
            panel.display = beside or heights[panel] > 0
            panel.styles.height = "100%" if beside else heights[panel]
        self.query_one("#ours").styles.height = sum(heights[p] for p in (findings, sessions, detail, preview))


def _preview_lines(table: Table, width: int, height: int) -> list[StyledLine]:
    if not table.count:
        return [[muted(_(table.empty))]]
    first = max(table.count - height + 1, 0) if table.chronological else 0
    return table_lines(table, range(first, min(first + height, table.count)), width)


def recent_lines(frame: GoalFrame, width: int, height: int) -> list[StyledLine]:
    if frame.snapshot is None:
        return []
    for searched in _RECENT_SEARCHED:
        start = max(frame.count - searched, 0)
        outline = Outline(frame.evidence.history, event_query(frame, brief=True), brief=True, start=start)
        outline.work(frame.count - start)
        listed = outline.rows(frame.count)
        # The first rows may be the tail of a repeat that began earlier.
        if not start or len(listed.ends) >= height + 2 * LONGEST_ROUND:
            break
    shown = list(filter(None, map(listed.at, range(len(listed.ends))[-height:])))
    shown += _running_script(frame, shown[-1].last if shown else start - 1)
    if not shown:
        return wrapped([muted(_("No event yet."))], width)
    columns = event_columns(frame, brief=True)
    widths, lines = column_widths(columns, width), []
    for row in shown[-height:]:
        # Repeats at the edge of what was searched may have begun long before it.
        in_part = start > 0 and outline.count_before(row.round[0]) < LONGEST_ROUND
        lines.append(row_line(event_cells(row, frame, brief=True, in_part=in_part), columns, widths))
    return lines


def _running_script(frame: GoalFrame, after: int) -> list[OutlineRow]:
    """The row of a script that has made no call yet. Otherwise scripts are hidden as routine."""
    for position in range(frame.count - 1, after, -1):
        label = frame.evidence.event(position).label
        if label.kind in ("tool_called", "tool_completed"):
            return [OutlineRow([position], position)] if label.kind == "tool_called" else []
    return []
