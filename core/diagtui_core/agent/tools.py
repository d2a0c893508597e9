"""Tool calls, as every format that has them counts and shows them."""

from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.timeline.fold import Log
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import duration, listing, plural

UNNAMED = "(unnamed)"
_OTHERS = "(others)"
_MEDIAN_OVER = 2_000


class Call(NamedTuple):
    tool: str
    time: int
    line: int


class ToolRecord:
    __slots__ = ("calls", "durations", "errors", "first_line", "slowest", "slowest_line")

    def __init__(self, line: int) -> None:
        self.first_line = self.slowest_line = line
        self.calls = 0
        self.slowest = -1
        self.durations: Log[int] = Log()
        # By class: how many, and the line of the first.
        self.errors: dict[str, tuple[int, int]] = {}

    @property
    def error_count(self) -> int:
        return sum(count for count, _ in self.errors.values())

    def copy(self) -> "ToolRecord":
        twin = ToolRecord(self.first_line)
        twin.calls, twin.slowest, twin.slowest_line = self.calls, self.slowest, self.slowest_line
        twin.durations, twin.errors = self.durations.copy(), self.errors.copy()
        return twin


class ToolBook:
    """Part of a fold's state: pairs calls with their results, and keeps figures by tool."""

    __slots__ = ("open", "records")

    def __init__(self) -> None:
        self.records: dict[str, ToolRecord] = {}
        self.open: dict[int, Call] = {}

    def copy(self) -> "ToolBook":
        twin = ToolBook()
        twin.records = {tool: record.copy() for tool, record in self.records.items()}
        twin.open = self.open.copy()
        return twin

    def begin(self, key: int, call: Call) -> None:
        self._record(call.tool, call.line).calls += 1
        if len(self.open) >= limits.OPEN_CALLS:
            del self.open[next(iter(self.open))]
        self.open[key] = call

    def end(self, key: int, time: int | None) -> Call | None:
        call = self.open.pop(key, None)
        if call and time is not None:
            record, taken = self._record(call.tool, call.line), time - call.time
            record.durations.append(taken)
            if taken > record.slowest:
                record.slowest, record.slowest_line = taken, call.line
        return call

    def fail(self, tool: str, error_class: str, line: int) -> None:
        errors = self._record(tool, line).errors
        if error_class not in errors and len(errors) >= limits.TOOLS_PER_SESSION:
            error_class = _OTHERS
        count, first = errors.get(error_class, (0, line))
        errors[error_class] = (count + 1, first)

    def forget(self) -> None:
        for record in self.records.values():
            record.durations.forget()

    def error_summary(self) -> str:
        """Errors by tool and class, the most frequent first."""
        pairs = [
            (-count, line, f"{tool} {error_class}".strip() + (f" ×{count:,}" if count > 1 else ""))
            for tool, record in self.records.items()
            for error_class, (count, line) in record.errors.items()
        ]
        return listing(text for _, _, text in sorted(pairs))

    def _record(self, tool: str, line: int) -> ToolRecord:
        record = self.records.get(tool)
        if record is None:
            if len(self.records) >= limits.TOOLS_PER_SESSION:
                tool = _OTHERS
            record = self.records.setdefault(tool, ToolRecord(line))
        return record


_COLUMNS = (
    Column("Tool", 12, grow=1),
    Column("Calls", 7, right=True),
    Column("Errors", 7, right=True),
    Column("Median", 8, right=True, optional=1),
    Column("Slowest", 8, right=True, optional=2),
    Column("Open", 5, right=True),
)


def tools_table(book: ToolBook, as_of: int | None, note: str) -> Table:
    """`as_of` is None where calls have no times."""
    book = book.copy()
    tools = sorted(book.records, key=lambda tool: (-book.records[tool].calls, tool))

    def row(index: int) -> Row:
        tool = tools[index]
        record = book.records[tool]
        still_open = [call for call in book.open.values() if call.tool == tool]
        recent = record.durations.last(_MEDIAN_OVER)
        cells = (
            Cell(screened(tool), Tone.ACCENT),
            Cell(f"{record.calls:,}"),
            Cell(f"{record.error_count:,}", Tone.WARNING if record.errors else Tone.MUTED),
            Cell(duration(sorted(recent)[(len(recent) - 1) // 2]) if recent else "-"),
            Cell(duration(record.slowest) if recent else "-"),
            Cell(f"{len(still_open):,}", Tone.WARNING if still_open else Tone.MUTED),
        )
        first_error = min((line for _, line in record.errors.values()), default=None)
        line = still_open[0].line if still_open else first_error or record.slowest_line
        return Row(cells, line, lambda: _tool_detail(tool, record, still_open, as_of))

    return Table(_COLUMNS, len(tools), row, note, "No tool was called.")


def _tool_detail(tool: str, record: ToolRecord, still_open: list[Call], as_of: int | None) -> Detail:
    facts = [("calls", Cell(f"{record.calls:,}, the first on line {record.first_line:,}"))]
    if record.slowest >= 0:
        facts.append(("slowest", Cell(f"{duration(record.slowest)}, on line {record.slowest_line:,}")))
    if len(record.durations) > _MEDIAN_OVER:
        facts.append(("median", Cell(f"over the latest {_MEDIAN_OVER:,} calls")))
    for error_class, (count, line) in record.errors.items():
        text = f"{plural(count, 'reported error')}, the first on line {line:,}"
        facts.append((error_class or "no class", Cell(text, Tone.WARNING)))
    for call in still_open:
        waited = "" if as_of is None else f" after {duration(max(as_of - call.time, 0))}"
        facts.append(("open", Cell(f"line {call.line:,}, no result recorded{waited}", Tone.WARNING)))
    return Detail(screened(tool), facts)
