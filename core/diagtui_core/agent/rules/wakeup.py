"""A turn that should have begun by itself did not: a set wake-up, or a job's notice, is overdue."""

from collections.abc import Iterator

from diagtui_core import limits
from diagtui_core.agent import acts
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules import unknown_records
from diagtui_core.agent.rules.rule import Description, Rule, finding_of
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

CODE = "wakeup_missed"
# A host may wake the agent a little early.
_EARLY = 90 * SECOND


class Wakeups(dict[int, acts.WakeupSet]):
    """Those that are yet to come, by key."""

    # The line of the latest turn that one of them began, and that does not recur.
    came_on = 0

    def copy(self) -> "Wakeups":
        twin = Wakeups(self)
        twin.came_on = self.came_on
        return twin


def next_wakeup(state: AgentState) -> acts.WakeupSet | None:
    return min((state.recall(Wakeups) or {}).values(), key=lambda wakeup: wakeup.due, default=None)


def recurs(state: AgentState) -> bool:
    """Whether a standing schedule began the last turn. A wake-up comes once, unless it is set again."""
    turn, wakeups = state.last_turn, state.recall(Wakeups)
    return turn is not None and turn.scheduled and (wakeups is None or wakeups.came_on != turn.began.line)


def _set(state: AgentState, act: acts.WakeupSet) -> None:
    if len(wakeups := state.memory(Wakeups)) < limits.OPEN_CALLS:
        wakeups[act.key] = act


def _cleared(state: AgentState, act: acts.WakeupCleared) -> None:
    state.memory(Wakeups).pop(act.key, None)


def _turn_started(state: AgentState, act: acts.TurnStarted) -> None:
    if wakeups := state.recall(Wakeups):
        if (missed := _missed(state)) and act.time >= missed.latest.time:
            state.episodes.open[CODE] = missed
            state.episodes.resolve(CODE, state.point(act.line, act.time))
        for key in [key for key, wakeup in wakeups.items() if wakeup.due <= act.time + _EARLY]:
            if not wakeups.pop(key).recurs:
                wakeups.came_on = act.line


def _drop_all(state: AgentState, _act: acts.Act) -> None:
    """A wake-up lives in its process, and a person who speaks or interrupts has taken over."""
    if wakeups := state.recall(Wakeups):
        wakeups.clear()


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    if act.by_person:
        _drop_all(state, act)


def _missed(state: AgentState) -> Episode | None:
    """The episode that opens if nothing happens. `latest` has the time at which it does."""
    wakeup, last = next_wakeup(state), state.last_turn
    if wakeup is None or state.turn or not (last and last.ended):
        return None
    due = max(wakeup.due, last.ended.time)
    began, overdue = state.point(wakeup.line, due), state.point(wakeup.line, due + state.stall_micros)
    return Episode(CODE, began, overdue, case="notice" if wakeup.due <= wakeup.time else "")


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    if agent.over or unknown_records.hide_the_present(agent.state) or not (missed := _missed(agent.state)):
        return
    is_overdue = moment.as_of >= missed.latest.time
    yield finding_of(missed, _describe(agent.state, missed)) if is_overdue else Deadline(missed.latest.time)


def _describe(_state: AgentState, episode: Episode) -> Description:
    if episode.case == "notice":
        message = phrase("A job's notice at {due:time} did not wake the agent.", due=episode.began.time)
    else:
        message = phrase("The agent was to wake at {due:time}, and did not.", due=episode.began.time)
    return Severity.ERROR, message


RULE = Rule(
    before={acts.TurnStarted: _turn_started},
    after={
        acts.WakeupSet: _set,
        acts.WakeupCleared: _cleared,
        acts.TurnEnded: _turn_ended,
        **dict.fromkeys((acts.Prompted, acts.Resumed, acts.Closed), _drop_all),
    },
    describes={CODE: _describe},
    now=_now,
)
