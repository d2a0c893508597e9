"""`diagtui explain`: what the record can show, and what went wrong."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from diagtui.cli.as_json import explained
from diagtui.cli.output import Section, facts_section, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.cli.revealing import revealed_sections, texts_if_asked
from diagtui.formatting import (
    format_counts,
    format_last_check,
    format_position,
    format_state,
    goal_state_cells,
    outlook_word,
    shows_integrity,
    tokens_in,
)
from diagtui_core import formats
from diagtui_core.activity import Activity, Liveness, Outlook
from diagtui_core.agent.rules import stall
from diagtui_core.instants import dated_time, zone_label
from diagtui_core.snapshot import Badge, Finding, Integrity, SessionRead, Severity, Snapshot, View
from diagtui_core.subjects.names import session_name, subject_name
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.texts import Texts
from diagtui_core.wording.language import N_, _, ngettext, pgettext
from diagtui_core.wording.phrases import phrase
from diagtui_core.wording.text import age, clauses, elapsed, labelled, noted

_PROCESSES = {
    Liveness.ALIVE: N_("alive"),
    Liveness.NOT_VISIBLE: N_("not seen"),
    Liveness.UNKNOWN: N_("unknown"),
}


def run(args: Namespace) -> int:
    request = Request(args)
    subject = request.read_single()
    view = request.view_of(subject)
    snapshot = snapshot_of(subject, view)
    if args.format == "json":
        say_json(explained(snapshot, subject, view, args))
    else:
        texts, to_paste = texts_if_asked(args, subject, view), args.format == "markdown"
        say_sections(_sections(snapshot, subject, view, texts, to_paste=to_paste), args.format)
    return 0


def snapshot_of(subject: Subject, view: View) -> Snapshot:
    snapshot = subject.snapshot(view)
    if snapshot.lacks_record:
        message = phrase("There is no ledger, as is usual during a first turn, or with LoopX's observer off.")
        return replace(
            snapshot, findings=(*snapshot.findings, Finding("source_missing", Severity.INFO, message))
        )
    return snapshot


def format_as_of(view: View) -> str:
    return f"{dated_time(view.as_of.micros, view.zone)} {zone_label(view.as_of.micros, view.zone)}"


def blind_spots(host: str) -> Section:
    spots = [(_(spot),) for spot in formats.named(host).blind_spots]
    return Section(_("What a log of {host} cannot show").format(host=host), spots)


def hosts_in_doubt(sessions: Iterable[SessionRead]) -> Iterable[str]:
    """What a log cannot show matters only where the verdict rests on what is not in it."""
    return dict.fromkeys(session.host for session in sessions if _rests_on_silence(session))


def _rests_on_silence(session: SessionRead) -> bool:
    is_stalled = session.worst_open is not None and session.worst_open.code in stall.CODES
    return is_stalled or session.activity.probably_waits or session.outlook is Outlook.CANNOT_TELL


def findings_section(title: str, findings: Sequence[Finding], view: View, *, with_session: bool) -> Section:
    rows = [
        (
            finding.severity.word,
            finding.code,
            _("resolved") if finding.resolved else pgettext("a finding", "open"),
            finding.where,
            f"{finding.count:,}",
            labelled(finding.session, view.words(finding))
            if with_session and finding.session
            else view.words(finding),
        )
        for finding in findings
    ]
    columns = (_("Severity"), _("Code"), _("State"), _("From"), _("Count"), _("What happened"))
    return Section(title, rows, columns)


def _sections(
    snapshot: Snapshot, subject: Subject, view: View, texts: Texts | None, *, to_paste: bool
) -> Iterator[Section]:
    """A report to paste somewhere says what its codes mean, and names nothing of someone's machine."""
    source, named = subject.main.source, texts is not None or not to_paste
    yield _outlook(snapshot, subject.name, view, named=named)
    # That a ledger which does not exist holds no event goes without saying.
    findings = [f for f in snapshot.findings if not (snapshot.lacks_record and f.code == "no_observations")]
    yield findings_section(_("Findings"), findings, view, with_session=snapshot.session_count > 1)
    yield from revealed_sections(snapshot, texts) if texts else ()
    name = source.path.name if to_paste and source.path else source.name
    yield _about(snapshot, name, view)

    contract = [(_("integrity"), _with_note(snapshot.integrity))] if shows_integrity(snapshot) else []
    contract += [(_("stage"), _with_note(snapshot.stage))] if snapshot.authority else []
    contract.append((_("counts"), clauses(format_counts(snapshot))))
    if snapshot.signals is not None:
        signals = [(_("signal"), _with_note(signal)) for signal in snapshot.signals]
        contract += signals or [(_("signals"), _("none"))]
    whose = (
        _("According to {author}, all sessions together")
        if snapshot.session_count > 1
        else _("According to {author}")
    )
    title = whose.format(author=_(snapshot.authority)) if snapshot.authority else _("The log")
    if not (snapshot.logs_stand_in or snapshot.has_only_goal_state):
        yield Section(title, contract)

    if snapshot.authority:
        yield _sessions(snapshot, view, to_paste=to_paste, named=named)
    yield from map(blind_spots, hosts_in_doubt(snapshot.sessions_read))
    entries = filter(None, map(formats.look_up, dict.fromkeys(f.code for f in findings if to_paste)))
    yield Section(_("What the codes mean"), [(entry.code, entry.meaning) for entry in entries])


def _outlook(snapshot: Snapshot, name: str, view: View, *, named: bool) -> Section:
    first, cause, read = snapshot.first_problem, snapshot.cause, snapshot.sessions_read
    problem = first and clauses((first.code, first.where, _("since resolved") * first.resolved))
    facts = {
        _("why"): view.words(cause) if cause else not read and snapshot.visibility.note,
        **(_activity(read[0].activity, snapshot, view.as_of.micros) if read else {}),
        _("goal"): " · ".join(cell.text for cell in goal_state_cells(snapshot.goal_state, view.as_of.micros)),
        _("pane"): named and snapshot.pane,
        _("first problem"): problem or _("none found"),
        _("hint"): snapshot.hint,
    }
    name = subject_name(snapshot, name) if named else name
    return facts_section(labelled(outlook_word(snapshot.outlook).upper(), name), facts)


def _activity(activity: Activity, snapshot: Snapshot, as_of: int) -> dict[str, object]:
    now, lag, ledger, tokens = format_state(activity), snapshot.lag, "", tokens_in(snapshot)
    if activity.since:
        now = _("{doing} for {time}").format(doing=now, time=elapsed(as_of - activity.since))
    if lag and not snapshot.lacks_record:
        behind = ngettext(
            "{count:,} line behind the log ({time})", "{count:,} lines behind the log ({time})", lag.events
        )
        ledger = behind.format(count=lag.events, time=elapsed(lag.micros)) if lag.events else _("up to date")
    return {
        _("now"): clauses((noted(now, activity.state), format_position(activity))),
        _("last event"): activity.last_event and age(as_of - activity.last_event),
        _("checks"): activity.last_check and format_last_check(activity),
        _("ledger"): ledger,
        _("process"): _(_PROCESSES[activity.writer]),
        _("tokens"): tokens is not None and f"{tokens:,}",
        _("tokens in trouble"): activity.tokens_in_trouble and f"{activity.tokens_in_trouble:,}",
        _("subagents open"): len(activity.subagents),
    }


def _about(snapshot: Snapshot, source: str, view: View) -> Section:
    as_of, seen, session = view.as_of.micros, snapshot.last_seen, snapshot.session
    if snapshot.session_count > 1:
        session = session and _("{session} (one of {count:,})").format(
            session=session, count=snapshot.session_count
        )
    about = {
        _("source"): noted(source, snapshot.format),
        _("session"): session and clauses((session, *snapshot.identity)),
        _("visibility"): not snapshot.logs_stand_in and _with_note(snapshot.visibility),
        _("as of"): format_as_of(view),
        _("cut"): view.until is not None
        and _("events until {time}").format(time=dated_time(view.until, view.zone)),
        _("last seen"): seen is not None and clauses((dated_time(seen, view.zone), age(as_of - seen))),
    }
    return facts_section(_("The source"), about)


def _sessions(snapshot: Snapshot, view: View, *, to_paste: bool, named: bool) -> Section:
    rows: list[Sequence[str]] = [
        (
            noted(read.id, session_name(read) if named and read.project else None),
            read.host,
            outlook_word(read.outlook),
            format_state(read.activity),
            _(_PROCESSES[read.activity.writer]),
            read.integrity.word,
            age(view.as_of.micros - read.activity.last_event, short=True)
            if read.activity.last_event
            else "-",
            PurePath(read.source).name if to_paste else read.source,
        )
        for read in snapshot.sessions_read
    ]
    rows += [(name, *"------", _("not found")) for name in snapshot.sessions_not_found]
    columns = (_("Session"), _("Host"), _("State"), _("Doing"), _("Process"), _("Integrity"))
    return Section(_("Sessions"), rows, (*columns, _("Last seen"), _("Log")))


def _with_note(badge: Badge | Integrity) -> str:
    return noted(badge.word, badge.note)
