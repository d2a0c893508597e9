"""The list of findings, each wrapped in full."""

from collections.abc import Sequence

from diagtui.ui.lines import InkLine, fitted, gap, ink, muted, spread, width_of, wrapped
from diagtui.ui.widgets.rows import Cursor, selected
from diagtui_core.snapshot import Finding, Tone
from diagtui_core.tables import Detail

_LABEL = len("resolved ")


def finding_detail(finding: Finding) -> Detail:
    state = f"{finding.severity.value}, {'resolved' if finding.resolved else 'open'}, count {finding.count:,}"
    about = ", ".join(filter(None, (state, finding.where, finding.session)))
    return Detail(finding.code, text=f"{finding.message} ({about})", code=finding.code)


class Findings(Cursor):
    findings: Sequence[Finding] = ()
    _with_session = False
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

    def show_findings(self, findings: Sequence[Finding], empty: str, *, with_session: bool) -> None:
        """The cursor stays with its finding, unless it rests at the top, where the worst one comes."""
        chosen = (self.current.code, self.current.session) if self.current and self.cursor else None
        self.findings, self._empty, self._with_session = findings, empty, with_session
        self.move_to(next((i for i, f in enumerate(findings) if (f.code, f.session) == chosen), 0))

    def index_at(self, y: int) -> int | None:
        return self._rows_shown[y] if y < len(self._rows_shown) else None

    def paint(self, width: int, height: int) -> list[InkLine]:
        if not self.findings:
            return [[gap(), *line] for line in wrapped([muted(self._empty)], max(width - 1, 4))]
        self.top = min(self.top, self.cursor)
        self.top = max(self.top, self.cursor - height)
        blocks = {
            index: self._block(index, width)
            for index in range(self.top, min(self.count, self.top + 2 * height + 1))
        }
        while (
            self.top < self.cursor and sum(len(blocks[i]) for i in range(self.top, self.cursor + 1)) > height
        ):
            self.top += 1
        shown = [(index, line) for index, block in blocks.items() if index >= self.top for line in block]
        self._rows_shown = [index for index, _ in shown[:height]]
        return [line for _, line in shown]

    def height_needed(self, width: int, most: int) -> int:
        needed = sum(len(self._block(index, width)) for index in range(min(self.count, most)))
        return min(needed or len(self.paint(width, most)), most)

    def _block(self, index: int, width: int) -> list[InkLine]:
        finding = self.findings[index]
        tone = Tone.MUTED if finding.resolved else finding.severity.tone
        label = ink(
            "resolved" if finding.resolved else finding.severity.value, tone, bold=not finding.resolved
        )
        session = [ink(f"{finding.session}: ", Tone.INFO)] if self._with_session and finding.session else []
        message = [*session, ink(finding.message, Tone.MUTED if finding.resolved else Tone.PLAIN)]
        head, where = [*fitted([label], _LABEL), ink(finding.code, tone)], [muted(finding.where), gap()]
        inner = width - 1
        if self.count == 1 and width_of([*head, *message, *where]) + 3 <= inner:
            lines = [spread([*head, gap(2), *message], where, inner)]
        else:
            indent = _LABEL if width >= 60 else 0
            lines = [spread(head, where, inner)]
            lines += [[gap(indent), *line] for line in wrapped(message, max(inner - indent - 1, 4))]
        return [selected(line, width) if index == self.cursor else [gap(), *line] for line in lines]
