"""Many requests bring nothing: quick polls without output, or a cache that is written anew each time."""

from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import POLLS, Outcome, Role
from diagtui_core.agent.episodes import Episode, Point
from diagtui_core.agent.rules.rule import Description, Rule, dated
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Severity
from diagtui_core.wording.phrases import phrase

CODE = "token_burn"
_POLLS, _REWRITES = f"{CODE}:polls", f"{CODE}:cache"
_QUICK = 20 * SECOND
# A cache entry lasts five minutes, so writing it again after a longer pause is to be expected.
_CACHE_LIFE = 270 * SECOND
_LARGE_CONTEXT = 30_000
_REWRITES_NEEDED, _AMONG_REQUESTS = 6, 20
_WAITS_KEPT = 500
_WAIT_FOR_AGENT = Role.WAIT_FOR_AGENT


class RecentRequests(Struct):
    # The result of the last call, if that was a poll.
    poll_result: int | None = None
    # Where each of the latest polls for subagents began, and where the agent then did something else.
    agent_waits: tuple[Point, ...] = ()
    agent_waits_ended: Point | None = None
    # The last reply's time and model, and the size of its prompt.
    replied_at: int = 0
    model: str = ""
    prompt_size: int = 0
    # Before and after each recent request that wrote the cache anew.
    rewrites: tuple[tuple[Point, Point], ...] = ()

    def copy(self) -> "RecentRequests":
        return copy(self)


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    call, recent = state.calls.last, state.memory(RecentRequests)
    if call is None or call.inner or call.follow_up:
        return
    if call.role not in POLLS or call.outcome is Outcome.DROPPED:
        if recent.poll_result is not None:
            _stop_polling(state, act)
        return
    # Output, or any other news, changes a poll's result.
    is_empty, recent.poll_result = call.result == recent.poll_result, call.result
    if call.role is _WAIT_FOR_AGENT and (is_empty or not recent.agent_waits_ended):
        earlier = () if recent.agent_waits_ended else recent.agent_waits[-_WAITS_KEPT:]
        recent.agent_waits, recent.agent_waits_ended = (*earlier, call.began), None
    episodes, here = state.episodes, state.point(act.line, act.time)
    before = episodes.open.get(_POLLS)
    if not is_empty or act.time - call.began.time > _QUICK:
        episodes.resolve(_POLLS)
        return
    began, count = (before.began, before.count + 1) if before else (call.began, 1)
    tokens, limits = here.spent.tokens - began.spent.tokens, state.thresholds
    confirmed = count >= limits.burn_polls and tokens >= limits.burn_tokens
    episodes.open[_POLLS] = Episode(
        _POLLS, began, here, count, call.tool, "", tokens, confirmed, wasteful=True, call=call.place
    )


def _stop_polling(state: AgentState, act: acts.Act) -> None:
    if (recent := state.recall(RecentRequests)) and recent.poll_result is not None:
        recent.poll_result = None
        recent.agent_waits_ended = recent.agent_waits_ended or state.point(act.line, act.time)
        state.episodes.resolve(_POLLS)


def _answered(state: AgentState, act: acts.ModelAnswered) -> None:
    if (tokens := act.tokens) is None:
        return
    recent, episodes = state.memory(RecentRequests), state.episodes
    # What the request before had put in the cache was not read, but written again.
    is_rewrite = (
        tokens.written > recent.prompt_size / 2 > tokens.cached
        and recent.prompt_size >= _LARGE_CONTEXT
        and act.time - recent.replied_at < _CACHE_LIFE
        and state.model == recent.model
    )
    recent.replied_at, recent.model, recent.prompt_size = act.time, state.model, tokens.input + tokens.cached
    if not (is_rewrite or recent.rewrites):
        return
    oldest = state.spent.requests - _AMONG_REQUESTS
    recent.rewrites = tuple(span for span in recent.rewrites if span[1].spent.requests > oldest)
    if not is_rewrite:
        if not recent.rewrites:
            episodes.resolve(_REWRITES)
        return
    after = state.point(act.line, act.time)
    without = replace(after.spent, input=after.spent.input - tokens.written)
    recent.rewrites += ((replace(after, serial=after.serial - 1, spent=without), after),)
    episode = episodes.open.get(_REWRITES)
    fresh = recent.rewrites[-1:] if episode else recent.rewrites
    written = sum(end.spent.input - start.spent.input for start, end in fresh)
    if episode is None and (len(fresh) < _REWRITES_NEEDED or written < state.thresholds.burn_tokens / 2):
        return
    for span in fresh:
        episodes.waste(*span)
    episode = episode or Episode(_REWRITES, fresh[0][0], after, 0, amount=0)
    episodes.open[_REWRITES] = replace(
        episode, latest=after, count=episode.count + len(fresh), amount=(episode.amount or 0) + written
    )


def _compacted(state: AgentState, _act: acts.Compacted) -> None:
    state.memory(RecentRequests).prompt_size = 0


def _turn_ended(state: AgentState, act: acts.Act) -> None:
    _stop_polling(state, act)
    state.episodes.resolve(_REWRITES)
    if recent := state.recall(RecentRequests):
        recent.rewrites = ()


def _describe(_state: AgentState, episode: Episode) -> Description:
    values = {"count": episode.count, "tool": episode.subject, "tokens": episode.amount}
    if episode.code == _POLLS:
        message = phrase(
            "{count} quick polls with {tool} brought no output, and took {tokens} tokens.", **values
        )
    else:
        message = phrase("{count} requests wrote the cache anew, which took {tokens} tokens.", **values)
    return Severity.WARNING, dated(message, episode)


RULE = Rule(
    after={
        acts.CallEnded: _call_ended,
        acts.ModelAnswered: _answered,
        acts.Compacted: _compacted,
        acts.Prompted: _stop_polling,
        **dict.fromkeys((acts.TurnEnded, acts.Resumed, acts.Closed), _turn_ended),
    },
    describes=dict.fromkeys((_POLLS, _REWRITES), _describe),
)
