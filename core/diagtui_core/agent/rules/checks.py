"""How the latest test, lint or build ended; and a turn that leaves broken a check which had passed in it."""

from copy import copy

from msgspec import Struct

from diagtui_core import limits
from diagtui_core.activity import LastCheck
from diagtui_core.agent import acts
from diagtui_core.agent.acts import CHECKS, Ending
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

CODE = "check_broken"


class Checks(Struct):
    # The latest check, and whether it passed, if that can be told.
    last: ToolCall | None = None
    passed: bool | None = None
    # The latest edit that was applied.
    edit: ToolCall | None = None
    # Of the open turn. By target, when each check last passed; by runner, its first and last failure.
    green: dict[int, int] = {}
    broken: dict[str, tuple[ToolCall, ToolCall]] = {}

    def copy(self) -> "Checks":
        twin = copy(self)
        twin.green, twin.broken = self.green.copy(), self.broken.copy()
        return twin


def last_check(agent: Agent) -> tuple[LastCheck, ToolCall, Agent] | None:
    """Of an agent and its subagents, which edit the same files; with the call, and whose it is."""
    known = [(checks, member) for member in agent.everyone() if (checks := member.state.recall(Checks))]
    ran = [(checks.last, checks, member) for checks, member in known if checks.last]
    if not ran:
        return None
    call, own, member = max(ran, key=lambda found: found[0].ended_at)
    if own.passed is None:
        return None
    edited = (own.edit and own.edit.began.serial > call.began.serial) or any(
        checks.edit and checks.edit.ended_at > call.ended_at for checks, _ in known
    )
    return LastCheck.STALE if edited else LastCheck.PASSED if own.passed else LastCheck.FAILED, call, member


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    call = state.attempt
    if call is None:
        return
    if call.role in CHECKS:
        _checked(state, call, act)
    elif call.wrote:
        state.memory(Checks).edit = call


def _checked(state: AgentState, call: ToolCall, act: acts.CallEnded) -> None:
    checks = state.memory(Checks)
    checks.last, checks.passed = call, act.passed
    if act.passed is False:
        passed_at = checks.green.get(call.target)
        if passed_at and checks.edit and checks.edit.began.serial > passed_at:
            first, _ = checks.broken.get(call.runner, (call, call))
            checks.broken[call.runner] = (first, call)
        return
    # A pass under other arguments mends it too, and a result that cannot be told may have.
    checks.broken.pop(call.runner, None)
    if (episode := state.episodes.open.get(CODE)) and episode.subject == call.runner and act.passed:
        state.episodes.resolve(CODE, state.point(act.line, act.time))
    if act.passed and len(checks.green) < limits.OPEN_CALLS:
        checks.green[call.target] = call.began.serial


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    checks, episodes = state.recall(Checks), state.episodes
    if checks is None:
        return
    if act.how is Ending.COMPLETED:
        here = state.point(act.line, act.time)
        # An edit after the failure may have mended it, which `last_check` tells as stale.
        edited_at = checks.edit.began.serial if checks.edit else 0
        if failures := next((f for f in checks.broken.values() if f[1].began.serial > edited_at), None):
            (first, call), before = failures, episodes.open.get(CODE)
            began = before.began if before else first.began
            episodes.open[CODE] = Episode(CODE, began, here, subject=call.runner, call=call.place)
        elif state.last_turn and state.last_turn.prompted:
            episodes.resolve(CODE, here)
    checks.green, checks.broken = {}, {}


def _describe(_state: AgentState, episode: Episode) -> Description:
    return Severity.WARNING, phrase(
        "Turn {turn} ended with {runner} failing. It had passed earlier in that turn, before an edit.",
        turn=episode.latest.turn or 1,
        runner=episode.subject,
    )


RULE = Rule(after={acts.CallEnded: _call_ended, acts.TurnEnded: _turn_ended}, describes={CODE: _describe})
