"""The list of findings, each wrapped in full."""

from collections.abc import Sequence

from msgspec.structs import replace
from rich.cells import cell_len

from diagtui.finding_words import finding_words
from diagtui.formatting import short_name
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import StyledLine, at_most, fitted, gap, muted, spread, styled, width_of, wrapped
from diagtui.ui.widgets.rows import CursorList, selected
from diagtui_core.snapshot import Cell, Finding, Severity, Tone
from diagtui_core.tables import Detail
from diagtui_core.wording.language import _
from diagtui_core.wording.text import clauses, labelled, on_line


def finding_detail(finding: Finding, frame: GoalFrame) -> Detail:
    def place(line: int | None, time: int | None) -> str:
        parts = (time and frame.format_time(time), line and on_line(line))
        return clauses(part for part in parts if part)

    facts = {
        _("severity"): finding.severity.word,
        _("count"): f"{finding.count:,}",
        _("began"): place(finding.subagent_line or finding.line, finding.time),
        _("ended"): place(finding.end_line, finding.end_time) if finding.resolved else _("still open"),
        _("in"): finding.other_file,
        _("session"): finding.session,
        _("subagent"): finding.subagent,
    }
    known = [(label, Cell(value)) for label, value in facts.items() if value]
    call, output = frame.texts.finding(finding) if frame.texts else ("", "")
    detail = Detail(finding.code, known, frame.view.words(finding), code=finding.code)
    commands = [Cell(line, Tone.ACCENT) for line in call.splitlines()]
    return replace(detail, commands=commands, output=[Cell(line) for line in output.splitlines()])


def _beginning(finding: Finding) -> str:
    line = finding.subagent_line
    if not line:
        return finding.where
    is_own = finding.subagent == finding.session
    return (_("earlier log's line {line:,}") if is_own else _("subagent's line {line:,}")).format(line=line)


def _extent(finding: Finding, frame: GoalFrame) -> str:
    """Where it began, and for a resolved one where it ended."""
    where = _beginning(finding)
    if finding.resolved and where and finding.end_line not in (None, finding.line):
        return _("{where} to {line:,}").format(where=where, line=finding.end_line)
    if finding.resolved and where and finding.end_time and not finding.end_line:
        return _("{where}, until {time}").format(where=where, time=frame.format_time(finding.end_time))
    return where


class FindingList(CursorList):
    findings: Sequence[Finding] = ()
    _frame: GoalFrame
    _empty = ""
    _rows_shown: Sequence[int] = ()

    @property
    def count(self) -> int:
        return len(self.findings)

    @property
    def page(self) -> int:
        return max(len(set(self._rows_shown)), 1)

    @property
    def current(self) -> Finding | None:
        return self.findings[self.cursor] if self.findings else None

    def show_findings(self, frame: GoalFrame) -> None:
        """Lists the frame's findings. The cursor keeps to its finding, unless it is on the top row."""
        chosen, snapshot = _identity(self.current) if self.current and self.cursor else None, frame.snapshot
        self.findings, self._frame = snapshot.findings if snapshot else (), frame
        if snapshot is None:
            self._empty = frame.why_no_verdict
        else:
            self._empty = _("Nothing wrong in what was read.") if frame.count else _("Nothing to judge yet.")
        self._show_caption()
        self.move_to(
            next((i for i, f in enumerate(self.findings) if _identity(f) == chosen), 0) if chosen else 0
        )

    def index_at(self, y: int) -> int | None:
        return self._rows_shown[y] if y < len(self._rows_shown) else None

    def paint(self, width: int, height: int) -> list[StyledLine]:
        if not self.findings:
            return [[gap(), *line] for line in wrapped([muted(self._empty)], max(width - 1, 4))]
        self.top = min(self.top, self.cursor)
        self.top = max(self.top, self.cursor - height)
        blocks = {
            index: at_most(self._block(index, width), max(height, 1), width)
            for index in range(self.top, min(self.count, self.top + 2 * height + 1))
        }
        while (
            self.top < self.cursor and sum(len(blocks[i]) for i in range(self.top, self.cursor + 1)) > height
        ):
            self.top += 1
        shown = [(index, line) for index, block in blocks.items() if index >= self.top for line in block]
        self._rows_shown = [index for index, _line in shown[:height]]
        return [line for _index, line in shown]

    def height_needed(self, width: int, most: int) -> int:
        needed = sum(len(self._block(index, width)) for index in range(min(self.count, most)))
        return min(needed or len(self.paint(width, most)), most)

    def _show_caption(self) -> None:
        snapshot = self._frame.snapshot
        worst, first = (snapshot.worst_open, snapshot.first_problem) if snapshot else (None, None)
        resolved = sum(finding.resolved for finding in self.findings)
        parts = [
            _("{count:,} open").format(count=self.count - resolved) if resolved < self.count else "",
            _("{count:,} resolved").format(count=resolved) if resolved else "",
            _("first problem: {where}").format(where=_beginning(first)) if first and first.line else "",
        ]
        tone = worst.severity.tone if worst else Tone.PLAIN
        self.caption(_("Findings by diagtui"), " · ".join(filter(None, parts)), tone)

    def _block(self, index: int, width: int) -> list[StyledLine]:
        finding, frame = self.findings[index], self._frame
        assert frame.snapshot is not None
        tone = Tone.MUTED if finding.resolved else finding.severity.tone
        word = _("resolved") if finding.resolved else finding.severity.word
        column = 1 + max(map(cell_len, (_("resolved"), *(severity.word for severity in Severity))))
        whose = finding.session if frame.snapshot.session_count > 1 else None
        message = [
            styled(labelled(short_name(whose), "") if whose else "", Tone.INFO),
            styled(frame.view.words(finding), Tone.MUTED if finding.resolved else Tone.PLAIN),
        ]
        if finding is frame.snapshot.cause:
            message = [muted(_("(see above)"))]
        words = finding_words(finding, frame.snapshot.activity)
        head = [*fitted([styled(word, tone, bold=not finding.resolved)], column), styled(words, tone)]
        where, inner = [muted(_extent(finding, frame)), gap()], width - 1
        if width_of([*head, *message, *where]) + 3 <= inner:
            lines = [spread([*head, gap(2), *message], where, inner)]
        else:
            indent = column if width >= 60 else 0
            lines = [spread(head, where if width_of([*head, *where]) < inner else [], inner)]
            if finding is not frame.snapshot.cause:
                lines += [[gap(indent), *line] for line in wrapped(message, max(inner - indent - 1, 4))]
        return [selected(line, width) if index == self.cursor else [gap(), *line] for line in lines]


def _identity(finding: Finding) -> object:
    return finding.code, finding.session, finding.subagent, finding.line
