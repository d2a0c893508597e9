"""The Tools page: calls, failures and durations by tool."""

from diagtui_core.agent.calls import Call, ToolRecord
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.wording.language import N_, _, pgettext
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.text import duration

_MEDIAN_OVER = 2_000
_COLUMNS = (
    Column(N_("Tool"), 12, grow=1),
    Column(N_("Calls"), 7, right=True),
    Column(N_("Errors"), 7, right=True),
    Column(N_("Median"), 8, right=True, optional=1),
    Column(N_("Slowest"), 8, right=True, optional=2),
)


def tools_table(state: AgentState | None, as_of: int, note: str) -> Table:
    records = {tool: record.copy() for tool, record in state.tools.items()} if state else {}
    open_calls = list(state.calls.values()) if state else []
    tools = sorted(records, key=lambda tool: (-records[tool].calls, tool))

    def row(index: int) -> Row:
        tool = tools[index]
        record = records[tool]
        still_open = [call for call in open_calls if call.tool == tool]
        recent = record.durations.last(_MEDIAN_OVER)
        cells = (
            Cell(tool, Tone.ACCENT),
            Cell(f"{record.calls:,}"),
            Cell(f"{record.error_count:,}", Tone.WARNING if record.errors else Tone.MUTED),
            Cell(duration(sorted(recent)[(len(recent) - 1) // 2]) if recent else "-"),
            Cell(duration(record.slowest) if recent else "-"),
            Cell(f"{len(still_open):,}", Tone.WARNING if still_open else Tone.MUTED),
        )
        first_error = min((line for _count, line in record.errors.values()), default=None)
        line = still_open[0].began.line if still_open else first_error or record.slowest_line
        return Row(cells, line, lambda: _tool_detail(tool, record, still_open, as_of))

    columns = (*_COLUMNS, Column(pgettext("calls", "Open"), 5, right=True))
    return Table(columns, len(tools), row, note, _("No tool was called."))


def _tool_detail(tool: str, record: ToolRecord, still_open: list[Call], as_of: int) -> Detail:
    facts = [
        (
            _("calls"),
            Cell(
                _("{count:,}, the first on line {line:,}").format(count=record.calls, line=record.first_line)
            ),
        )
    ]
    if record.slowest >= 0:
        facts.append(
            (
                _("slowest"),
                Cell(
                    _("{time}, on line {line:,}").format(
                        time=duration(record.slowest), line=record.slowest_line
                    )
                ),
            )
        )
    if len(record.durations) > _MEDIAN_OVER:
        facts.append((_("median"), Cell(_("over the latest {count:,} calls").format(count=_MEDIAN_OVER))))
    for error_class, (count, line) in record.errors.items():
        text = counted(
            "{count} reported error, the first on line {line}",
            "{count} reported errors, the first on line {line}",
            count,
            line=line,
        ).words()
        facts.append((error_class or _("no class"), Cell(text, Tone.WARNING)))
    for call in still_open:
        said = (
            _("line {line:,}, no result recorded after {time}")
            if call.running_since
            else _("line {line:,}, no result recorded")
        )
        text = said.format(line=call.began.line, time=duration(max(as_of - call.running_since, 0)))
        facts.append((_("open"), Cell(text, Tone.WARNING)))
    return Detail(tool, facts)
