"""One file is written whole again and again."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.recent_calls import RecentCalls
from diagtui_core.agent.rules.rule import Description, Rule, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

CODE = "rework"
# So many other calls running show that the agent has moved on.
_MOVED_ON = 12


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    call, episodes = state.attempt, state.episodes
    if call is None or not (call.target or CODE in episodes.open):
        return
    episode, tries = episodes.open.get(CODE), state.memory(RecentCalls).tries
    if episode and all(tried.call.target != episode.amount for tried in tries[-_MOVED_ON:]):
        episodes.resolve(CODE)
    elif call.target and call.wrote:
        here = state.point(act.line, act.time)
        writes = [tried.call for tried in tries if tried.call.target == call.target and tried.call.wrote]
        if episode and episode.amount == call.target:
            episodes.open[CODE] = replace(episode, latest=here, count=episode.count + 1, call=call.place)
        elif not episode and len(writes) >= state.thresholds.rewrites:
            episodes.open[CODE] = Episode(
                CODE, writes[0].began, here, len(writes), call.tool, amount=call.target, call=call.place
            )


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    if act.how is Ending.COMPLETED or act.by_person:
        state.episodes.resolve(CODE)


def _describe(_state: AgentState, episode: Episode) -> Description:
    message = phrase("{tool} wrote one file whole {count} times.", tool=episode.subject, count=episode.count)
    return Severity.WARNING, dated(message, episode)


RULE = Rule(after={acts.CallEnded: _call_ended, acts.TurnEnded: _turn_ended}, describes={CODE: _describe})
