"""Why an agent stands as it does: the call and its error, or the last answer, and what trouble has cost."""

from collections.abc import Iterator

from msgspec.structs import replace

from diagtui.error_lines import NAMES_ERROR, split_at_error
from diagtui.finding_words import finding_words
from diagtui.formatting import check_cell, format_position, format_state, goal_state_cells
from diagtui.goal_table import GoalRow, past_trouble
from diagtui.ui.lines import StyledLine, at_most, clipped, cut_at_start, flowed, muted, styled, wrapped
from diagtui.ui.widgets.record import has_record, record_lines
from diagtui_core.activity import Activity, LastCheck, Outlook, State, UsageTotals
from diagtui_core.agent.commands import gist_of
from diagtui_core.agent.figures import format_spent
from diagtui_core.instants import dated_time
from diagtui_core.snapshot import Finding, Snapshot, Tone, View
from diagtui_core.subjects.texts import Texts
from diagtui_core.wording.language import _
from diagtui_core.wording.text import sentences


def preview_lines(
    row: GoalRow, texts: Texts | None, view: View, reveal_key: str, width: int, height: int
) -> list[StyledLine]:
    """The table's preview. The log's text gets the room that the facts leave, and two lines at least."""
    snapshot = row.snapshot
    facts = (
        list(_facts(row, snapshot, view, width)) if snapshot else wrapped([styled(row.explanation)], width)
    )
    if texts and snapshot and (gate := snapshot.gate_behind_cause):
        facts += at_most(_command_lines(texts.finding(gate).call, width), 1, width)
    if row.activity is None and not (snapshot and snapshot.lacks_record):
        facts.append([muted(cut_at_start(row.source, width))])
    room = max(height - len(facts), 2)
    text = text_lines(snapshot, texts, reveal_key, width, room) if snapshot else []
    return [*text, *facts] if texts else [*facts[: max(height - len(text), 1)], *text]


def _facts(row: GoalRow, snapshot: Snapshot, view: View, width: int) -> Iterator[StyledLine]:
    """What may be said without the log's text, the most important first."""
    finding, activity = snapshot.cause or snapshot.worst_open, row.activity
    if finding:
        behind = _finding_with_text(snapshot) or finding
        words = sentences(map(view.words, [finding] if behind is finding else [behind, finding]))
        yield from at_most(wrapped([styled(words)], width), 3, width)
        if behind.spent and behind.spent.tokens and behind.time and row.outlook is Outlook.STUCK:
            yield from wrapped([styled(_format_cost(behind.spent, behind.time, view), Tone.WARNING)], width)
    elif activity and activity.state is not State.IDLE:
        parts = (format_state(activity), format_position(activity), activity.model)
        yield [styled(" · ".join(filter(None, parts)))]
    elif activity and activity.turn and activity.since:
        time = dated_time(activity.since, view.zone, seen_from=view.as_of.micros)
        yield [muted(_("Turn {turn} ended at {time}.").format(turn=activity.turn, time=time))]
    elif snapshot.has_only_goal_state:
        yield from wrapped([styled(_("This goal has no ledger, and no session's log is being read."))], width)
    elif activity is None:
        yield from wrapped([styled(row.explanation or snapshot.visibility.note)], width)
    yield from goal_state_lines(snapshot, view, width)
    if has_record(snapshot):
        yield from record_lines(snapshot, width, 3, with_notes=False)
    if past := past_trouble(snapshot.findings):
        yield [muted("↺ " + _("earlier, and over now: {trouble}").format(trouble=finding_words(past, None)))]


def goal_state_lines(snapshot: Snapshot, view: View, width: int) -> list[StyledLine]:
    return flowed(
        ([styled(*cell)] for cell in goal_state_cells(snapshot.goal_state, view.as_of.micros)), width
    )


def _format_cost(spent: UsageTotals, began: int, view: View) -> str:
    # The totals hold only the time of what has ended.
    so_far = replace(spent, model_time=max(view.as_of.micros - began, 0), tool_time=0, waiting_time=0)
    return _("{spent} since it went wrong").format(spent=format_spent(so_far))


def text_lines(
    snapshot: Snapshot, texts: Texts | None, reveal_key: str, width: int, height: int
) -> list[StyledLine]:
    """The log's text behind the outlook. Without `texts`, the key that shows it."""
    activity = snapshot.activity
    if snapshot.gate_of(snapshot.cause):
        offer = [_offer(_("{key} shows the gate's question"), reveal_key)]
        return _call_lines(*texts.finding(snapshot.cause), width, height) if texts else offer
    if not (activity and snapshot.sessions_read):
        return []
    finding = _finding_with_text(snapshot)
    if activity.state is State.IDLE and (finding is None or finding.code == "check_broken"):
        return _ending_lines(activity, texts, reveal_key, width, height)
    if texts:
        return _call_lines(*(texts.finding(finding) if finding else texts.open_call(activity)), width, height)
    if finding and finding.error_line:
        return [_offer(_("{key} shows the error"), reveal_key)]
    if finding and finding.call and finding.call.result_line:
        return [_offer(_("{key} shows the call and its output"), reveal_key)]
    return (
        [_offer(_("{key} shows the command, file or question"), reveal_key)]
        if finding or activity.call
        else []
    )


def _finding_with_text(snapshot: Snapshot) -> Finding | None:
    """A stall has no call of its own, but a loop before it has. No other call may pass for one that waits."""
    problems = (f for f in snapshot.findings if f.is_open_problem and f.session == snapshot.session)
    others = () if snapshot.outlook is Outlook.NEEDS_YOU else problems
    return next((f for f in (snapshot.cause, *others) if f and (f.call or f.error_line)), None)


def _ending_lines(
    activity: Activity, texts: Texts | None, reveal_key: str, width: int, height: int
) -> list[StyledLine]:
    """The last answer, and the last check with its error."""
    verdict = [styled(*check_cell(activity), bold=True)]
    if texts is None:
        offer = [_offer(_("{key} shows its last answer"), reveal_key)] if activity.answer_line else []
        return [verdict, *offer] if activity.last_check else offer
    command, output = texts.last_check(activity)
    check = [clipped([*verdict, muted(f"  {gist_of(command)}")], width)] if activity.last_check else []
    answer = _paragraphs(texts.last_answer(activity), width)
    if activity.last_check is LastCheck.FAILED:
        check += _error_lines(output, width, height - 1 - min(len(answer), max(height // 2, 1)))
    return [*at_most(answer, max(height - len(check), 1), width), *check]


def _call_lines(call: str, output: str, width: int, height: int) -> list[StyledLine]:
    most, lines = max((height + 1) // 2, 1) if output else height, _command_lines(call, width)
    # Where it must be cut, the variables before a command say less than the command does.
    if len(lines) > most and (gist := gist_of(call)) != " ".join(call.split()):
        lines = _command_lines(f"… {gist}", width)
    lines = at_most(lines, most, width)
    return lines + _error_lines(output, width, height - len(lines))


def _command_lines(call: str, width: int) -> list[StyledLine]:
    return [
        part
        for index, line in enumerate(call.splitlines())
        for part in wrapped([styled("  " if index else "› ", Tone.ACCENT), styled(line, bold=True)], width, 2)
    ]


def _error_lines(output: str, width: int, height: int) -> list[StyledLine]:
    """The end of an output, but never without its last line that names an error."""
    earlier, rest = split_at_error(output)
    if height < 1 or not rest:
        return []
    before, after = (_paragraphs("\n".join(part), width, Tone.MUTED) for part in (earlier, rest[1:]))
    tone = Tone.ERROR if NAMES_ERROR.search(rest[0]) else Tone.PLAIN
    from_error = (at_most(_paragraphs(rest[0], width, tone), height, width) + after)[:height]
    return (before + from_error)[-height:]


def _paragraphs(text: str, width: int, tone: Tone = Tone.PLAIN) -> list[StyledLine]:
    return [
        part for line in text.splitlines() if line.strip() for part in wrapped([styled(line, tone)], width)
    ]


def _offer(message: str, key: str) -> StyledLine:
    return [styled(message.format(key=key), Tone.ACCENT)]
