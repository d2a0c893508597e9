"""What keeps an agent from being seen, and what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from diagtui.doctor import observer
from diagtui.doctor.survey import GoalFiles, HostLogs, LedgerFile, Registry, Root
from diagtui_core.discovery.access import LogAccess
from diagtui_core.formats.loopx.goals import locate
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import labelled, listing

# The one host whose sessions have ledgers.
_OBSERVED = "dsh"


class SetupGap(Struct, frozen=True):
    kind: str
    message: str
    next_step: str
    goal_id: str | None = None


def of_places(roots: Sequence[Root], registries: Sequence[Registry]) -> Iterator[SetupGap]:
    for problem in filter(None, (registry.problem for registry in registries)):
        step = _(
            "Mend the file, or name another with --registry. Until then its goals' sessions are unknown."
        )
        yield SetupGap("registry_unreadable", problem, step)
    for root in roots:
        if root.exists and not root.readable:
            message = _("{folder} cannot be listed.").format(folder=root.folder)
            yield SetupGap("root_unreadable", message, _("Run diagtui as a user who may read it."))


def of_machine(
    hosts: Sequence[HostLogs], goals: Sequence[GoalFiles], *, agents: bool, proc: bool
) -> Iterator[SetupGap]:
    if not agents and (count := sum(host.logs for host in hosts)):
        message = ngettext(
            "{count:,} session log is left unopened.", "{count:,} session logs are left unopened.", count
        )
        step = _("Add --agents, or put agents = true in the config. Their text is shown only with --reveal.")
        yield SetupGap("agents_off", message.format(count=count), step)
    for home in (home for host in hosts for home in host.homes if home.too_old):
        yield SetupGap("layout_too_old", labelled(str(home.folder), home.too_old), _("Upgrade that host."))
    if not goals:
        yield SetupGap("observer_off", _("No goal and no ledger was found."), observer.how_to_turn_on())
    if not goals and not any(host.logs for host in hosts):
        step = _(
            "If an agent keeps its logs elsewhere, name that folder: diagtui FOLDER. Or try diagtui --demo."
        )
        yield SetupGap("no_logs", _("No session log was found in any host's home."), step)
    for why in (why for host in hosts for why in host.unreadable):
        yield SetupGap("folder_unreadable", why, _("Let your user read it: the logs in it are not seen."))
    if not proc:
        message = _(
            "There is no /proc here, so a dead Codex or Harness process cannot be told from a hung one."
        )
        yield SetupGap(
            "no_proc", message, _("Look at the agent's process yourself; a killed one shows as a stall.")
        )


def of_observer(environ: Mapping[str, str]) -> Iterator[SetupGap]:
    settings = observer.settings_in(environ)
    wanting = [name for name, state in settings.items() if state != "set"]
    if wanting and set(settings.values()) != {"unset"}:
        message = _("The observer stays off, because these are unset or invalid here: {names}.")
        yield SetupGap(
            "observer_incomplete", message.format(names=listing(wanting, None)), observer.how_to_turn_on()
        )


def of_goal(
    goal: GoalFiles, roots: Sequence[Root], known: list[str], logs: LogAccess, environ: Mapping[str, str]
) -> Iterator[SetupGap]:
    name = goal.goal_id
    for ledger in goal.ledgers:
        yield from _of_ledger(ledger)
    if name is None:
        return
    if goal.state_problem:
        message = _("The gates and todos of {goal} are unknown: {cause}.")
        step = _(
            "Run `loopx todo list --goal-id ID` where the goal runs. If that works, name its --runtime-root."
        )
        yield SetupGap("goal_state_unknown", message.format(goal=name, cause=goal.state_problem), step, name)
    if goal.ledgers:
        yield from _of_its_places(name, goal.ledgers, {root.folder: root for root in roots})
    elif not goal.sessions or any(session.host == _OBSERVED for session in goal.sessions):
        yield from _why_no_ledger(name, goal, known, logs, environ)
    for session in goal.sessions:
        if session.log_found is False:
            message = _("Session {session} is bound to {goal}, and has no log here.")
            step = _(
                "Run diagtui where the session ran, with the home that its host had there. One that has "
                "yet to begin, or whose host diagtui does not read, has no log to find."
            )
            yield SetupGap("log_not_found", message.format(session=session.session_id, goal=name), step, name)


def _of_ledger(ledger: LedgerFile) -> Iterator[SetupGap]:
    if "wrong_session" in ledger.findings:
        kind, step = "wrong_session", _pin_the_right_session()
        message = _(
            "An observer of {file} rejected all that it saw: it is pinned to another session than ran."
        )
    elif ledger.events:
        return
    elif ledger.problem:
        kind, message = "ledger_unreadable", _("{file} gives no event: {cause}.")
        step = _("diagtui explain FILE says more of what is wrong with it.")
    else:
        kind, message, step = "ledger_empty", _("{file} holds no event yet."), _wait_for_a_turn()
    yield SetupGap(kind, message.format(file=ledger.file, cause=ledger.problem), step, ledger.goal_id)


def _of_its_places(
    goal: str, ledgers: Sequence[LedgerFile], roots: Mapping[Path, Root]
) -> Iterator[SetupGap]:
    for ledger in ledgers:
        root, found = roots[ledger.folder], {"goal": goal, "file": ledger.file, "folder": ledger.folder}
        if twin := locate.newer_twin(ledger.file, goal):
            message = _(
                "{goal} is in both layouts, so neither LoopX nor --goal-id reads it: {file} and {twin}."
            )
            step = _(
                "With the harness stopped, move the older file out of the root. Either opens by its path."
            )
            yield SetupGap("both_layouts", message.format(twin=twin, **found), step, goal)
        elif not root.diagtui_reads:
            message = _("{goal} has a ledger in {folder}, which these flags leave out.")
            step = _("Leave out --runtime-root and --registry, and diagtui looks in every root.")
            yield SetupGap("roots_differ", message.format(**found), step, goal)
        elif not root.loopx_reads:
            message = _("{goal} has a ledger in {folder}, where LoopX's own commands do not look.")
            step = _(
                "Give loopx --runtime-root {root}, or set {variable} for the harness to where LoopX reads."
            )
            step = step.format(root=ledger.folder.parent, variable=observer.FOLDER)
            yield SetupGap("roots_differ", message.format(**found), step, goal)


def _why_no_ledger(
    name: str, goal: GoalFiles, known: list[str], logs: LogAccess, environ: Mapping[str, str]
) -> Iterator[SetupGap]:
    is_on = set(observer.settings_in(environ).values()) == {"set"}
    pinned, session = environ.get(observer.GOAL, ""), environ.get(observer.SESSION, "")
    sessions = logs.index(_OBSERVED).logs(0) if logs.allowed(_OBSERVED) else {}
    similar = [] if goal.registered or name == pinned else locate.near_matches(name, known)
    if similar:
        kind, message = "goal_unknown", _("No registry and no ledger names {goal}.")
        step = _("Did you mean one of these? {goals}").format(goals=", ".join(similar))
    elif not is_on:
        kind, step = "observer_off", observer.how_to_turn_on()
        message = _("{goal} has no ledger: its observer is off, or its first turn has not ended.")
    elif pinned != name:
        kind, step = "observer_off", observer.how_to_turn_on()
        message = _("{goal} has no ledger, and the observer is pinned here to the goal {pinned}.")
    elif sessions and session not in sessions:
        kind, step = "wrong_session", _pin_the_right_session()
        message = _(
            "{goal} has no ledger, and the harness has no log of {session}, to which its observer is pinned."
        )
    else:
        kind, step = "first_turn", _wait_for_a_turn()
        message = _("{goal} has no ledger yet, though its observer is set up here.")
    yield SetupGap(
        kind, message.format(goal=name, pinned=plain_name(pinned), session=plain_name(session)), step, name
    )
    if not (similar or goal.sessions):
        message = _("No session is bound to {goal}.").format(goal=name)
        step = _("diagtui --agents shows every recent session, bound or not.")
        yield SetupGap("no_bindings", message, step, name)


def _wait_for_a_turn() -> str:
    return _("The observer first writes when a turn ends. --agents shows a turn while it runs.")


def _pin_the_right_session() -> str:
    message = _("Set {variable} to the id that the harness runs under, and start it again.")
    return message.format(variable=observer.SESSION)
