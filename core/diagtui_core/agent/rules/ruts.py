"""A loop and a failing streak are two names for being in a rut: one is open at a time, and both end alike."""

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Role
from diagtui_core.agent.calls import CompletedCall, Hit, Recent, Repetition
from diagtui_core.agent.episodes import Episode, Point
from diagtui_core.agent.rules import failing_streak, loop
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.agent.state import AgentState

# This many other calls running show that the agent has moved on; fewer will do if its turn then completes.
_MOVED_ON = 8
_MOVED_ON_AND_FINISHED = 3
_WAIT = Role.WAIT


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    tried, recent, thresholds = state.tried, state.recent, state.thresholds
    if tried is None or tried.call.role is _WAIT:
        return
    if tried.call.digest:
        recent.remember(tried)
    key = loop.streak_key(tried)
    counted_in_batch = recent.rut and tried.call.batch == recent.batch and key in recent.streaks
    looping = loop.detect(recent, tried, key, thresholds)
    failing = failing_streak.detect(recent, tried, thresholds) if tried.failed or recent.failing else None
    hit = _as_streak(recent, looping) or looping if looping else failing
    if hit or recent.rut:
        here = state.point(act.line, act.time)
        if recent.rut:
            _follow(state, recent.rut, tried, key, here, counts=not counted_in_batch)
        if hit:
            _enter(state, hit, here)


def _as_streak(recent: Recent, hit: Hit) -> Hit | None:
    """Editing and failing by turns is better told as the failure than as the cycle."""
    failure = next((t for t in reversed(recent.tries) if t.failed and t.outcome in hit.members), None)
    if failure and failing_streak.edited_since(recent, hit.began.serial):
        streak = failing_streak.streak_of(recent, failure)
        return replace(streak, members=streak.members | hit.members) if streak.count >= hit.count else None
    return None


def _follow(
    state: AgentState, rut: Repetition, tried: CompletedCall, key: int, here: Point, *, counts: bool
) -> None:
    marks = {tried.outcome, key, *((tried.call.digest, tried.result) if tried.failed else ())}
    if not marks.isdisjoint(rut.members):
        episode = state.episodes.open[rut.code]
        repeated = tried.failed if rut.code == failing_streak.CODE else counts and rut.culprit in (0, *marks)
        state.episodes.open[rut.code] = replace(episode, latest=here, count=episode.count + repeated)
        state.recent.rut = replace(rut, others=0, prompted=False)
    elif tried.call.digest in rut.members or rut.prompted or rut.others + 1 >= _MOVED_ON:
        # The first of these: the call that kept failing has passed.
        _leave(state, rut)
    else:
        state.recent.rut = replace(rut, others=rut.others + 1)


def _enter(state: AgentState, hit: Hit, here: Point) -> None:
    episodes, rut = state.episodes, state.recent.rut
    if rut:
        summary = episodes.open[rut.code]
        outdone = summary.case == loop.NAMES_ONLY and hit.case != loop.NAMES_ONLY
        if hit.began.serial <= summary.latest.serial and not outdone:
            episodes.open[rut.code] = replace(summary, latest=here)
            # A rut that changes with every try would otherwise remember them all.
            kept = rut.members if len(rut.members) < 64 else frozenset({rut.culprit})
            state.recent.rut = Repetition(rut.code, kept | hit.members, rut.culprit)
            return
        _leave(state, rut)
    wasteful = hit.case != loop.NAMES_ONLY
    episode = Episode(hit.code, hit.began, here, hit.count, hit.tool, hit.case, hit.amount, wasteful=wasteful)
    past = episodes.resolved.get(hit.code)
    if past and past[-1].latest.serial >= hit.began.serial:
        episodes.reopen(hit.code)
        earlier = episodes.open[hit.code]
        episode = replace(episode, began=earlier.began, count=max(earlier.count + 1, hit.count))
    episodes.open[hit.code] = episode
    state.recent.rut = Repetition(hit.code, hit.members, hit.culprit)


def _leave(state: AgentState, rut: Repetition) -> None:
    state.episodes.resolve(rut.code)
    state.recent.rut = None


def _prompted(state: AgentState, _act: acts.Prompted) -> None:
    rut = state.recent.rut
    state.recent = Recent(rut and replace(rut, prompted=True))


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    rut, turn = state.recent.rut, state.last_turn
    if rut and turn and act.how is Ending.COMPLETED:
        in_this_turn = state.episodes.open[rut.code].latest.serial > turn.began.serial
        if rut.others >= _MOVED_ON_AND_FINISHED or (not in_this_turn and (rut.others or turn.prompted)):
            _leave(state, rut)


RULE = Rule(
    after={acts.CallEnded: _call_ended, acts.Prompted: _prompted, acts.TurnEnded: _turn_ended},
    tells={loop.CODE: loop.tell, failing_streak.CODE: failing_streak.tell},
)
