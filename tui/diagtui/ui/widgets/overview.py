"""The Overview tab: is it alive, is it in trouble, and can the record be trusted?"""

from textual.app import ComposeResult
from textual.containers import Container

from diagtui.ui.event_table import event_cells, event_columns
from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import InkLine, muted, wrapped
from diagtui.ui.widgets import summary
from diagtui.ui.widgets.canvas import Canvas
from diagtui.ui.widgets.details import DetailPane
from diagtui.ui.widgets.findings import Findings, finding_detail
from diagtui.ui.widgets.page import Page
from diagtui.ui.widgets.rows import column_widths, row_line, title_cells
from diagtui_core.snapshot import Badge, Integrity, Snapshot, Tone
from diagtui_core.tables import Detail, Table
from diagtui_core.timeline.history import Event
from diagtui_core.timeline.selection import Query

_RECENT_SEARCHED = 1_000
_RECENT_LEAST = 4
_MEANING_HEIGHT = 11
_TALL = 34


class Overview(Page):
    rows: Findings

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._stage, self._integrity = (
            Canvas(id="stage", classes="panel"),
            Canvas(id="integrity", classes="panel"),
        )
        self._seen, self._now = Canvas(id="seen", classes="panel"), Canvas(id="now", classes="panel")
        self._figures, self._recent = Canvas(id="figures"), Canvas(id="recent", classes="panel")
        self.rows = Findings(id="findings", classes="panel list")
        self._meaning, self._preview = DetailPane(keymap), Canvas(id="preview", classes="panel")
        self._lower = Container(id="lower")
        self._frame: GoalFrame | None = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield Container(self._stage, self._integrity, self._seen, id="cards")
        yield self._figures
        yield self._now
        with self._lower:
            yield Container(self.rows, self._meaning, self._preview, id="ours")
            yield self._recent

    def show_frame(self, frame: GoalFrame) -> None:
        self._frame, snapshot = frame, frame.snapshot
        shown = (frame.content, self.rows.cursor, self.size, self._lower.size, self.rows.size)
        if snapshot and shown == self._shown:
            # Ages are all that a tick of the clock changes.
            self._show_last_seen(snapshot, frame)
            self._show_preview(frame)
            return
        self._shown = shown
        self._now.display = snapshot is not None and bool(snapshot.sessions_read)
        if snapshot is None:
            self._show_no_verdict(frame)
        else:
            self._show_cards(snapshot, frame)
            self._show_findings(snapshot, frame)
            self._show_last_seen(snapshot, frame)
        hint = snapshot.hint if snapshot and frame.view.cursor is None else ""
        self._recent.caption("Recent events", hint)
        self._recent.show(lambda width, height: _recent_lines(frame, width, height))
        self._meaning.show_detail(finding_detail(self.rows.current) if self.rows.current else None)
        self._preview.caption(frame.evidence.pages[0].capitalize())
        self._show_preview(frame)
        self._share_height()

    def details(self) -> list[Detail]:
        snapshot = self._frame.snapshot if self._frame else None
        if snapshot is None:
            return []
        badges: list[Badge | Integrity] = [
            snapshot.visibility,
            *(snapshot.signals or ()),
        ]
        badges += [snapshot.integrity, *(Badge(reason, Tone.PLAIN) for reason in snapshot.reasons[:10])]
        chosen = [finding_detail(self.rows.current)] if self.rows.current else []
        return chosen + [Detail(badge.word, text=badge.note, code=badge.word) for badge in badges]

    def _show_last_seen(self, snapshot: Snapshot, frame: GoalFrame) -> None:
        if snapshot.sessions_read:
            self._now.caption("Now", "from the agent's log")
            self._now.show(lambda width, _: summary.now_lines(snapshot, frame.view.as_of.micros, width))
        self._seen.caption("Last seen", "diagtui", snapshot.visibility.tone)
        self._seen.show(lambda width, _: summary.last_seen_card(snapshot, frame, width))

    def _show_preview(self, frame: GoalFrame) -> None:
        page = frame.evidence.pages[0]
        self._preview.show(lambda width, height: _preview_lines(frame.table(page), width, height))

    def _show_no_verdict(self, frame: GoalFrame) -> None:
        badge = Badge("loading" if frame.loading else "no verdict", Tone.MUTED)
        for card, title in (
            (self._stage, "Stage"),
            (self._integrity, "Integrity"),
            (self._seen, "Last seen"),
        ):
            card.caption(title)
            card.show(lambda width, _: summary.badge_card(badge, width))
        self._figures.show(lambda width, _: summary.progress_lines(frame, width) if frame.loading else [])
        self.rows.caption("Findings")
        self.rows.show_findings((), frame.table("findings").empty, with_session=False)

    def _show_cards(self, snapshot: Snapshot, frame: GoalFrame) -> None:
        whose = "ledger-wide" if snapshot.session_count > 1 else snapshot.authority or "the log"
        stage, integrity = snapshot.stage, snapshot.integrity
        replaying = frame.view.cursor is not None
        self._stage.caption("Stage", "at the cursor" if replaying else whose, stage.tone)
        self._stage.show(lambda width, _: summary.badge_card(stage, width))
        self._integrity.caption("Integrity", "whole ledger" if replaying else whose, integrity.tone)
        self._integrity.show(lambda width, _: summary.badge_card(integrity, width))
        rows = 3 if self.app.size.height >= _TALL else 1
        self._figures.show(
            lambda width, _: (
                summary.figure_lines(snapshot, width) + summary.activity_lines(frame, width, rows)
            )
        )

    def _show_findings(self, snapshot: Snapshot, frame: GoalFrame) -> None:
        findings, worst, first = snapshot.findings, snapshot.worst_open, snapshot.first_problem
        still_open = sum(not finding.resolved for finding in findings)
        parts = [
            f"{still_open:,} open" if still_open else "",
            f"{len(findings) - still_open:,} resolved" if still_open < len(findings) else "",
            f"first problem: {first.where}" if first and first.where else "",
        ]
        self.rows.caption(
            "Findings by diagtui",
            " · ".join(filter(None, parts)),
            worst.severity.tone if worst else Tone.PLAIN,
        )
        empty = "Nothing wrong in what the record shows." if frame.count else "Nothing to judge yet."
        self.rows.show_findings(findings, empty, with_session=snapshot.session_count > 1)

    def _share_height(self) -> None:
        """Findings get the room that they need, and the recent events what is left."""
        room, wide = self._lower.size.height, self.screen.has_class("-wide")
        most = max(room // 2 if wide else room - _RECENT_LEAST, min(room, 6), 3)
        needed = self.rows.height_needed(self.rows.size.width or self.screen.size.width - 2, most - 2) + 2
        if not wide and room - needed < _RECENT_LEAST - 1:
            needed = max(room, 3)
        self._meaning.display = wide and self.rows.current is not None
        self._recent.display = wide or needed < room or not room
        self._preview.display = (
            wide and room - needed - _MEANING_HEIGHT * self._meaning.display >= _RECENT_LEAST
        )
        self._meaning.styles.height = _MEANING_HEIGHT if self._preview.display else "1fr"
        self.rows.styles.height = needed


def _preview_lines(table: Table, width: int, height: int) -> list[InkLine]:
    if not table.count:
        return [[muted(table.empty)]]
    widths = column_widths(table.columns, width)
    rows = [table.row(index).cells for index in range(max(table.count - height + 1, 0), table.count)]
    return [row_line(cells, table.columns, widths) for cells in (title_cells(table.columns), *rows)]


def _recent_lines(frame: GoalFrame, width: int, height: int) -> list[InkLine]:
    snapshot = frame.snapshot
    if snapshot is None:
        return []
    query = Query(session=snapshot.session if frame.evidence.picked else None)
    events: list[Event] = []
    for position in range(frame.count - 1, max(frame.count - _RECENT_SEARCHED, 0) - 1, -1):
        if len(events) >= height:
            break
        if query.admits_event(event := frame.evidence.event(position)):
            events.append(event)
    if not events:
        return wrapped([muted("No event yet.")], width)
    columns = event_columns(frame)
    widths = column_widths(columns, width)
    return [row_line(event_cells(event, frame), columns, widths) for event in reversed(events[:height])]
