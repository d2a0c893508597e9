"""`diagtui explain`: what the record can show, and what went wrong."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from diagtui.cli.output import Section, say_json, say_sections
from diagtui.cli.request import Request
from diagtui_core.instants import dated_time, iso, zone_label
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Badge, Finding, Severity, Snapshot, View
from diagtui_core.wording.codes import look_up
from diagtui_core.wording.text import age


def run(args: Namespace) -> int:
    request = Request(args)
    reading = request.read_single()
    view = request.view_of(reading)
    snapshot = snapshot_of(reading, view)
    if args.format == "json":
        say_json(as_json(snapshot, reading, view, args))
    else:
        # A report that is pasted somewhere should not carry the folders of someone's machine.
        source = (
            reading.source.path.name
            if args.format == "markdown" and reading.source.path
            else reading.source.name
        )
        say_sections(_sections(snapshot, source, view, with_meanings=args.format == "markdown"), args.format)
    return 0


def snapshot_of(reading: Reading, view: View) -> Snapshot:
    snapshot = reading.evidence.snapshot(view)
    if view.trouble and view.trouble.code == "source_missing":
        missing = Finding(
            "source_missing", Severity.INFO, "There is no ledger, as is usual during a first turn."
        )
        return replace(snapshot, findings=(*snapshot.findings, missing))
    return snapshot


def as_json(snapshot: Snapshot, reading: Reading, view: View, args: Namespace) -> dict[str, Any]:
    return {
        "format": snapshot.format,
        "goal_id": snapshot.name,
        "source": reading.source.name,
        "as_of": args.as_of or args.until or iso(view.as_of.micros),
        "until": args.until,
        "session_id": snapshot.session,
        "sessions": [choice.session for choice in reading.evidence.sessions(view)],
        "stage": snapshot.stage.word,
        "counts": reading.evidence.projection(None, view)["counts"],
        "signals": [{"code": signal.word, "note": signal.note or None} for signal in snapshot.signals or ()],
        "integrity": {
            "status": snapshot.integrity.word,
            "reason_codes": snapshot.reasons,
            "scope": "whole_ledger",
        },
        "last_seen": None if snapshot.last_seen is None else iso(snapshot.last_seen),
        "visibility": snapshot.visibility.word,
        "visibility_note": snapshot.visibility.note,
        **snapshot.extra,
        "findings": [finding_json(finding) for finding in snapshot.findings],
        "first_problem": finding_json(snapshot.first_problem),
    }


def finding_json(finding: Finding | None) -> dict[str, Any] | None:
    if finding is None:
        return None
    return {
        "code": finding.code,
        "severity": finding.severity.value,
        "resolved": finding.resolved,
        "line": finding.line,
        "count": finding.count,
        "message": finding.message,
        "session_id": finding.session,
        "time": None if finding.time is None else iso(finding.time),
        "line_of": finding.other_file or "source",
    }


def findings_section(title: str, findings: Sequence[Finding], *, with_session: bool) -> Section:
    rows = [
        (
            finding.severity.value,
            finding.code,
            "resolved" if finding.resolved else "open",
            finding.where,
            f"{finding.count:,}",
            (f"{finding.session}: " if with_session and finding.session else "") + finding.message,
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
    contract.append(("counts", ", ".join(f"{label} {value}" for label, value in snapshot.counts)))
    if snapshot.signals is not None:
        contract += [("signal", _with_note(signal)) for signal in snapshot.signals] or [("signals", "none")]
    yield Section(f"According to {snapshot.authority}, ledger-wide", contract)

    ours = [("visibility", _with_note(snapshot.visibility))]
    if snapshot.now:
        ours += [("now", _with_note(snapshot.now.state)), *snapshot.now.facts]
    told = (first.code, first.where, "since resolved" * first.resolved) if first else ("none found",)
    ours.append(("first problem", ", ".join(filter(None, told))))
    yield Section("diagtui's reading", ours + ([("hint", snapshot.hint)] if snapshot.hint else []))
    yield findings_section("Findings", snapshot.findings, with_session=snapshot.session_count > 1)
    entries = (
        filter(None, map(look_up, dict.fromkeys(f.code for f in snapshot.findings))) if with_meanings else ()
    )
    yield Section("What the codes mean", [(entry.code, entry.meaning) for entry in entries])


def _with_note(badge: Badge) -> str:
    return f"{badge.word} ({badge.note})" if badge.note else badge.word
