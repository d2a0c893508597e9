"""Turns follow one another by themselves and do nothing: no call, or only one look that never changes."""

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Role
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.rules.rule import Description, Rule, dated
from diagtui_core.agent.state import AgentState, Turn
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

_CODE = "turn_spin"
# After a longer pause something outside began the turn, such as a timer that the log does not name.
_AT_ONCE = 60 * SECOND
# A program's prompt can look like a person's, but comes faster. It takes more of those to be sure,
# and replies too short to be answers.
_FASTER_THAN_TYPING = 2 * SECOND
_DOUBT = 3
_FEW_TOKENS = 150
_LOOKS = (Role.READ, Role.OTHER, Role.SCRIPT)
_WITHOUT_ERROR = (Ending.COMPLETED, Ending.EMPTY, Ending.UNFINISHED)


class LastLook:
    """A digest of the one call that the latest idle turn made, with its result less any counters."""

    __slots__ = ("digest",)

    def __init__(self, digest: int = 0) -> None:
        self.digest = digest

    def copy(self) -> "LastLook":
        return LastLook(self.digest)


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    turn, episodes = state.last_turn, state.episodes
    if act.by_person:
        episodes.resolve(_CODE)
    if not (state.accounts.counts_tokens and turn and turn.ended and act.how in _WITHOUT_ERROR):
        return
    spent, before = turn.ended.spent - turn.began.spent, episodes.open.get(_CODE)
    if not _follows_by_itself(turn, spent.output) or (spent.calls and not _only_looked_again(state, turn)):
        episodes.resolve(_CODE)
        return
    began, count, weight = (before.began, before.count, before.amount or 0) if before else (turn.began, 0, 0)
    weight += 1 if turn.prompted else _DOUBT
    confirmed = weight >= _DOUBT * state.thresholds.spin_turns
    look = state.attempt if spent.calls else None
    episodes.open[_CODE] = Episode(
        _CODE, began, turn.ended, count + 1, look.tool if look else "", "", weight, confirmed,
        wasteful=True, call=look.place if look else None,
    )  # fmt: skip


def _follows_by_itself(turn: Turn, output: int) -> bool:
    if turn.prompted:
        is_quick = turn.began.time > 0 and turn.pause is not None and turn.pause < _FASTER_THAN_TYPING
        return is_quick and output <= _FEW_TOKENS
    return not turn.scheduled and (turn.pause or 0) < _AT_ONCE


def _only_looked_again(state: AgentState, turn: Turn) -> bool:
    call, last = state.attempt, state.memory(LastLook)
    before, last.digest = last.digest, 0
    if call and turn.tries == 1 and call.role in _LOOKS and call.digest:
        last.digest = hash((call.digest, call.result | acts.COUNT_BITS))
    return before != 0 and last.digest == before


def _call_began(state: AgentState, act: acts.CallRequested) -> None:
    """Real work ends the spin at once. A turn's first look is judged when the turn ends."""
    if _CODE in state.episodes.open and (act.role not in _LOOKS or (state.turn and state.turn.tries)):
        state.episodes.resolve(_CODE)


def _job_ended(state: AgentState, _act: acts.JobEnded | acts.ChildEnded) -> None:
    """Each of several jobs or subagents may be acknowledged in a short turn of its own."""
    if (episode := state.episodes.open.get(_CODE)) and not episode.confirmed:
        state.episodes.resolve(_CODE)


def _describe(_state: AgentState, episode: Episode) -> Description:
    values = {"count": episode.count, "tool": episode.subject}
    if episode.subject:
        message = phrase("{count} turns in a row began by themselves and only called {tool} again.", **values)
    else:
        message = phrase("{count} turns in a row began by themselves and made no call.", **values)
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
