"""Many requests bring nothing: quick polls without output, or a cache that is written anew each time."""

from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import UsageTotals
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
WAITS_NEEDED, _WAITS_KEPT, _SPELLS_KEPT = 10, 500, 4
# An agent may take turns between a sleep and the polls of several jobs.
_RESULTS_KEPT = 4
_WAIT_FOR_AGENT, _SCRIPT = Role.WAIT_FOR_AGENT, Role.SCRIPT


class RecentRequests(Struct):
    # The latest results of the polls since any other call.
    poll_results: tuple[int, ...] = ()
    # A digest of the results of the open script's calls, while all of them are polls.
    script_polled: int | None = 0
    # Where each of those polls for subagents began; and earlier long spells of them, each with its end.
    agent_waits: tuple[Point, ...] = ()
    earlier_waits: tuple[tuple[tuple[Point, ...], Point], ...] = ()
    # The last reply's time and model, and the size of its prompt.
    replied_at: int = 0
    model: str = ""
    prompt_size: int = 0
    # Before the request that is being counted, if it wrote the cache anew.
    before_rewrite: Point | None = None
    # Before and after each recent request that wrote the cache anew.
    rewrites: tuple[tuple[Point, Point], ...] = ()

    def copy(self) -> "RecentRequests":
        return copy(self)


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    call, recent = state.calls.last, state.memory(RecentRequests)
    if call is None or call.follow_up:
        return
    is_poll, result = call.role in POLLS and call.outcome is not Outcome.DROPPED, call.result
    polled = recent.script_polled
    if call.inner:
        recent.script_polled = hash((polled, result)) if is_poll and polled is not None else None
        return
    recent.script_polled = 0
    if call.role is _SCRIPT and polled:
        is_poll, result = True, polled
    if not is_poll:
        if recent.poll_results:
            _stop_polling(state, act)
        return
    # Output, or any other news, changes a poll's result.
    is_empty = result in recent.poll_results
    recent.poll_results = (result, *recent.poll_results[: _RESULTS_KEPT - 1])
    if call.role is _WAIT_FOR_AGENT:
        recent.agent_waits = (*recent.agent_waits[-_WAITS_KEPT:], call.began)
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
    if (recent := state.recall(RecentRequests)) and recent.poll_results:
        if len(recent.agent_waits) >= WAITS_NEEDED:
            spell = (recent.agent_waits, state.point(act.line, act.time))
            recent.earlier_waits = (*recent.earlier_waits[-_SPELLS_KEPT:], spell)
        recent.poll_results = recent.agent_waits = ()
        state.episodes.resolve(_POLLS)


def _before_request(state: AgentState, act: acts.ModelAnswered | acts.TokensUsed) -> None:
    if (tokens := act.tokens) is None or not tokens.requests:
        return
    recent, model = state.memory(RecentRequests), act.model or state.model
    # What the request before had put in the cache was not read, but written again.
    if (
        tokens.written > recent.prompt_size / 2 > tokens.cached
        and recent.prompt_size >= _LARGE_CONTEXT
        and act.time - recent.replied_at < _CACHE_LIFE
        and model == recent.model
    ):
        recent.before_rewrite = replace(state.point(act.line, act.time), serial=state.serial - 1)
    recent.replied_at, recent.model, recent.prompt_size = act.time, model, tokens.input + tokens.cached


def _after_request(state: AgentState, act: acts.Act) -> None:
    recent, episodes = state.recall(RecentRequests), state.episodes
    if recent is None or not (recent.before_rewrite or recent.rewrites):
        return
    before, recent.before_rewrite = recent.before_rewrite, None
    oldest = state.spent.requests - _AMONG_REQUESTS
    recent.rewrites = tuple(span for span in recent.rewrites if span[1].spent.requests > oldest)
    if before is None:
        if not recent.rewrites:
            episodes.resolve(_REWRITES)
        return
    after, episode = state.point(act.line, act.time), episodes.open.get(_REWRITES)
    recent.rewrites += ((before, after),)
    fresh = recent.rewrites[-1:] if episode else recent.rewrites
    spent = sum(
        (end.spent - start.spent for start, end in fresh), (episode and episode.spent) or UsageTotals()
    )
    # A token that is written costs many times one that a poll reads.
    if episode is None and (len(fresh) < _REWRITES_NEEDED or spent.input < state.thresholds.burn_tokens / 2):
        return
    for span in fresh:
        episodes.waste(*span)
    began = episode.began if episode else fresh[0][0]
    episodes.open[_REWRITES] = Episode(
        _REWRITES, began, after, spent.requests, amount=spent.tokens, spent=spent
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
    before=dict.fromkeys((acts.ModelAnswered, acts.TokensUsed), _before_request),
    after={
        acts.CallEnded: _call_ended,
        **dict.fromkeys((acts.ModelAnswered, acts.TokensUsed), _after_request),
        acts.Compacted: _compacted,
        acts.Prompted: _stop_polling,
        **dict.fromkeys((acts.TurnEnded, acts.Resumed, acts.Closed), _turn_ended),
    },
    describes=dict.fromkeys((_POLLS, _REWRITES), _describe),
)
