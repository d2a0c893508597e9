"""The context is compacted again and again, with little work between."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Description, Rule, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

_CODE = "compaction_loop"
_LITTLE_WORK = 5


def _compacted(state: AgentState, act: acts.Compacted) -> None:
    here, before = state.point(act.line, act.time), state.episodes.open.get(_CODE)
    began, count = (before.began, before.count + 1) if before else (here, 1)
    confirmed = count >= state.thresholds.compactions
    state.episodes.open[_CODE] = Episode(
        _CODE, began, here, count, amount=0, confirmed=confirmed, wasteful=True
    )


def _call_ended(state: AgentState, _act: acts.CallEnded) -> None:
    if state.attempt and (episode := state.episodes.open.get(_CODE)):
        calls = (episode.amount or 0) + 1
        state.episodes.open[_CODE] = replace(episode, amount=calls)
        if calls > _LITTLE_WORK:
            state.episodes.resolve(_CODE)


def _prompted(state: AgentState, _act: acts.Prompted | acts.Scheduled) -> None:
    """A person may compact as often as they like."""
    if (episode := state.episodes.open.get(_CODE)) and not episode.confirmed:
        state.episodes.resolve(_CODE)


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    episode, turn = state.episodes.open.get(_CODE), state.last_turn
    is_past = episode and turn and episode.latest.serial < turn.began.serial
    if act.by_person or (is_past and act.how is Ending.COMPLETED):
        state.episodes.resolve(_CODE)
    elif act.code == acts.THRASHING and not (episode and episode.confirmed):
        here = state.point(act.line, act.time)
        state.episodes.open[_CODE] = Episode(
            _CODE, episode.began if episode else here, here, case=acts.THRASHING, wasteful=True
        )


def _describe(_state: AgentState, episode: Episode) -> Description:
    if episode.case == acts.THRASHING:
        message = phrase("The agent gave up, because its context filled again soon after each compaction.")
        return Severity.ERROR, message
    message = phrase("The context was compacted {count} times with little work between.", count=episode.count)
    return Severity.ERROR, dated(message, episode)


RULE = Rule(
    after={
        acts.Compacted: _compacted,
        acts.CallEnded: _call_ended,
        acts.Prompted: _prompted,
        acts.Scheduled: _prompted,
        acts.TurnEnded: _turn_ended,
    },
    describes={_CODE: _describe},
)
