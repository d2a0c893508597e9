"""The Tools page: calls, failures and durations by tool."""

from diagtui_core.agent.accounts import ToolStats
from diagtui_core.agent.calls import CallTable, ToolCall
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import CALLS_LISTED, Column, Detail, ListedCall, Row, Table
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
    by_tool = {tool: stats.copy() for tool, stats in state.accounts.tools.items()} if state else {}
    calls = state.calls.copy() if state else CallTable()
    # A script that made calls of its own is not listed beside them.
    counts = {tool: stats.calls - stats.stood_for for tool, stats in by_tool.items()}
    listed = (tool for tool, stats in by_tool.items() if counts[tool] > 0 or stats.errors)
    tools = sorted(listed, key=lambda tool: (-counts[tool], tool))

    def row(index: int) -> Row:
        tool = tools[index]
        stats = by_tool[tool]
        still_open = [call for call in calls.open.values() if call.tool == tool]
        recent = stats.durations.last(_MEDIAN_OVER)
        cells = (
            Cell(tool, Tone.ACCENT),
            Cell(f"{counts[tool]:,}"),
            Cell(f"{stats.error_count:,}", Tone.WARNING if stats.errors else Tone.MUTED),
            Cell(duration(sorted(recent)[(len(recent) - 1) // 2]) if recent else "-"),
            Cell(duration(stats.slowest) if recent else "-"),
            Cell(f"{len(still_open):,}", Tone.WARNING if still_open else Tone.MUTED),
        )
        first_error = min((line for _count, line in stats.errors.values()), default=None)
        line = still_open[0].began.line if still_open else first_error or stats.slowest_line
        return Row(cells, line, lambda: _tool_detail(tool, stats, still_open, calls, as_of))

    columns = (*_COLUMNS, Column(pgettext("calls", "Open"), 5, right=True))
    return Table(columns, len(tools), row, note, _("No tool was called."))


def _tool_detail(
    tool: str, stats: ToolStats, still_open: list[ToolCall], calls: CallTable, as_of: int
) -> Detail:
    first = _("{count:,}, the first on line {line:,}").format(count=stats.calls, line=stats.first_line)
    facts = [(_("calls"), Cell(first))]
    if stats.stood_for:
        message = _("{count:,} of those, whose own calls are listed in their place")
        facts.append((_("scripts"), Cell(message.format(count=stats.stood_for))))
    if stats.slowest >= 0:
        slowest = _("{time}, on line {line:,}").format(time=duration(stats.slowest), line=stats.slowest_line)
        facts.append((_("slowest"), Cell(slowest)))
    if len(stats.durations) > _MEDIAN_OVER:
        facts.append((_("median"), Cell(_("over the latest {count:,} calls").format(count=_MEDIAN_OVER))))
    for error_class, (count, line) in stats.errors.items():
        text = counted(
            "{count} reported error, the first on line {line}",
            "{count} reported errors, the first on line {line}",
            count,
            line=line,
        ).words()
        facts.append((error_class or _("no class"), Cell(text, Tone.WARNING)))
    for call in still_open:
        message = (
            _("line {line:,}, no result recorded after {time}")
            if call.running_since
            else _("line {line:,}, no result recorded")
        )
        text = message.format(line=call.began.line, time=duration(max(as_of - call.running_since, 0)))
        facts.append((_("open"), Cell(text, Tone.WARNING)))
    recent = calls.requested(max(len(calls.closed) - _MEDIAN_OVER, 0))
    listed = [ListedCall(call.place, tool, call.failed) for call in recent if call.tool == tool]
    return Detail(tool, facts, calls=listed[-CALLS_LISTED:])
