"""Paints the top of the overview: the three cards, the Now panel, and counts, signals and activity."""

from diagtui.glyphs import sparkline
from diagtui.telling import activity_facts, count_told, doing
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import Ink, InkLine, flowed, gap, ink, muted, width_of, wrapped
from diagtui_core.instants import dated_time
from diagtui_core.snapshot import Badge, Integrity, Snapshot, Tone
from diagtui_core.wording.text import age

_CARD_LINES = 3


def headline(badge: Badge | Integrity) -> Ink:
    return ink(badge.word.upper(), badge.tone, bold=True)


def badge_card(badge: Badge | Integrity, width: int) -> list[InkLine]:
    return _at_most([*wrapped([headline(badge)], width), *wrapped([muted(badge.note)], width)], _CARD_LINES)


def last_seen_card(snapshot: Snapshot, frame: GoalFrame, width: int) -> list[InkLine]:
    seen, as_of = snapshot.last_seen, frame.view.as_of.micros
    if seen is None:
        first = [muted("frames carry no times" if frame.count else "never")]
    elif frame.evidence.history.timed or frame.view.cursor is None:
        stale = abs(as_of - seen) >= frame.evidence.options.thresholds.stall_micros and not snapshot.ended
        when = dated_time(seen, frame.view.zone, seen_from=as_of)
        how = "" if frame.evidence.history.timed else "arrived "
        first = [
            ink(age(as_of - seen), Tone.WARNING if stale else Tone.PLAIN, bold=True),
            muted(f"  {how}{when}"),
        ]
    else:
        first = [muted(f"arrived {dated_time(seen, frame.view.zone)}")]
    visibility = snapshot.visibility
    second = wrapped([ink(visibility.word, visibility.tone), muted(f": {visibility.note}")], width)
    return [first, *_at_most(second, _CARD_LINES - 1)]


def _at_most(lines: list[InkLine], count: int) -> list[InkLine]:
    """What does not fit runs on in the last line, where the canvas cuts it with an ellipsis."""
    return lines if len(lines) <= count else [*lines[: count - 1], [*lines[count - 1], gap(), *lines[count]]]


def now_lines(snapshot: Snapshot, as_of: int, width: int) -> list[InkLine]:
    activity = snapshot.sessions_read[0].activity
    facts = ([muted(f"{label} "), ink(value)] for label, value in activity_facts(activity, snapshot, as_of))
    state = ink(activity.state.upper(), Tone.ACCENT, bold=True)
    return flowed([[state, ink(f"  {doing(activity, as_of)}")], *facts], width)


def figure_lines(snapshot: Snapshot, width: int) -> list[InkLine]:
    parts = [[muted(f"{label} "), ink(count_told(value), bold=True)] for label, value in snapshot.counts]
    for index, signal in enumerate(snapshot.signals or ()):
        label = [muted("signals ")] if index == 0 else []
        parts.append(
            [
                *label,
                ink(signal.word, signal.tone, bold=True),
                muted(f" ({signal.note})" if signal.note else ""),
            ]
        )
    if snapshot.signals == ():
        parts.append([muted("signals "), ink("none")])
    return flowed(parts, width)


def activity_lines(frame: GoalFrame, width: int, rows: int) -> list[InkLine]:
    history = frame.evidence.history
    if not frame.count or not history.timed:
        return []
    start, end, zone = history.time_at(0), history.time_at(frame.count - 1), frame.view.zone
    left = muted(dated_time(start, zone, seen_from=end) + " ")
    right = muted(" " + dated_time(end, zone, seen_from=end))
    track = width - width_of([left, right])
    if track < 4:
        return []
    *upper, bottom = sparkline(history.activity(start, end, track, frame.count), rows)
    lines = [[gap(width_of([left])), Ink(bars, Tone.ACTIVE)] for bars in upper]
    return [*lines, [left, Ink(bottom, Tone.ACTIVE), right]]


def progress_lines(frame: GoalFrame, width: int) -> list[InkLine]:
    track = min(width, 60)
    done = round(track * (frame.progress or 0))
    share = "" if frame.progress is None else f"{frame.progress:.0%}, "
    return [
        [Ink("━" * done, Tone.ACCENT), Ink("─" * (track - done), Tone.MUTED)],
        [ink(f"{share}{len(frame.evidence.history):,} events read. "), muted("No verdict before the end.")],
    ]
