"""Turn follows turn with no call and next to no output."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Description, Rule, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

_CODE = "turn_spin"
_FEW_TOKENS = 150
# A program's prompt can look like a person's, but comes faster. It takes more of those to be sure.
_FASTER_THAN_TYPING = 2 * SECOND
_DOUBT = 3


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    turn, episodes = state.last_turn, state.episodes
    if not (state.accounts.counts_tokens and turn and turn.ended and act.how is Ending.COMPLETED):
        return
    spent = turn.ended.spent - turn.began.spent
    typed = turn.prompted and (turn.pause is None or turn.pause >= _FASTER_THAN_TYPING)
    if spent.calls or spent.output > _FEW_TOKENS or typed:
        episodes.resolve(_CODE)
        return
    before = episodes.open.get(_CODE)
    began, count, weight = (before.began, before.count, before.amount or 0) if before else (turn.began, 0, 0)
    weight += 1 if turn.prompted else _DOUBT
    confirmed = weight >= _DOUBT * state.thresholds.spin_turns
    episodes.open[_CODE] = Episode(
        _CODE, began, turn.ended, count + 1, amount=weight, confirmed=confirmed, wasteful=True
    )


def _call_began(state: AgentState, _act: acts.CallRequested) -> None:
    if _CODE in state.episodes.open:
        state.episodes.resolve(_CODE)


def _job_ended(state: AgentState, _act: acts.JobEnded | acts.ChildEnded) -> None:
    """Each of several jobs or subagents may be acknowledged in a short turn of its own."""
    if (episode := state.episodes.open.get(_CODE)) and not episode.confirmed:
        state.episodes.resolve(_CODE)


def _describe(_track: AgentState, episode: Episode) -> Description:
    message = phrase("{count} turns in a row made no call and said next to nothing.", count=episode.count)
    return Severity.ERROR, dated(message, episode)


RULE = Rule(
    after={
        acts.TurnEnded: _turn_ended,
        acts.CallRequested: _call_began,
        acts.JobEnded: _job_ended,
        acts.ChildEnded: _job_ended,
    },
    describes={_CODE: _describe},
)
