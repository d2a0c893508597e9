"""The panel of what the format itself defines: stage, integrity, counts and signals."""

from collections.abc import Iterator

from diagtui.formatting import count_name, format_count
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import StyledLine, at_most, flowed, muted, styled
from diagtui_core.snapshot import Badge, Integrity, Snapshot, Tone
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import age, noted


def has_record(snapshot: Snapshot) -> bool:
    """A plain session has no contract behind it, and a goal may have no ledger."""
    return snapshot.authority is not None and not snapshot.lacks_record


def record_title(snapshot: Snapshot, as_of: int) -> str:
    assert snapshot.authority is not None
    author = _(snapshot.authority)
    if _behind(snapshot) and snapshot.last_seen:
        return _("According to {author}, {age}").format(author=author, age=age(as_of - snapshot.last_seen))
    return _("According to {author}").format(author=author)


def record_scope(snapshot: Snapshot, frame: GoalFrame) -> str:
    """The panel's subtitle: why its figures may differ from the headline's."""
    behind = _behind(snapshot)
    lag = ngettext("{count:,} line behind the log", "{count:,} lines behind the log", behind)
    notes = (
        _("not this subagent's figures") if frame.selection.trail[1:] else "",
        lag.format(count=behind) if behind else "",
        _("integrity is of the whole file") if frame.replaying else "",
        _("all sessions together") if snapshot.session_count > 1 else "",
    )
    return " · ".join(filter(None, notes))


def _behind(snapshot: Snapshot) -> int:
    return snapshot.lag.events if snapshot.lag else 0


def record_lines(snapshot: Snapshot, width: int, height: int, *, with_notes: bool = True) -> list[StyledLine]:
    """The panel's lines. With little room the notes are dropped before any figure is."""
    lines = flowed(_parts(snapshot, with_notes=with_notes), width)
    if with_notes and len(lines) > height:
        return record_lines(snapshot, width, height, with_notes=False)
    return at_most(lines, height, width)


def _parts(snapshot: Snapshot, *, with_notes: bool) -> Iterator[StyledLine]:
    def badge_line(label: str, badge: Badge | Integrity) -> StyledLine:
        note = [muted(noted("", badge.note))] if with_notes and badge.note else []
        return [muted(f"{label} " if label else ""), styled(badge.word, badge.tone, bold=True), *note]

    stage, integrity = snapshot.stage, snapshot.integrity
    yield badge_line(_("stage"), stage)
    yield badge_line(_("integrity"), integrity)
    failed = snapshot.activity.failed_calls if snapshot.activity else 0
    for label, value in snapshot.counts:
        part = badge_line(count_name(label), Badge(format_count(value), Tone.PLAIN))
        if failed and label == snapshot.omits_failed_calls:
            message = ngettext(
                "not counting {count:,} failed call", "not counting {count:,} failed calls", failed
            )
            part.append(muted(noted("", message.format(count=failed))))
        yield part
    for signal in snapshot.signals or ():
        yield badge_line(_("signal"), signal)
    if snapshot.signals == ():
        yield badge_line(_("signals"), Badge(_("none"), Tone.PLAIN))
