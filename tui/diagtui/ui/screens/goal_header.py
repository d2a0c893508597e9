"""The goal screen's top two lines: what is on show and as of when, and its state beside the tabs."""

from diagtui.formatting import short_name, state_cell
from diagtui.goal_table import label_of
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import DOT, StyledLine, gap, styled
from diagtui.ui.session_table import entry_name
from diagtui.ui.widgets.chrome import title_line
from diagtui_core.snapshot import Tone
from diagtui_core.wording.language import _, ngettext


def goal_title(frame: GoalFrame, width: int) -> StyledLine:
    subject, snapshot = frame.subject, frame.snapshot
    trail = [entry_name(name, frame) for name in frame.selection.trail if name != subject.name]
    path = [label_of(snapshot, subject.name), *trail]
    # What was entered last matters most.
    names = [" › ".join(path if width >= 100 or len(path) < 3 else [path[0], path[-1]])]
    if snapshot:
        title = frame.texts.title(snapshot.session) if frame.texts else ""
        names += filter(None, (title, snapshot.branch))
        names += dict.fromkeys(read.host for read in snapshot.sessions_read)
        names += [_("pane {pane}").format(pane=snapshot.pane)] if snapshot.pane else []
        if (count := snapshot.session_count) > 1:
            message = ngettext("{count:,} session", "{count:,} sessions", count)
            names.append((_("1 of {count:,} sessions") if trail else message).format(count=count))
        elif snapshot.session and short_name(snapshot.session) != path[0] and not trail:
            names.append(short_name(snapshot.session))
    by_position = frame.replaying and not frame.evidence.history.timed
    as_of = _("at event {count:,}").format(count=frame.count) if by_position else frame.view.as_of.micros
    return title_line(names, frame.mode, as_of, frame.view.zone, width)


def identity_of(frame: GoalFrame) -> tuple[str, ...]:
    snapshot = frame.snapshot
    model = snapshot.activity.model if snapshot and snapshot.activity else None
    return tuple(dict.fromkeys(filter(None, (model, *(snapshot.identity if snapshot else ())))))


def status_lines(frame: GoalFrame, unseen: int, *, on_overview: bool) -> list[StyledLine]:
    """The verdict for tabs that have no headline, in variants from longest to shortest."""
    line = [styled(_("+{count:,} new").format(count=unseen), Tone.WARNING), gap()] if unseen else []
    snapshot = frame.snapshot
    if snapshot is None or on_overview:
        return [line]
    line.append(styled(*state_cell(snapshot, done=frame.done), bold=True))
    if snapshot.lacks_record:
        return [[*line, gap()]]
    stage, integrity = (
        [DOT, styled(badge.word, badge.tone)] for badge in (snapshot.stage, snapshot.integrity)
    )
    least = [*line, *(integrity if snapshot.integrity.rank else [])]
    longer = [[*line, *stage, *integrity], [*line, *integrity]] if snapshot.authority else []
    return [[*choice, gap()] for choice in (*longer, least)]
