"""`diagtui doctor`: what was found, what is missing, and what to do. A gap is an answer, so it exits 0."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from copy import copy
from pathlib import Path

import msgspec

from diagtui.cli.output import Section, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.doctor import gaps, observer, survey
from diagtui.doctor.gaps import SetupGap
from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.goals import locate
from diagtui_core.formats.loopx.goals.bindings import Bindings
from diagtui_core.sources import processes
from diagtui_core.wording.language import N_, _, pgettext
from diagtui_core.wording.text import listing

_STATES = {"set": N_("set"), "unset": N_("unset"), "invalid": N_("invalid")}


class SetupReport(msgspec.Struct, frozen=True):
    config: Path | None
    agents: bool
    proc: bool
    roots: list[survey.Root]
    registries: list[survey.Registry]
    hosts: list[survey.HostLogs]
    observer: dict[str, str]
    goals: list[survey.GoalFiles]
    gaps: list[SetupGap]


def run(args: Namespace) -> int:
    report = _report(args)
    if args.format == "json":
        say_json(msgspec.to_builtins(report, enc_hook=str))
    else:
        sections = [*_found(report), *_to_do(report.gaps)]
        say_sections(map(_without_home, sections) if args.format == "markdown" else sections, args.format)
    return 0


def _report(args: Namespace) -> SetupReport:
    environ, (request, found) = os.environ, _request(args)
    usual = locate.ledger_folders(environ, None, None)
    try:
        searched = request.folders
    except InputError:
        # The registry's own row says why.
        searched = usual
    loopx_folder = locate.loopx_folder(environ, args.runtime_root, args.registry)
    roots = survey.roots_of(searched, usual, loopx_folder, locate.observer_folder(environ))
    parents = [folder.parent for folder in searched]
    candidates = locate.registries(environ, args.runtime_root, args.registry, parents)
    registries = list(survey.registries_of(candidates, locate.named_registries(environ, args.registry)))
    # Names alone need no consent.
    logs, bindings = copy(request.logs), Bindings(candidates, parents, environ)
    logs.agents = True
    for index in logs.every_index():
        index.opens_stores = request.logs.agents
    wanted = list(dict.fromkeys(args.goal_id))
    hosts, goals = survey.hosts_of(logs), survey.goals_of(wanted, roots, bindings, logs)
    pinned = environ.get(observer.GOAL, "")
    if (
        not wanted
        and observer.settings_in(environ)[observer.GOAL] == "set"
        and all(g.goal_id != pinned for g in goals)
    ):
        goals += survey.goals_of([pinned], roots, bindings, logs)
    known = [*locate.goals_in(searched), *bindings.goals(0)] if wanted else []
    agents, proc = request.logs.agents, os.access(processes.PROC / "locks", os.R_OK)
    found += [*gaps.of_places(roots, registries), *gaps.of_observer(environ)]
    found += [gap for goal in goals for gap in gaps.of_goal(goal, roots, known, logs, environ)]
    found += gaps.of_machine(hosts, goals, agents=agents, proc=proc)
    config = request.config_path if request.config_path and os.path.lexists(request.config_path) else None
    return SetupReport(
        config, agents, proc, roots, registries, hosts, observer.settings_in(environ), goals, found
    )


def _request(args: Namespace) -> tuple[Request, list[SetupGap]]:
    try:
        request = Request(args)
    except InputError as error:
        step = _("Mend it, or add --no-config: no other command starts with it. This report leaves it out.")
        without = Request(Namespace(**vars(args) | {"no_config": True}))
        return without, [SetupGap("config_unreadable", str(error), step)]
    return request, [SetupGap("config_note", message, _("Correct the config.")) for message in request.notes]


def _found(report: SetupReport) -> Iterator[Section]:
    yield Section(
        _("This machine"),
        [
            (_("config"), str(report.config or _("none"))),
            (_("session logs"), _("may be read") if report.agents else _("counted by name, and not opened")),
            (_("processes"), _("seen through /proc") if report.proc else _("unknown")),
        ],
    )
    yield Section(
        _("Ledger folders"),
        [(str(root.folder), _count(root.ledgers, root.exists), _users(root)) for root in report.roots],
        (_("Folder"), _("Ledgers"), _("Used by")),
    )
    yield Section(
        _("Registries"),
        [(str(r.file), "-" if r.problem else f"{r.goals:,}", str(r.root or "-")) for r in report.registries]
        or [(_("none found"), "-", "-")],
        (_("File"), pgettext("a count", "Goals"), _("Root")),
    )
    yield Section(
        _("Hosts"),
        [
            (
                host.host,
                _count(host.logs, any(home.exists for home in host.homes)),
                listing((str(home.folder) for home in host.homes), None),
            )
            for host in report.hosts
        ],
        (_("Host"), _("Logs"), _("Home")),
    )
    yield Section(
        _("LoopX's observer, in this shell"),
        [(name, _(_STATES[state])) for name, state in report.observer.items()],
    )
    yield Section(
        _("Goals"),
        [
            (
                goal.goal_id or _("(not named)"),
                f"{len(goal.ledgers):,}",
                f"{sum(ledger.events for ledger in goal.ledgers):,}",
                f"{len(goal.sessions):,}",
                f"{sum(bool(session.log_found) for session in goal.sessions):,}",
            )
            for goal in report.goals
        ],
        (_("Goal"), _("Ledgers"), _("Events"), _("Bound sessions"), _("With a log")),
    )


def _count(count: int, exists: bool) -> str:
    return f"{count:,}" if exists else _("no folder")


def _users(root: survey.Root) -> str:
    users = {
        "diagtui": root.diagtui_reads,
        "LoopX": root.loopx_reads,
        _("the observer"): root.observer_writes,
    }
    return listing(name for name, uses in users.items() if uses)


def _to_do(found: list[SetupGap]) -> Iterator[Section]:
    """Gaps with one next step stand together."""
    by_step: dict[str, list[tuple[str, str]]] = {}
    for gap in found:
        by_step.setdefault(gap.next_step, []).append((_("gap"), gap.message))
    for index, (step, rows) in enumerate(by_step.items(), 1):
        yield Section(
            _("To do, {index} of {count}").format(index=index, count=len(by_step)), [*rows, (_("next"), step)]
        )
    if not found:
        yield Section(_("To do"), [(_("gaps"), _("none found"))])


def _without_home(section: Section) -> Section:
    """A report that is pasted somewhere should not carry its user's name."""
    home = re.compile(rf"(?<![!-~]){re.escape(str(Path.home()))}(?=/)")
    return section._replace(rows=[[home.sub("~", cell) for cell in row] for row in section.rows])
