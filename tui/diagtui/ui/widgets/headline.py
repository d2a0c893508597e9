"""The headline: the outlook, since when and why, what the agent is doing, and what it has used."""

from collections.abc import Iterator

from diagtui.formatting import (
    format_position,
    format_state,
    outlook_cell,
    outlook_since,
    short_name,
    state_cell,
)
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import StyledLine, TextSpan, at_most, flowed, gap, muted, styled, wrapped
from diagtui.ui.widgets.preview import goal_state_lines, text_lines
from diagtui.ui.widgets.record import has_record
from diagtui_core.activity import Activity, Liveness, Outlook, RateLimit, State
from diagtui_core.agent.figures import format_price
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Cell, Snapshot, Tone
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import age, amount, elapsed

_SENTENCE_LINES = _TEXT_LINES = 3
_NEARLY_FULL = 85
_SAME_MOMENT = 2 * SECOND


def badge(cell: Cell) -> TextSpan:
    return styled(f" {cell.text.upper()} ", cell.tone, background="tone")


def headline_lines(frame: GoalFrame, reveal_key: str, width: int, height: int) -> list[StyledLine]:
    """The headline. With little room the last facts are dropped, then the end of the sentence."""
    snapshot = frame.snapshot
    if snapshot is None:
        return _without_verdict(frame, width)[:height]
    lead = [
        badge(state_cell(snapshot, done=frame.done)),
        *_lasted(snapshot, frame),
        gap(2),
        _why(snapshot, frame),
    ]
    lines = at_most(wrapped(lead, width), min(_SENTENCE_LINES, height), width)
    lines += text_lines(snapshot, frame.texts, reveal_key, width, _TEXT_LINES)
    lines += flowed(_doing(snapshot, frame), width)
    lines += goal_state_lines(snapshot, frame.view, width)
    if snapshot.activity:
        lines += flowed(_gauges(snapshot.activity, frame), width)
    if snapshot.activity and not snapshot.activity.live and snapshot.outlook is Outlook.WORKING:
        lines += wrapped([muted(snapshot.visibility.note)], width)
    return lines[:height]


def _is_timed(frame: GoalFrame) -> bool:
    """Whether durations can be shown. In the replay of a source without times they cannot."""
    return frame.evidence.history.timed or not frame.replaying


def _since(snapshot: Snapshot, frame: GoalFrame) -> int | None:
    """What the time beside the badge is counted from, where it has one."""
    has_none = snapshot.outlook in (Outlook.WORKING, Outlook.CANNOT_TELL) or not _is_timed(frame)
    return None if has_none else outlook_since(snapshot)


def _lasted(snapshot: Snapshot, frame: GoalFrame) -> StyledLine:
    if (since := _since(snapshot, frame)) is None:
        return []
    message = _("for {time}").format(time=elapsed(frame.view.as_of.micros - since))
    return [gap(), styled(message, state_cell(snapshot, done=frame.done).tone, bold=True)]


def _why(snapshot: Snapshot, frame: GoalFrame) -> TextSpan:
    activity = snapshot.activity
    if snapshot.cause:
        return styled(frame.view.words(snapshot.cause))
    if activity and snapshot.outlook is Outlook.WORKING:
        return styled(_state(activity, frame), bold=True)
    if snapshot.lacks_record and not snapshot.sessions_read:
        return styled(_("This goal has no ledger, and no session's log is being read."))
    if activity and activity.since and snapshot.sessions_read and snapshot.outlook is Outlook.IDLE:
        if not activity.turn:
            return styled(_("No turn has begun."))
        message = _("Turn {turn} ended at {time}.")
        return styled(message.format(turn=activity.turn, time=frame.format_time(activity.since)))
    return styled(snapshot.visibility.note)


def _last_seen(activity: Activity) -> str:
    return _("last seen {doing}").format(doing=format_state(activity))


def _state(activity: Activity, frame: GoalFrame) -> str:
    if not activity.live:
        return _last_seen(activity)
    if not (activity.since and _is_timed(frame)):
        return format_state(activity)
    lasted = elapsed(frame.view.as_of.micros - activity.since)
    return _("{doing} for {time}").format(doing=format_state(activity), time=lasted)


def _doing(snapshot: Snapshot, frame: GoalFrame) -> Iterator[StyledLine]:
    activity, as_of, since = snapshot.activity, frame.view.as_of.micros, _since(snapshot, frame)

    def is_shown_by_badge(time: int | None) -> bool:
        return bool(time and since and abs(time - since) < _SAME_MOMENT)

    if activity and activity.agent and snapshot.session_count > 1 and not frame.selection.picked:
        yield [styled(short_name(activity.agent), Tone.INFO)]
    if activity and activity.state is not State.IDLE:
        if snapshot.outlook in (Outlook.STOPPED, Outlook.CANNOT_TELL):
            yield [styled(_last_seen(activity))]
        elif snapshot.outlook is not Outlook.WORKING:
            has_age = activity.live and is_shown_by_badge(activity.since)
            yield [styled(format_state(activity) if has_age else _state(activity, frame))]
        if retries := activity.retries:
            message = ngettext("{count:,} retry", "{count:,} retries", retries)
            yield [styled(message.format(count=retries), Tone.WARNING)]
    if activity and (activity.state is not State.IDLE or snapshot.cause):
        yield [styled(format_position(activity))]
    if activity and (below := len(activity.subagents)):
        message = ngettext("{count:,} subagent open", "{count:,} subagents open", below)
        yield [styled(message.format(count=below))]
    if activity and activity.writer is Liveness.ALIVE:
        yield [styled(_("process alive"), Tone.OK)]
    elif activity and activity.writer is Liveness.NOT_VISIBLE:
        yield [styled(_("no process seen"), Tone.MUTED if activity.state is State.IDLE else Tone.WARNING)]
    if snapshot.sessions_read and not has_record(snapshot) and (integrity := snapshot.worst_integrity).rank:
        yield [muted(_("integrity") + " "), styled(integrity.word, integrity.tone, bold=True)]
    seen = (activity and activity.last_event) or snapshot.last_seen
    if seen and _is_timed(frame) and not is_shown_by_badge(seen):
        stale = abs(as_of - seen) >= frame.evidence.options.thresholds.stall_micros
        worrying = stale and not snapshot.ended and snapshot.outlook not in (Outlook.IDLE, Outlook.WORKING)
        message = _("last event {age}").format(age=age(as_of - seen))
        yield [styled(message, Tone.WARNING if worrying else Tone.MUTED)]
    elif frame.count and not frame.evidence.history.timed:
        yield [muted(_("this source has no times"))]


def _gauges(activity: Activity, frame: GoalFrame) -> Iterator[StyledLine]:
    if activity.tokens is not None:
        yield [styled(_("{count} tokens with cache reads").format(count=amount(activity.tokens)))]
    if (wasted := activity.in_trouble) and wasted.tokens:
        # The time stands beside the badge, where it includes the present silence.
        message = _("{spent} spent in trouble").format(spent=format_price(wasted))
        yield [styled(message, Tone.WARNING, bold=True)]
    if activity.context and activity.context_window:
        percent = 100 * activity.context // activity.context_window
        yield [_gauge(_("context {percent}%").format(percent=percent or "<1"), percent)]
    elif activity.context:
        yield [styled(_("context {count}").format(count=amount(activity.context)))]
    if activity.plan and activity.plan.whole:
        yield [styled(_("plan {done}/{steps}").format(done=activity.plan.part, steps=activity.plan.whole))]
    for limit in activity.rate_limits:
        # Once its window has been reset, a reading says nothing.
        if limit.resets_at is None or limit.resets_at > frame.view.as_of.micros:
            yield [_rate_limit(limit, frame)]


def _gauge(text: str, percent: float) -> TextSpan:
    return styled(text, Tone.WARNING if percent >= _NEARLY_FULL else Tone.PLAIN)


def _rate_limit(limit: RateLimit, frame: GoalFrame) -> TextSpan:
    window, minutes = "", limit.window_minutes
    if minutes:
        size, letter = next(unit for unit in ((1440, "d"), (60, "h"), (1, "m")) if minutes % unit[0] == 0)
        window = f"{minutes // size}{letter}"
    used = limit.used_percent
    resets = frame.format_time(limit.resets_at) if limit.resets_at and used >= _NEARLY_FULL else ""
    message = _("{window} limit {percent} until {time}") if resets else _("{window} limit {percent}")
    return _gauge(message.format(window=window, percent=f"{used:.0f}%", time=resets).strip(), used)


def _without_verdict(frame: GoalFrame, width: int) -> list[StyledLine]:
    if not frame.loading:
        cannot_tell = badge(outlook_cell(Outlook.CANNOT_TELL))
        return wrapped([cannot_tell, gap(2), styled(frame.why_no_verdict)], width)
    count = len(frame.evidence.history)
    message = ngettext(
        "{count:,} event read. No verdict before the end.",
        "{count:,} events read. No verdict before the end.",
        count,
    )
    bar_width = max(min(width - 5, 60), 0)
    done = round(bar_width * (frame.progress or 0))
    share = "" if frame.progress is None else f" {frame.progress:.0%}"
    return [
        *wrapped([badge(Cell(_("loading"), Tone.MUTED)), gap(2), styled(message.format(count=count))], width),
        [TextSpan("━" * done, Tone.ACCENT), TextSpan("─" * (bar_width - done), Tone.MUTED), muted(share)],
    ]
