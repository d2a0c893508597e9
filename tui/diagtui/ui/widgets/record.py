"""The record's own word, under its author's name: stage, integrity, counts and signals."""

from collections.abc import Iterator

from diagtui.formatting import count_name, count_told
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import InkLine, at_most, flowed, ink, muted
from diagtui_core.snapshot import Badge, Integrity, Snapshot, Tone
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import age, clauses, noted

_LABELS_SEARCHED = 200


def record_title(snapshot: Snapshot, as_of: int) -> str:
    if snapshot.authority is None:
        return _("The session's log")
    author = _(snapshot.authority)
    if _behind(snapshot) and snapshot.last_seen:
        return _("According to {author}, {age}").format(author=author, age=age(as_of - snapshot.last_seen))
    return _("According to {author}").format(author=author)


def record_scope(snapshot: Snapshot, frame: GoalFrame) -> str:
    """Why its figures may differ from the headline's."""
    if snapshot.lacks_record:
        said = _("the agents' own logs: integrity {status}").format(status=snapshot.worst_integrity.word)
        return said * snapshot.logs_stand_in
    labels = frame.evidence.history.first_labels(_LABELS_SEARCHED)
    has_scripts = snapshot.authority is None and any(label.name.startswith("↳") for label in labels)
    delegates = snapshot.authority is None and any(label.kind == "subagent_started" for label in labels)
    whose = _("calls include subagents'") if delegates else ""
    behind = _behind(snapshot)
    lag = ngettext("{count:,} line behind the log", "{count:,} lines behind the log", behind)
    notes = (
        _("not this subagent's figures") if frame.selection.trail[1:] else whose,
        lag.format(count=behind) if behind else "",
        _("integrity is of the whole file") if frame.replaying else "",
        _("a script counts as one call") if has_scripts else "",
        _("all sessions together") if snapshot.session_count > 1 else "",
    )
    return " · ".join(filter(None, notes))


def _behind(snapshot: Snapshot) -> int:
    return snapshot.lag.events if snapshot.lag else 0


def record_lines(snapshot: Snapshot, width: int, height: int, *, with_notes: bool = True) -> list[InkLine]:
    """With little room the notes give way before any figure does."""
    lines = flowed(_parts(snapshot, with_notes=with_notes), width)
    if with_notes and len(lines) > height:
        return record_lines(snapshot, width, height, with_notes=False)
    return at_most(lines, height, width)


def _parts(snapshot: Snapshot, *, with_notes: bool) -> Iterator[InkLine]:
    def told(label: str, badge: Badge | Integrity) -> InkLine:
        note = [muted(noted("", badge.note))] if with_notes and badge.note else []
        return [muted(f"{label} " if label else ""), ink(badge.word, badge.tone, bold=True), *note]

    stage, integrity = snapshot.stage, snapshot.integrity
    if snapshot.lacks_record:
        said = _("so nothing to judge by (stage {stage}, integrity {integrity})").format(
            stage=stage.word, integrity=integrity.word
        )
        lead = _("no ledger")
        yield [ink(lead, bold=True), muted(clauses((lead, said * with_notes)).removeprefix(lead))]
        return
    # With no contract behind it, a stage would only repeat the headline.
    if snapshot.authority:
        yield told(_("stage"), stage)
    yield told(_("integrity"), integrity)
    failed = snapshot.activity.failed_calls if snapshot.activity else 0
    for label, value in snapshot.counts:
        part = told(count_name(label), Badge(count_told(value), Tone.PLAIN))
        if failed and label == snapshot.omits_failed_calls:
            said = ngettext(
                "not counting {count:,} failed call", "not counting {count:,} failed calls", failed
            )
            part.append(muted(noted("", said.format(count=failed))))
        yield part
    for signal in snapshot.signals or ():
        yield told(_("signal"), signal)
    if snapshot.signals == ():
        yield told(_("signals"), Badge(_("none"), Tone.PLAIN))
