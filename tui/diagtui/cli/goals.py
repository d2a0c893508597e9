"""`diagtui list`: the goal table, printed once, or one line that sums it up."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from diagtui import goal_table
from diagtui.cli.as_json import counts_json, finding_json, goal_state_json, session_facts, time_json
from diagtui.cli.many import Answers
from diagtui.cli.output import Section, say, say_json, say_sections
from diagtui.cli.projects import in_projects
from diagtui.cli.request import Request
from diagtui.cli.revealing import texts_if_asked
from diagtui.glyphs import in_ascii
from diagtui.goal_table import GoalRow, as_printed, goal_row
from diagtui_core.activity import Outlook
from diagtui_core.instants import iso
from diagtui_core.snapshot import View
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary, summary_of
from diagtui_core.subjects.texts import Texts
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.paths import without_folders
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import alternatives

_COUNTED = {
    Outlook.WORKING: N_("{count} working"),
    Outlook.NEEDS_YOU: N_("{count} needs you"),
    Outlook.STUCK: N_("{count} stuck"),
    Outlook.STOPPED: N_("{count} stopped"),
    Outlook.IDLE: N_("{count} idle"),
    Outlook.CANNOT_TELL: N_("{count} unknown"),
}


class _Entry(NamedTuple):
    """What is printed of one subject."""

    row: GoalRow
    why_unread: str
    # For JSON.
    goals: list[dict[str, Any]]
    sessions: list[dict[str, Any]]


def run(args: Namespace) -> int:
    request = Request(args)
    read = Answers(request, lambda subject: _entry(subject, request.view_of(subject), args))
    as_of, spell = request.clock.as_of().micros, in_ascii if request.config.ascii else str
    entries = [entry for entry in read.answers if in_projects(entry.row, args.project)]
    entries.sort(key=lambda entry: entry.row.attention(as_of))
    scheduler, rows = read.scheduler, [entry.row for entry in entries]
    if args.format == "line":
        say(spell(" · ".join(_tallies(rows)) or _("no agent found")))
    elif args.format == "json":
        goals = [goal for entry in entries for goal in entry.goals]
        sessions = [session for entry in entries for session in entry.sessions]
        searched = list(map(str, scheduler.places))
        say_json(
            {"as_of": args.as_of or iso(as_of), "goals": goals, "sessions": sessions, "searched": searched}
        )
    elif rows:
        listed = list(map(as_printed, rows))
        columns = sorted(goal_table.columns_in_use(listed), key=lambda column: column is goal_table.id_column)
        lines = [[spell(column.cell(row, as_of).text) for column in columns] for row in listed]
        titles = [_(column.layout.title) for column in columns]
        # Why a row could not be read stands below the table, where it stretches no column.
        unread = [(entry.row.name, entry.why_unread) for entry in entries if entry.why_unread]
        say_sections([Section("", lines, titles), Section(_("Not read"), unread)], args.format)
    elif args.project and read.answers:
        say(_("No session works in a folder named {names}.").format(names=alternatives(args.project)))
    else:
        for line in goal_table.nothing_found(scheduler.places, agents=request.logs.agents):
            say(without_folders(line.text) if args.format == "markdown" else line.text)
        if not request.logs.agents:
            say(_("`diagtui list --agents` reads the agents' own session logs too."))
    return 0


def _entry(subject: Subject, view: View, args: Namespace) -> _Entry:
    row, texts = summary_of(subject, view), texts_if_asked(args, subject, view)
    if args.format != "json":
        return _Entry(goal_row(row, texts), _why_unread(row, view), [], [])
    goals = [_as_json(row, subject, view, texts)] if args.sources or not subject.found_as else []
    return _Entry(goal_row(row, None), "", goals, list(_sessions_json(row, subject, view, texts)))


def _why_unread(row: SubjectSummary, view: View) -> str:
    if row.snapshot is None:
        return row.explanation
    cause = row.snapshot.cause if row.outlook is Outlook.CANNOT_TELL and row.snapshot.sessions_read else None
    gap = next((finding for finding in row.findings if finding.code == "source_unreadable"), cause)
    return view.words(gap) if gap else ""


def _tallies(rows: list[GoalRow]) -> Iterator[str]:
    """It holds no name, so nothing from a file reaches a status bar."""
    outlooks = Counter(row.outlook for row in rows)
    outlooks[Outlook.NEEDS_YOU] += goal_table.count_hidden_gates(rows)
    yield from (_(message).format(count=outlooks[key]) for key, message in _COUNTED.items() if outlooks[key])
    # Such as one that works past its budget, or beside a session whose log is not here.
    if flawed := sum(row.severity > 0 and row.outlook in (Outlook.WORKING, Outlook.IDLE) for row in rows):
        yield _("{count} to look at").format(count=flawed)


def _sessions_json(
    row: SubjectSummary, subject: Subject, view: View, texts: Texts | None
) -> Iterator[dict[str, Any]]:
    read = row.snapshot.sessions_read if row.snapshot else ()
    # What holds of the whole subject, as a budget does, is then the session's.
    is_alone = row.snapshot is not None and row.snapshot.authority is None
    for session in read:
        yield {
            "session_id": session.id,
            "host": session.host,
            "goal_id": subject.main.source.goal or subject.main.evidence.goal,
            "source": session.source,
            "activity": session.activity.state.value,
            "outlook": session.outlook.value,
            "worst_finding": finding_json(row.worst_open if is_alone else session.worst_open, view, texts),
            "last_seen": time_json(session.activity.last_event),
            **session_facts(session, texts),
        }
    if subject.found_as and not read:
        host, id = subject.found_as
        yield {
            "session_id": plain_name(id),
            "host": host,
            "goal_id": None,
            "source": row.source,
            "activity": None,
            "outlook": row.outlook.value,
            "worst_finding": finding_json(row.worst_open, view),
            "last_seen": None,
            **session_facts(None, texts),
        }


def _as_json(row: SubjectSummary, subject: Subject, view: View, texts: Texts | None) -> dict[str, Any]:
    snapshot = row.snapshot
    return {
        "goal_id": snapshot.name if snapshot else None,
        "name": row.name,
        "source": row.source,
        "format": snapshot and snapshot.format,
        "condition": row.condition,
        "message": row.explanation or None,
        "stage": snapshot and snapshot.stage.word,
        "outlook": row.outlook.value,
        "last_seen": time_json(row.last_seen),
        "visibility": snapshot and snapshot.visibility.word,
        "integrity": snapshot and snapshot.integrity.word,
        "worst_finding": snapshot and finding_json(snapshot.worst_open, view, texts),
        "counts": counts_json(snapshot, subject, view) if snapshot else None,
        "sparkline": row.sparkline,
        "goal_state": goal_state_json(row.goal_state),
        **session_facts(next(iter(snapshot.sessions_read), None) if snapshot else None, texts),
    }
