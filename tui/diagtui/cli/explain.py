"""`diagtui explain`: what the record can show, and what went wrong."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from diagtui.cli.as_json import explained
from diagtui.cli.output import Section, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.telling import activity_facts, counts_told, doing
from diagtui_core.formats import look_up
from diagtui_core.instants import dated_time, zone_label
from diagtui_core.snapshot import Badge, Finding, Integrity, Severity, Snapshot, View
from diagtui_core.watch.subject import Subject
from diagtui_core.wording.phrases import phrase
from diagtui_core.wording.text import age


def run(args: Namespace) -> int:
    request = Request(args)
    subject = request.read_single()
    view = request.view_of(subject)
    snapshot = snapshot_of(subject, view)
    if args.format == "json":
        say_json(explained(snapshot, subject, view, args))
    else:
        # A report that is pasted somewhere should not carry the folders of someone's machine.
        source = subject.record.source
        name = source.path.name if args.format == "markdown" and source.path else source.name
        say_sections(_sections(snapshot, name, view, with_meanings=args.format == "markdown"), args.format)
    return 0


def snapshot_of(subject: Subject, view: View) -> Snapshot:
    snapshot = subject.snapshot(view)
    if snapshot.lacks_record:
        said = phrase("There is no ledger, as is usual during a first turn, or with LoopX's observer off.")
        return replace(
            snapshot, findings=(*snapshot.findings, Finding("source_missing", Severity.INFO, said))
        )
    return snapshot


def findings_section(title: str, findings: Sequence[Finding], view: View, *, with_session: bool) -> Section:
    rows = [
        (
            finding.severity.value,
            finding.code,
            "resolved" if finding.resolved else "open",
            finding.where,
            f"{finding.count:,}",
            (f"{finding.session}: " if with_session and finding.session else "") + view.words(finding),
        )
        for finding in findings
    ]
    return Section(title, rows, ("Severity", "Code", "State", "From", "Count", "What happened"))


def _sections(snapshot: Snapshot, source: str, view: View, *, with_meanings: bool) -> Iterator[Section]:
    as_of, seen, first = view.as_of.micros, snapshot.last_seen, snapshot.first_problem
    others = f" (one of {snapshot.session_count:,})" if snapshot.session_count > 1 else ""
    about = {
        "source": f"{source} ({snapshot.format})",
        "session": snapshot.session and ", ".join((snapshot.session + others, *snapshot.identity)),
        "as of": f"{dated_time(as_of, view.zone)} {zone_label(as_of, view.zone)}",
        "cut": view.until is not None and f"events until {dated_time(view.until, view.zone)}",
        "last seen": seen is not None and f"{dated_time(seen, view.zone)}, {age(as_of - seen)}",
    }
    yield Section(snapshot.name or "diagtui", [(label, value) for label, value in about.items() if value])

    contract = [("integrity", _with_note(snapshot.integrity)), ("stage", _with_note(snapshot.stage))]
    contract.append(("counts", counts_told(snapshot, ", ")))
    if snapshot.signals is not None:
        contract += [("signal", _with_note(signal)) for signal in snapshot.signals] or [("signals", "none")]
    yield Section(
        f"According to {snapshot.authority}, ledger-wide" if snapshot.authority else "The log", contract
    )

    ours = [("visibility", _with_note(snapshot.visibility))]
    if snapshot.sessions_read:
        activity = snapshot.sessions_read[0].activity
        ours += [
            ("now", f"{activity.state} ({doing(activity, as_of)})"),
            *activity_facts(activity, snapshot, as_of),
        ]
    told = (first.code, first.where, "since resolved" * first.resolved) if first else ("none found",)
    ours.append(("first problem", ", ".join(filter(None, told))))
    yield Section("diagtui's reading", ours + ([("hint", snapshot.hint)] if snapshot.hint else []))
    yield findings_section("Findings", snapshot.findings, view, with_session=snapshot.session_count > 1)
    entries = (
        filter(None, map(look_up, dict.fromkeys(f.code for f in snapshot.findings))) if with_meanings else ()
    )
    yield Section("What the codes mean", [(entry.code, entry.meaning) for entry in entries])


def _with_note(badge: Badge | Integrity) -> str:
    return f"{badge.word} ({badge.note})" if badge.note else badge.word
